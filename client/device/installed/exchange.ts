import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { MAX_BODY_BYTES } from "../../../shared/protocol/limits.ts";

const START_BYTES = 8192;

export interface Body {
  /** None if it is over the limit. */
  bytes: Buffer | undefined;
  start: Buffer;
}

/** One request and its response. It stands in for `Request`, whose library would add a fifth to the device's memory. */
export class Exchange {
  #left: AbortController | undefined;

  constructor(
    private readonly request: IncomingMessage,
    private readonly response: ServerResponse,
  ) {}

  get method(): string {
    return this.request.method ?? "";
  }

  get url(): string {
    return `http://device${this.request.url}`;
  }

  readonly headers: Pick<Headers, "get"> = {
    get: (name) => {
      const value = this.request.headers[name];
      if (typeof value !== "string") return null;
      // Node reads a header as Latin-1, and forwarders write paths in UTF-8.
      return /[\x80-\xff]/.test(value) ? Buffer.from(value, "latin1").toString() : value;
    },
  };

  /** Whether the client closed its connection, and so cannot be answered. */
  get hasLeft(): boolean {
    return !this.request.socket.writable;
  }

  /** Aborts when the client leaves without its answer. Most events are answered before anyone looks at it. */
  get signal(): AbortSignal {
    if (!this.#left) {
      const left = new AbortController();
      if (this.hasLeft) left.abort();
      this.response.once("close", () => this.response.writableEnded || left.abort());
      this.#left = left;
    }
    return this.#left.signal;
  }

  /** Reads to the end whatever the size, since a client that is still sending would see a reset and not the answer. */
  readBody(deadlineAtMs: number): Promise<Body> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let size = 0;
      const giveUp = (): void => {
        clearTimeout(timer);
        reject(new GatewayError("upload_timeout", "The event did not arrive whole in time."));
      };
      const timer = setTimeout(giveUp, Math.min(deadlineAtMs - Date.now(), 2 ** 31 - 1));

      this.request
        .on("data", (chunk: Buffer) => {
          size += chunk.length;
          if (size <= MAX_BODY_BYTES) chunks.push(chunk);
        })
        .on("error", giveUp)
        .on("end", () => {
          clearTimeout(timer);
          const bytes = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
          resolve({ bytes: size > MAX_BODY_BYTES ? undefined : bytes, start: bytes.subarray(0, START_BYTES) });
        });
    });
  }

  send(status: number, body: string | Uint8Array, headers: OutgoingHttpHeaders): void {
    this.response.writeHead(status, { "content-length": Buffer.byteLength(body), ...headers }).end(body);
  }

  json(status: number, body: string, headers: OutgoingHttpHeaders = {}): void {
    this.send(status, body, body === "" ? headers : { "content-type": "application/json", ...headers });
  }

  text(body: string): void {
    this.send(200, body, { "content-type": "text/plain; charset=utf-8" });
  }

  fail(error: GatewayError, headers?: OutgoingHttpHeaders): void {
    if (!this.response.headersSent) this.json(error.status, JSON.stringify(error.body), headers);
  }
}
