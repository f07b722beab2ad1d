import { createHmac, randomBytes } from "node:crypto";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import type { Connection } from "./connections.ts";

// How the programs of a machine talk to its installed device. The device answers on its port and, except on Windows, on
// the Unix socket in its connection's folder.

export const LOOPBACK = "127.0.0.1";

/**
 * Run as `node hookyard-device.js HOME CONNECTION_ID [FD]`. Given a descriptor it listens on that, else it binds its
 * port. On SIGTERM it answers the events in hand.
 */
export const DEVICE_PROGRAM = "hookyard-device.js";
/** The device runs all day. With V8's default heap and threads, it would hold 18 MB more after a few hundred events. */
export const DEVICE_NODE_OPTIONS = ["--max-semi-space-size=2", "--v8-pool-size=1"];

/** On the port, all but `proof` need `Authorization: Bearer` and the local token. Only its owner can open the socket. */
export const ROUTES = {
  /** POST, followed by `{agent}/{event}`. The headers and the answer are those of the gateway's route. */
  events: "/v1/events/",
  /** GET with `?nonce=`. */
  proof: "/v1/proof",
  /** GET. */
  status: "/v1/status",
  /** GET with `?session=`. It is answered with the text for the model, once a hook wakes that session. */
  wake: "/v1/wake",
  /**
   * POST with `?session=` and a held result, from another process that ran a hook.
   * 409 if the gateway should have it, and 202 if only its summary.
   */
  results: "/v1/results",
  /** POST, once the connection's record has another `paused`. */
  pause: "/v1/pause",
  /** POST. The device starts to send its spool, without waiting for a batch to fill. */
  flush: "/v1/flush",
  /** POST. The device answers the events in hand, and exits. */
  stop: "/v1/stop",
} as const;

/**
 * The start of a command that posts its standard input to the socket whose path comes next. That needs no token, and no
 * other user can take it over. With `-T` the event stays unread until curl has connected, so another program can send it.
 */
export const CURL_ON_SOCKET = "curl -q -fs --noproxy * -X POST -T - -H Expect: --unix-socket".split(" ");
/** How that command ends before anything is read or sent: no usable curl, or nobody on the socket. */
export const NOT_SENT = "2|6|7|126|127";

export interface DeviceStatus {
  pid: number;
  /** The file that it runs, and when that was written. After an upgrade one of them differs. */
  program: { path: string; modifiedAtMs: number };
  judge: "device" | "gateway";
  link: "connecting" | "connected" | "down" | "stalled" | "revoked";
  policy: { kind: "held"; version: number; fault?: string | undefined } | { kind: "missing" | "corrupt" };
  /** The last version that it enforced with all of its policy folders. */
  wholeVersion?: number | undefined;
  /** What the gateway has yet to acknowledge. `gaps` counts events that could not be kept. */
  spool: { bytes: number; gaps: number };
  /** Whether it is judging an event, or running a hook in the background. */
  isBusy: boolean;
}

type Door = Pick<Connection, "port" | "token">;

const CALL_TIMEOUT_MS = 5000;

export function doorUrl({ port }: Pick<Connection, "port">): string {
  return `http://${LOOPBACK}:${port}`;
}

/** It covers the port, so that whoever holds that cannot pass the question on to a device that listens elsewhere. */
export function proofOf({ port, token }: Door, nonce: string): string {
  return createHmac("sha256", token).update(`${port} ${nonce}`).digest("hex");
}

/** Who holds the port. The token is not sent. */
export async function portHolder(door: Door, timeoutMs = CALL_TIMEOUT_MS): Promise<"device" | "nobody" | "other"> {
  const nonce = randomBytes(16).toString("hex");
  try {
    const { body } = await send(door, `${ROUTES.proof}?nonce=${nonce}`, { signal: AbortSignal.timeout(timeoutMs) });
    return body === proofOf(door, nonce) ? "device" : "other";
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ECONNREFUSED" ? "nobody" : "other";
  }
}

/** Node writes a header as Latin-1, and the device and the gateway read it as UTF-8. */
export function asHeader(text = ""): string {
  return /\p{Cc}/u.test(text) ? "" : Buffer.from(text).toString("latin1");
}

export interface DoorRequest {
  method?: "GET" | "POST";
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** Left out, the call gets five seconds. */
  signal?: AbortSignal;
}

export interface DoorResponse {
  status: number;
  body: string;
}

/** Sends the token, so ask `portHolder` first. Rejects if no answer comes. */
export function callDevice(door: Door, path: string, options: DoorRequest = {}): Promise<DoorResponse> {
  return send(door, path, { ...options, headers: { ...options.headers, authorization: `Bearer ${door.token}` } });
}

/** With an agent of its own, so that no proxy in the environment can apply. */
async function send({ port }: Door, path: string, options: DoorRequest): Promise<DoorResponse> {
  const { body, signal = AbortSignal.timeout(CALL_TIMEOUT_MS), ...rest } = options;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request({ host: LOOPBACK, port, path, agent: false, signal, ...rest }, resolve)
      .on("error", reject)
      .end(body);
  });
  return { status: response.statusCode ?? 0, body: await text(response) };
}
