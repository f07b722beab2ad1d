import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { json } from "node:stream/consumers";
import WebSocket from "ws";
import { FINAL_CLOSE, HEARTBEAT, MAX_FRAME_BYTES } from "../../shared/protocol/device-frames.ts";
import { ErrorBodySchema, messageOf } from "../../shared/protocol/errors.ts";
import { socketOptions } from "../base/proxy.ts";
import { DeviceError, type EndReason } from "./errors.ts";

const HANDSHAKE_TIMEOUT_MS = 10_000;
const SILENCE_LIMIT_MS = 2 * HEARTBEAT.everyMs;
const TICK_MS = 2500;
/** Answers that the same request would get again. */
const FINAL_STATUSES = new Set([400, 401, 403, 404, 405]);

const ticking = new Set<() => void>();
let ticker: NodeJS.Timeout | undefined;

export interface SocketEvents {
  opened(): void;
  message(text: string): void;
  /** Every few seconds while the socket is open. */
  tick?(): void;
  /** Only an `unreachable` is worth another try. */
  closed(error: DeviceError): void;
}

/** One WebSocket to the gateway, from the attempt to connect to its close. */
export class GatewaySocket {
  readonly #socket: WebSocket;
  readonly #events: SocketEvents;
  #cause: DeviceError | undefined;
  #stopTicking: (() => void) | undefined;

  constructor(url: string, path: string, headers: Record<string, string>, events: SocketEvents) {
    this.#events = events;
    this.#socket = new WebSocket(url.replace(/\/+$/, "") + path, {
      ...socketOptions(url, headers),
      handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
      maxPayload: MAX_FRAME_BYTES,
      perMessageDeflate: false,
    })
      .on("upgrade", (response) => this.#keepAlive(response.socket))
      .on("open", () => events.opened())
      .on("message", (data) => {
        const text = data.toString();
        if (text !== HEARTBEAT.pong) events.message(text);
      })
      .on("unexpected-response", (_, response) => void this.#refused(response))
      .on("error", (error: NodeJS.ErrnoException) => {
        this.#cause ??= new DeviceError("unreachable", messageOf(error) || (error.code ?? "The connection failed"));
      })
      .on("close", (code, reason) => {
        this.#stopTicking?.();
        events.closed(this.#cause ?? closeError(code, reason.toString()));
      });
  }

  /** Says whether the socket was open. */
  send(text: string): boolean {
    const isOpen = this.#socket.readyState === WebSocket.OPEN;
    if (isOpen) this.#socket.send(text);
    return isOpen;
  }

  /** Does not wait for the gateway, which may be the very thing that is gone. */
  drop(cause?: DeviceError): void {
    this.#cause ??= cause;
    this.#socket.terminate();
  }

  /** Goes by the wall clock, which runs on while the machine sleeps and timers stand still. */
  #keepAlive(transport: Socket): void {
    let bytesRead = 0;
    let heardAtMs = Date.now();
    let pingedAtMs = 0;

    this.#stopTicking = everyTick(() => {
      const now = Date.now();
      if (transport.bytesRead > bytesRead) [bytesRead, heardAtMs] = [transport.bytesRead, now];
      if (now - heardAtMs > SILENCE_LIMIT_MS) return this.drop(new DeviceError("unreachable", "It fell silent"));
      if (this.#socket.readyState !== WebSocket.OPEN) return;

      if (Math.abs(now - pingedAtMs) >= HEARTBEAT.everyMs) {
        pingedAtMs = now;
        this.#socket.send(HEARTBEAT.ping);
      }
      this.#events.tick?.();
    });
  }

  async #refused(response: IncomingMessage): Promise<void> {
    const status = response.statusCode ?? 0;
    const { data } = ErrorBodySchema.safeParse(await json(response).catch(() => undefined));
    // A captive portal or a proxy can answer anything, so only the gateway's own refusal is final.
    const reason = data && FINAL_STATUSES.has(status) ? "refused" : "unreachable";
    this.drop(new DeviceError(reason, data?.error.message ?? `It answered with HTTP ${status}`));
  }
}

/** One timer serves every socket, so that an idle device wakes less than once a second. Returns the way to stop. */
function everyTick(task: () => void): () => void {
  ticking.add(task);
  ticker ??= setInterval(() => {
    for (const each of ticking) each();
  }, TICK_MS);

  return () => {
    ticking.delete(task);
    if (ticking.size > 0) return;
    clearInterval(ticker);
    ticker = undefined;
  };
}

function closeError(code: number, message: string): DeviceError {
  const [reason = "unreachable"] = Object.entries(FINAL_CLOSE).find(([, final]) => final === code) ?? [];
  return new DeviceError(reason as EndReason, message || "The connection closed");
}
