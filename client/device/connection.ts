import { randomUUID } from "node:crypto";
import {
  DEVICE_PROTOCOL_VERSION,
  DEVICE_SOCKET_PATH,
  type DeviceFrame,
  FrameOfCallSchema,
  type GatewayFrame,
  GatewayFrameSchema,
  type Registration,
  readFrame,
} from "../../shared/protocol/device-frames.ts";
import { failed } from "../../shared/protocol/outcome.ts";
import { DeviceError } from "./errors.ts";
import { GatewayClock } from "./gateway-clock.ts";
import { GatewaySocket } from "./gateway-socket.ts";

const MIN_RETRY_MS = 100;
const MAX_RETRY_MS = 30_000;
const REGISTER_TIMEOUT_MS = 30_000;

export interface ConnectionEvents {
  /** The next event will see this registration. */
  registered(registration: Registration, device: string): void;
  /** A changed registration was refused, and the last one stands. */
  changeRefused(message: string): void;
  renewed(): void;
  frame(frame: GatewayFrame): void;
  /** `again` is set when the gateway was already out of reach. */
  lost(error: DeviceError, again: boolean): void;
  ended(error: DeviceError): void;
}

/** Each wait is a tenth of the outage so far, so a restart is bridged at once and a long outage costs little. */
export function retryDelayMs(outageMs: number, random: number): number {
  return Math.min(MAX_RETRY_MS, Math.max(MIN_RETRY_MS, outageMs / 10)) * (0.5 + random / 2);
}

/** Holds a device's lease: registers, renews and reconnects until it is stopped or the gateway ends it. */
export class DeviceConnection {
  readonly clock = new GatewayClock();

  readonly #gateway: { url: string; key: string };
  readonly #events: ConnectionEvents;
  readonly #instance = randomUUID();

  #wanted: Registration;
  #accepted: Registration | undefined;
  /** The registration that awaits its answer. There is one at a time. */
  #asked: { registration: Registration; atMs: number } | undefined;

  #socket: GatewaySocket | undefined;
  #state: "down" | "open" | "registered" = "down";
  #stopped = false;
  #retry: NodeJS.Timeout | undefined;
  #lostAtMs: number | undefined;
  #renewedAtMs = 0;

  constructor(gateway: { url: string; key: string }, registration: Registration, events: ConnectionEvents) {
    this.#gateway = gateway;
    this.#wanted = registration;
    this.#events = events;
    this.#connect();
  }

  change(registration: Registration): void {
    this.#wanted = registration;
    this.#register();
  }

  /** Drops the frame unless this connection is registered. Its refusal would pass for that of the registration. */
  send(frame: DeviceFrame): void {
    if (this.#state === "registered") this.#socket?.send(JSON.stringify(frame));
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#retry);
    this.#socket?.drop();
  }

  #connect(): void {
    const { url, key } = this.#gateway;
    this.#socket = new GatewaySocket(
      url,
      DEVICE_SOCKET_PATH,
      { authorization: `Bearer ${key}` },
      {
        opened: () => {
          this.#state = "open";
          this.#register();
        },
        message: (text) => this.#read(text),
        tick: () => this.#tick(),
        closed: (error) => this.#closed(error),
      },
    );
  }

  #register(): void {
    if (this.#state === "down" || this.#asked) return;
    const sentAtMs = Date.now();
    const resume = this.#accepted !== undefined;
    this.#asked = { registration: this.#wanted, atMs: sentAtMs };
    const header = { type: "register", version: DEVICE_PROTOCOL_VERSION, instance: this.#instance } as const;
    this.#socket?.send(JSON.stringify({ ...header, resume, sentAtMs, ...this.#wanted }));
  }

  #tick(): void {
    const now = Date.now();
    if (this.#asked) {
      if (now - this.#asked.atMs < REGISTER_TIMEOUT_MS) return;
      this.#socket?.drop(new DeviceError("unreachable", "It did not answer the registration"));
    } else if (Math.abs(now - this.#renewedAtMs) >= (this.#wanted.leaseSeconds * 1000) / 3) {
      this.#renew();
    }
  }

  #renew(): void {
    this.#renewedAtMs = Date.now();
    this.send({ type: "renew", sentAtMs: this.#renewedAtMs });
  }

  #read(text: string): void {
    const { data: frame } = readFrame(GatewayFrameSchema, text);
    if (frame) {
      this.#receive(frame);
      return;
    }

    // A later gateway may send what this version cannot read. A call must then fail, and not run into its timeout.
    const { data: call } = readFrame(FrameOfCallSchema, text);
    const result = failed("not_started", "The device cannot read this call. Upgrade hookyard on it.");
    if (call) this.send({ type: "hook_result", callId: call.callId, result });
  }

  #receive(frame: GatewayFrame): void {
    if (this.#stopped) return;
    if ("receivedAtMs" in frame && frame.sentAtMs) this.clock.learn(frame.sentAtMs, frame.receivedAtMs);
    // A call that seems late may mean that this machine's clock was set, and the answer to a renewal will show that.
    if (frame.type === "hook_callback" && frame.startByMs < this.clock.nowMs) this.#renew();

    if (frame.type === "registered") this.#registered(frame.device);
    else if (frame.type === "refused") this.#refused(frame.message);
    else if (frame.type === "renewed") this.#events.renewed();
    else if (frame.type === "probe") this.send({ type: "alive" });
    else this.#events.frame(frame);
  }

  #registered(device: string): void {
    if (!this.#asked) return;
    this.#state = "registered";
    this.#accepted = this.#asked.registration;
    this.#renewedAtMs = this.#asked.atMs;
    this.#asked = undefined;
    this.#lostAtMs = undefined;

    this.#events.registered(this.#accepted, device);
    if (this.#wanted !== this.#accepted) this.#register();
  }

  #refused(message: string): void {
    const refused = this.#asked?.registration;
    if (!refused) return;
    this.#asked = undefined;
    if (this.#accepted === undefined || this.#accepted === refused) {
      this.#socket?.drop(new DeviceError("refused", message));
      return;
    }

    this.#events.changeRefused(message);
    if (this.#wanted === refused) this.#wanted = this.#accepted;
    this.#register();
  }

  #closed(error: DeviceError): void {
    this.#state = "down";
    this.#asked = undefined;
    if (this.#stopped) return;
    if (error.reason !== "unreachable") {
      this.#events.ended(error);
      return;
    }

    // This clock stands still during sleep, so a night with the lid closed does not count as a long outage.
    const now = performance.now();
    const again = this.#lostAtMs !== undefined;
    this.#lostAtMs ??= now;
    this.#retry = setTimeout(() => this.#connect(), retryDelayMs(now - this.#lostAtMs, Math.random()));
    this.#events.lost(error, again);
  }
}
