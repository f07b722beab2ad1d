import { type Report, ROUND_MS } from "../../../shared/platform/objects/outbox.ts";
import type { Pause } from "../../../shared/protocol/delivery.ts";

/** Over all of a hook's lanes. On Cloudflare that is six a lane, which is what one courier has. */
export const HOOK_CONNECTIONS = 24;

const MAX_ROUND_PARCELS = 64;
const LONG_ROUND_FACTOR = 5;
/** A long round then has some time to spare. */
const SHORT_ROUND_MS = ROUND_MS / (LONG_ROUND_FACTOR + 1);

const FAILURES_BEFORE_BACKOFF = 5;
/** By now the backoff has lasted some seconds, which a run of bad luck would not. */
const FAILURES_OF_AN_OUTAGE = 8;
const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
const MAX_ASKED_REST_MS = 3_600_000;

/** How hard a lane may press its receiver. */
export interface Pace {
  connections: number;
  /** Attempts in a row that found the receiver down. */
  failures: number;
  backoffUntilMs: number;
  /** The receiver asked for this rest, so a change of configuration does not end it. */
  askedUntilMs: number;
  paused?: Pause | undefined;
}

export const FULL_PACE: Pace = { connections: HOOK_CONNECTIONS, failures: 0, backoffUntilMs: 0, askedUntilMs: 0 };

export function restsUntilMs({ paused, backoffUntilMs, askedUntilMs }: Pace): number {
  return paused ? Number.POSITIVE_INFINITY : Math.max(backoffUntilMs, askedUntilMs);
}

/** Whether the hook is why deliveries wait. They may also be late because the gateway was stopped. */
export function isHeldUp(pace: Pace): boolean {
  return pace.paused !== undefined || pace.backoffUntilMs > 0 || pace.connections === 1;
}

export function isInOutage({ failures }: Pace): boolean {
  return failures >= FAILURES_OF_AN_OUTAGE;
}

/** Returns the same object if nothing changed, which is the usual case. */
export function paceAfter(pace: Pace, { attempt, receiver }: Report, nowMs: number): Pace {
  switch (receiver?.kind) {
    case "gone":
      return { ...pace, paused: pace.paused ?? { at: new Date(nowMs).toISOString(), reason: "gone" } };
    case "busy":
      return askedToRest(pace, receiver.waitMs, nowMs);
    case "down":
      // An attempt that began before the backoff did tells us nothing new.
      if (nowMs - attempt.durationMs < pace.backoffUntilMs) return pace;
      return backedOff(pace, receiver.longestWaitMs, nowMs);
    default: {
      if (attempt.outcome !== "succeeded") return pace;
      if (pace.failures === 0 && pace.connections === HOOK_CONNECTIONS) return pace;
      return { ...pace, failures: 0, backoffUntilMs: 0, connections: Math.min(pace.connections + 1, HOOK_CONNECTIONS) };
    }
  }
}

export function askedToRest(pace: Pace, waitMs: number, nowMs: number): Pace {
  const askedUntilMs = Math.max(pace.askedUntilMs, nowMs + Math.min(waitMs, MAX_ASKED_REST_MS));
  return { ...pace, connections: 1, askedUntilMs };
}

/** The wait doubles, but stays within the longest that the hook's own schedule would make a delivery wait. */
function backedOff(pace: Pace, longestWaitMs: number, nowMs: number): Pace {
  const failures = pace.failures + 1;
  if (failures < FAILURES_BEFORE_BACKOFF) return { ...pace, failures };

  const waitMs = Math.min(FIRST_BACKOFF_MS * 2 ** (failures - FAILURES_BEFORE_BACKOFF), MAX_BACKOFF_MS, longestWaitMs);
  return { ...pace, failures, connections: 1, backoffUntilMs: nowMs + waitMs };
}

/** How many parcels fit in a short round, judging by the last. A slow receiver thus gets more connections, sooner. */
export function shortRoundSize(attempted: number, offered: number, elapsedMs: number): number {
  const fitting =
    attempted < offered ? attempted / LONG_ROUND_FACTOR : (attempted * SHORT_ROUND_MS) / Math.max(elapsedMs, 1);
  return Math.max(Math.floor(fitting), 1);
}

/** With a backlog that keeps every connection busy anyway, longer rounds delay nothing and save calls. */
export function roundSize(shortSize: number, pendingPerConnection: number): number {
  const size = Math.max(shortSize, Math.min(Math.ceil(pendingPerConnection), shortSize * LONG_ROUND_FACTOR));
  return Math.min(size, MAX_ROUND_PARCELS);
}
