import { deviceOffline } from "../../../shared/protocol/device.ts";
import type { CallAnswer, DeviceCall } from "../../../shared/protocol/device-call.ts";
import { send } from "./sockets.ts";

const WATCH_EVERY_MS = 1000;
/** A hook may take minutes, so a quiet device is sent a probe, and is given up on only if it ignores that too. */
const PROBE_AFTER_MS = 2000;
const GIVE_UP_AFTER_MS = 10_000;
/** A probe waits behind the events that were sent before it. This allows for a link of about 1 Mbit/s. */
const SLOWEST_CHARS_PER_MS = 100;

interface Pending {
  call: Omit<DeviceCall, "payload">;
  socket: WebSocket;
  chars: number;
  abandonAtMs: number;
  /** More than one if a delivery was tried again while its first attempt still waited. */
  callers: ((answer: CallAnswer) => void)[];
}

/** The calls that have been sent and await an answer. They live in memory, as their callers do. */
export class Exchange {
  readonly #pending = new Map<string, Pending>();
  readonly #giveUpOn: (socket: WebSocket) => void;
  readonly #quietSinceMs = new WeakMap<WebSocket, number>();
  #watch: ReturnType<typeof setInterval> | undefined;

  constructor(giveUpOn: (socket: WebSocket) => void) {
    this.#giveUpOn = giveUpOn;
  }

  send(socket: WebSocket, { payload, ...call }: DeviceCall): Promise<CallAnswer> {
    const { waitMs, report: _, ...frame } = call;
    const callers = this.#pending.get(call.callId)?.callers ?? [];
    const answer = new Promise<CallAnswer>((resolve) => callers.push(resolve));

    const now = Date.now();
    if (!this.#hasCallsOn(socket)) this.heard(socket);
    this.#pending.set(call.callId, { call, socket, chars: payload.length, abandonAtMs: now + waitMs, callers });
    this.#watch ??= setInterval(() => this.#inspect(), WATCH_EVERY_MS);

    if (!send(socket, { type: "hook_callback", ...frame, payload })) this.#giveUpOn(socket);
    return answer;
  }

  heard(socket: WebSocket): void {
    this.#quietSinceMs.set(socket, Date.now());
  }

  find(callId: string): Pending["call"] | undefined {
    return this.#pending.get(callId)?.call;
  }

  settle(callId: string, answer: CallAnswer): void {
    for (const resolve of this.#pending.get(callId)?.callers ?? []) resolve(answer);
    this.#pending.delete(callId);
    if (this.#pending.size > 0) return;

    // An object with a timer cannot hibernate, and is billed for that time.
    clearInterval(this.#watch);
    this.#watch = undefined;
  }

  cancel(callId: string): void {
    const pending = this.#pending.get(callId);
    if (!pending) return;
    send(pending.socket, { type: "hook_cancel", callId });
    this.settle(callId, { kind: "failed", cause: "timeout", message: "The device did not answer in time." });
  }

  /** A call whose socket is gone is never sent again, since its hook may have run. */
  failAllOn(socket: WebSocket, device: string): void {
    const failure = deviceOffline(device, "disconnected before the hook answered");
    for (const [callId, pending] of this.#pending) if (pending.socket === socket) this.settle(callId, failure);
  }

  #inspect(): void {
    const now = Date.now();
    // Callers cancel for themselves. This is for one that died first.
    for (const [callId, { abandonAtMs }] of this.#pending) if (now > abandonAtMs + WATCH_EVERY_MS) this.cancel(callId);

    const charsOn = new Map<WebSocket, number>();
    for (const { socket, chars } of this.#pending.values()) charsOn.set(socket, (charsOn.get(socket) ?? 0) + chars);
    for (const [socket, chars] of charsOn) {
      const quietMs = now - (this.#quietSinceMs.get(socket) ?? now);
      if (quietMs >= GIVE_UP_AFTER_MS + chars / SLOWEST_CHARS_PER_MS) this.#giveUpOn(socket);
      else if (quietMs >= PROBE_AFTER_MS) send(socket, { type: "probe" });
    }
  }

  #hasCallsOn(socket: WebSocket): boolean {
    for (const pending of this.#pending.values()) if (pending.socket === socket) return true;
    return false;
  }
}
