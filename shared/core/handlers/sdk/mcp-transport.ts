import {
  type DiscoverResult,
  type FetchLike,
  type JSONRPCMessage,
  type RequestId,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { pause, systemClock } from "../../../util/clock.ts";
import { HandlerError } from "../handler-error.ts";
import type { RequestGuard } from "./requests.ts";

const CANCEL_NOTICE_MS = 1000;

export interface Endpoint {
  /** In place of the global `fetch`. */
  send?: typeof fetch | undefined;
  name: string;
  url: string;
  headers: Record<string, string>;
}

/** What a handshake settled. Unlike a connection it is plain data, which one request can leave for the next. */
export interface Handshake {
  sessionId: string | undefined;
  protocolVersion: string | undefined;
  discover: DiscoverResult | undefined;
}

/** A transport that lives for one call, and can take up a handshake that another one made. */
export class HookTransport extends StreamableHTTPClientTransport {
  /** Why a reply's stream ended early. */
  streamError: HandlerError | undefined;

  /** Each client counts its requests from 0, but those that share a session must never use the same id. */
  readonly #idPrefix = `${crypto.randomUUID()}:`;
  readonly #unanswered = new Set<RequestId>();
  #lastSend: Promise<void> | undefined;

  constructor(
    { url, headers, send = fetch }: Endpoint,
    guard: RequestGuard,
    private readonly resumed?: Handshake,
  ) {
    super(new URL(url), {
      requestInit: { headers },
      fetch: withoutListening(guard, send),
      sessionId: resumed?.sessionId,
      protocolVersion: resumed?.protocolVersion,
    });
  }

  /** The client skips its handshake for a transport that has a session, so a stateless server's shows an empty one. */
  override get sessionId(): string | undefined {
    return super.sessionId ?? (this.resumed && "");
  }

  override async start(): Promise<void> {
    await super.start();
    if (!this.resumed) return;

    const { onmessage, onerror } = this;
    this.onmessage = (message) => {
      if ("method" in message) return onmessage?.(message);
      const id = Number(String(message.id).slice(this.#idPrefix.length));
      if (this.#unanswered.delete(this.#idPrefix + id)) onmessage?.({ ...message, id });
    };
    this.onerror = (error) => {
      this.streamError ??= HandlerError.within(error);
      onerror?.(error);
    };
  }

  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!this.resumed || !("method" in message)) return super.send(message, options);
    if (!("id" in message)) {
      this.#lastSend = super.send(this.#withOwnRequestId(message), options);
      return this.#lastSend;
    }

    const id = this.#idPrefix + message.id;
    this.#unanswered.add(id);
    // Left to itself, the client would wait out the hook's timeout for a stream that has ended.
    const onRequestStreamEnd = (): void => {
      if (!this.#unanswered.has(id)) return;
      this.streamError ??= new HandlerError("unreachable", "The MCP server broke off its reply.");
      this.onclose?.();
    };
    return super.send({ ...message, id }, { ...options, onRequestStreamEnd });
  }

  /** Gives the notice that a call was cancelled a moment to get out. */
  async cancelled(): Promise<void> {
    await Promise.race([this.#lastSend?.catch(() => {}), pause(systemClock, CANCEL_NOTICE_MS)]);
  }

  #withOwnRequestId(message: JSONRPCMessage & { params?: Record<string, unknown> }): JSONRPCMessage {
    const requestId = message.params?.requestId;
    if (requestId === undefined) return message;
    return { ...message, params: { ...message.params, requestId: this.#idPrefix + requestId } };
  }
}

/** Declines the stream on which a server sends news of its own, since no request lives long enough to read it. */
function withoutListening(guard: RequestGuard, send: typeof fetch): FetchLike {
  return async (url, init) => {
    const isListening = init?.method === "GET" && !new Headers(init.headers).has("last-event-id");
    if (isListening) return new Response(null, { status: 405 });
    return guard(init, (changes) => send(url, { ...init, ...changes }));
  };
}
