import { type Agent, type ClientRequest, request as httpRequest, type IncomingHttpHeaders } from "node:http";
import { request as httpsRequest } from "node:https";
import type * as z from "zod";
import { ErrorBodySchema, GatewayError, messageOf } from "../../../shared/protocol/errors.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { LINK_PATH } from "../../../shared/protocol/link-paths.ts";
import { tryParseJson } from "../../../shared/util/text.ts";
import { poolFor, USER_AGENT } from "../../base/proxy.ts";
import { retryDelayMs } from "../connection.ts";

/** Some servers close an idle connection after 5 s, and a request that crosses their close is lost. So we close first. */
const IDLE_MS = 4000;
/** After a request that an event waited for, a connection is kept open this long by pings. */
const KEEP_OPEN_MS = 10 * 60_000;
const KEEP_OPEN_PING_MS = 3000;
/** A hook may take minutes. So a request without an answer proves nothing, and we ping beside it. */
const DOUBT_MS = 1000;
const PING_TIMEOUT_MS = 3000;
/** A ping shares the line with what is being sent. This allows for about 1 Mbit/s. */
const SLOWEST_BYTES_PER_MS = 100;
/** A machine's guards wait for the gateway's return, so it is looked for more often than a lease would. */
const LONGEST_RETRY_MS = 5000;

export type Reach = "unknown" | "up" | "down" | "stalled";

export interface Sending {
  headers?: Record<string, string>;
  body?: Uint8Array;
  signal?: AbortSignal | undefined;
}

export interface Received {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** The gateway's own refusal, as opposed to one by something on the way. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** HTTP requests to the gateway over connections that are kept open, and what they show of whether it is in reach. */
export class Transport {
  readonly #url: string;
  readonly #pool: Agent;
  readonly #changed: () => void;
  /** With the bytes that each sends. */
  readonly #open = new Map<ClientRequest, number>();
  #reach: Reach = "unknown";
  #cause = "";
  #lostAtMs = 0;
  #heardAtMs = 0;
  #keepOpenUntilMs = 0;
  #ping: { timer: NodeJS.Timeout; atMs: number } | "running" | undefined;
  #closed = false;

  constructor(url: string, changed: () => void) {
    this.#url = url.replace(/\/+$/, "");
    this.#pool = poolFor(url, { keepAlive: true, timeout: IDLE_MS, noDelay: true });
    this.#changed = changed;
  }

  get reach(): Reach {
    return this.#reach;
  }

  get isLost(): boolean {
    return this.#reach === "down" || this.#reach === "stalled";
  }

  /** Never sent twice, since a hook may have run. Throws a `GatewayError`, and at once if the gateway is known to be lost. */
  async send(path: string, sending: Sending): Promise<Received> {
    if (this.isLost) throw this.#unavailable();
    this.#pingIn(DOUBT_MS);
    try {
      const received = await this.#request(path, sending);
      // Any other answer may be a captive portal's, or a reverse proxy's for a gateway that is down.
      if (looksLikeGateways(received)) this.#found();
      else this.check();
      return received;
    } catch (error) {
      if (this.isLost) throw this.#unavailable();
      if (!sending.signal?.aborted) this.check();
      throw new GatewayError("unavailable", `The gateway could not be reached (${causeOf(error)}).`);
    }
  }

  /** Spares the next events a handshake, which costs two more round trips. */
  keepOpen(): void {
    this.#keepOpenUntilMs = performance.now() + KEEP_OPEN_MS;
    this.#pingIn(KEEP_OPEN_PING_MS);
  }

  /** Finds out now whether the gateway is in reach. */
  check(): void {
    this.#heardAtMs = Number.NEGATIVE_INFINITY;
    this.#pingIn(0);
  }

  close(): void {
    this.#closed = true;
    if (typeof this.#ping === "object") clearTimeout(this.#ping.timer);
    this.#pool.destroy();
  }

  #request(path: string, { headers, body, signal }: Sending): Promise<Received> {
    const request = (this.#url.startsWith("https:") ? httpsRequest : httpRequest)(this.#url + path, {
      method: body ? "POST" : "GET",
      agent: this.#pool,
      headers: { "user-agent": USER_AGENT, ...headers },
      signal,
    });
    this.#open.set(request, body?.length ?? 0);

