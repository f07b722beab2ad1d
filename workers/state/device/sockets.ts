import { type GatewayFrame, HEARTBEAT } from "../../../shared/protocol/device-frames.ts";
import { Waiters } from "../waiters.ts";

/** What outlives hibernation beside each socket. */
export interface Attachment {
  keyId: string;
  /** A socket gets calls only once its registration has been answered. At most one is `registering` or `active`, and one `standby`. */
  state: "new" | "registering" | "active" | "standby" | "closed";
}

const MAX_NEW_SOCKETS = 4;
const MISSED_HEARTBEATS_MS = 4.5 * HEARTBEAT.everyMs;

/** A device's hibernating WebSockets. */
export class Sockets {
  readonly #ctx: DurableObjectState;
  readonly #waiters = new Waiters();
  #active: WebSocket | undefined;
  #standby: WebSocket | undefined;

  constructor(ctx: DurableObjectState) {
    this.#ctx = ctx;
    this.#active = this.all.find((socket) => attachmentOf(socket).state === "active");
    this.#standby = this.all.find((socket) => attachmentOf(socket).state === "standby");
    ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair(HEARTBEAT.ping, HEARTBEAT.pong));
  }

  get all(): WebSocket[] {
    return this.#ctx.getWebSockets().filter((socket) => attachmentOf(socket).state !== "closed");
  }

  get active(): WebSocket | undefined {
    return this.#active;
  }

  get standby(): WebSocket | undefined {
    return this.#standby;
  }

  get isRegistering(): boolean {
    return this.all.some((socket) => attachmentOf(socket).state === "registering");
  }

  /** A client need not ping. */
  pingedAtMs(socket: WebSocket | undefined): number | undefined {
    return socket && this.#ctx.getWebSocketAutoResponseTimestamp(socket)?.getTime();
  }

  /** A machine that goes to sleep closes nothing. Its pings just stop. */
  isSilent(socket: WebSocket, heardAtMs: number): boolean {
    const pingedAtMs = this.pingedAtMs(socket);
    return pingedAtMs !== undefined && Date.now() - Math.max(pingedAtMs, heardAtMs) > MISSED_HEARTBEATS_MS;
  }

  /** Sockets that never registered, beyond the few that a reconnect can leave. */
  get surplus(): WebSocket[] {
    return this.all.filter((socket) => attachmentOf(socket).state === "new").slice(MAX_NEW_SOCKETS);
  }

  accept(keyId: string): Response {
    const { 0: client, 1: server } = new WebSocketPair();
    this.#ctx.acceptWebSocket(server);
    server.serializeAttachment({ keyId, state: "new" } satisfies Attachment);
    return new Response(null, { status: 101, webSocket: client });
  }

  /** The socket holds the lease from now on. One that was active already goes on getting calls. */
  promote(socket: WebSocket): void {
    if (socket !== this.#active) setState(socket, "registering");
  }

  activate(socket: WebSocket): void {
    setState(socket, "active");
    this.#active = socket;
    this.#waiters.wakeAll();
  }

  standBy(socket: WebSocket): void {
    setState(socket, "standby");
    this.#standby = socket;
    this.#waiters.wakeAll();
  }

  /** Resolves when a socket becomes active or stands by, or when the time is up. */
  awaitActive(timeoutMs: number): Promise<void> {
    return this.#waiters.wait(timeoutMs);
  }

  close(socket: WebSocket, code: number, reason: string): void {
    if (this.#active === socket) this.#active = undefined;
    if (this.#standby === socket) this.#standby = undefined;
    try {
      setState(socket, "closed");
      socket.close(code, reason);
    } catch {
      // The other end was quicker.
    }
  }
}

export function attachmentOf(socket: WebSocket): Attachment {
  return socket.deserializeAttachment();
}

/** Returns false if the socket has closed. */
export function send(socket: WebSocket, frame: GatewayFrame): boolean {
  try {
    socket.send(JSON.stringify(frame));
    return true;
  } catch {
    return false;
  }
}

function setState(socket: WebSocket, state: Attachment["state"]): void {
  socket.serializeAttachment({ ...attachmentOf(socket), state });
}