    return new Promise<Received>((resolve, reject) => {
      request.on("error", reject).on("response", (response) => {
        const chunks: Buffer[] = [];
        const { statusCode: status = 0, headers } = response;
        response.on("error", reject).on("data", (chunk: Buffer) => {
          if (status < 500) this.#heardAtMs = performance.now();
          chunks.push(chunk);
        });
        response.on("end", () => resolve({ status, headers, body: Buffer.concat(chunks) }));
      });
      request.end(body);
    }).finally(() => this.#open.delete(request));
  }

  /** An earlier ping stands. */
  #pingIn(waitMs: number): void {
    const atMs = performance.now() + waitMs;
    if (this.#closed || this.#ping === "running" || (this.#ping && this.#ping.atMs <= atMs)) return;
    clearTimeout(this.#ping?.timer);
    this.#ping = { atMs, timer: setTimeout(() => void this.#tend(), waitMs).unref() };
  }

  async #tend(): Promise<void> {
    this.#ping = "running";
    if (this.#nextPingInMs() <= 0 || this.isLost || this.#heardAtMs < 0) await this.#sendPing();
    this.#ping = undefined;

    const outageMs = performance.now() - this.#lostAtMs;
    const waitMs = this.isLost
      ? Math.min(retryDelayMs(outageMs, Math.random()), LONGEST_RETRY_MS)
      : this.#nextPingInMs();
    if (Number.isFinite(waitMs)) this.#pingIn(waitMs);
  }

  #nextPingInMs(): number {
    const nowMs = performance.now();
    if (this.#open.size > 0) return this.#heardAtMs + DOUBT_MS - nowMs;
    return nowMs < this.#keepOpenUntilMs ? this.#heardAtMs + KEEP_OPEN_PING_MS - nowMs : Number.POSITIVE_INFINITY;
  }

  async #sendPing(isRepeat = false): Promise<void> {
    const startMs = performance.now();
    const sendingBytes = [...this.#open.values()].reduce((total, bytes) => total + bytes, 0);
    const signal = AbortSignal.timeout(PING_TIMEOUT_MS + Math.ceil(sendingBytes / SLOWEST_BYTES_PER_MS));
    try {
      const { status, headers } = await this.#request(LINK_PATH.ping, { signal });
      if (headers[HEADER.pong]) this.#found();
      else this.#lose("down", `something else answered with HTTP ${status}`);
    } catch (error) {
      if (this.#heardAtMs > startMs) return;
      if (signal.aborted) this.#lose("stalled", "it does not answer");
      // One connection that breaks says little of the next.
      else if (!isRepeat && !this.isLost) await this.#sendPing(true);
      else this.#lose("down", causeOf(error));
    }
  }

  #found(): void {
    this.#heardAtMs = performance.now();
    this.#setReach("up");
  }

  #lose(reach: "down" | "stalled", cause: string): void {
    if (!this.isLost) this.#lostAtMs = performance.now();
    this.#cause = cause;
    this.#setReach(reach);
    // A gateway that is shutting down refuses new connections, and still answers on those that it has.
    if (reach === "stalled") for (const request of this.#open.keys()) request.destroy();
  }

  #setReach(reach: Reach): void {
    if (reach === this.#reach || this.#closed) return;
    this.#reach = reach;
    this.#changed();
  }

  #unavailable(): GatewayError {
    return new GatewayError("unavailable", `The gateway is out of reach: ${this.#cause}.`, { retryAfterSeconds: 1 });
  }
}

/** Throws a `Refusal` for the gateway's own error, and a `GatewayError` for any other answer than the one expected. */
export function readAnswer<Answer>(schema: z.ZodType<Answer>, { status, body }: Received): Answer {
  const json = tryParseJson(body.toString());
  const parsed = status === 200 ? schema.safeParse(json) : undefined;
  if (parsed?.success) return parsed.data;

  const { data: refusal } = ErrorBodySchema.safeParse(json);
  if (refusal) throw new Refusal(status, refusal.error.message);
  const cause = parsed && json ? "Upgrade hookyard on this machine." : "A proxy or a firewall may be in the way.";
  throw new GatewayError("unavailable", `The answer, with HTTP ${status}, is not one that this device knows. ${cause}`);
}

function looksLikeGateways({ status, headers }: Received): boolean {
  const isJson = headers["content-type"]?.startsWith("application/json") === true;
  return status < 500 && (isJson || status === 204 || HEADER.traceId in headers);
}

function causeOf(error: unknown): string {
  return messageOf(error) || ((error as NodeJS.ErrnoException).code ?? "the connection failed");
}
