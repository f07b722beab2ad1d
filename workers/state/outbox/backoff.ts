import { CLAIM_WORK_MS, type Report } from "../../../shared/platform/objects/outbox.ts";
import type { Pause } from "../../../shared/protocol/delivery.ts";

/** Over all of a hook's lanes. On Cloudflare that is six a lane, which is what one deliverer has. */
export const HOOK_CONNECTIONS = 24;

const MAX_CLAIM_DELIVERIES = 64;
const LONG_CLAIM_FACTOR = 5;
/** Short enough that a long claim, too, ends within `CLAIM_WORK_MS` with time to spare. */
const SHORT_CLAIM_MS = CLAIM_WORK_MS / (LONG_CLAIM_FACTOR + 1);

const FAILURES_BEFORE_BACKOFF = 5;
/** By now the backoff has lasted some seconds, which a run of bad luck would not. */
const FAILURES_OF_AN_OUTAGE = 8;
const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
const MAX_ASKED_WAIT_MS = 3_600_000;

/** How much a lane holds back to spare its receiver. */
export interface ReceiverBackoff {
  connections: number;
  /** Attempts in a row that found the receiver down. */
  failures: number;
  /** The last attempt failed, though the receiver was not down. */
  wasRejected?: boolean | undefined;
  backoffUntilMs: number;
  /** The receiver asked for this wait, so a change of configuration does not end it. */
  askedUntilMs: number;
  paused?: Pause | undefined;
}

export const NO_BACKOFF: ReceiverBackoff = {
  connections: HOOK_CONNECTIONS,
  failures: 0,
  backoffUntilMs: 0,
  askedUntilMs: 0,
};

export function waitsUntilMs({ paused, backoffUntilMs, askedUntilMs }: ReceiverBackoff): number {
  return paused ? Number.POSITIVE_INFINITY : Math.max(backoffUntilMs, askedUntilMs);
}

/** Whether the hook is why deliveries wait. They may also be late because the gateway was stopped. */
export function isHeldUp(backoff: ReceiverBackoff): boolean {
  return backoff.paused !== undefined || backoff.backoffUntilMs > 0 || backoff.connections === 1;
}

export function isInOutage({ failures }: ReceiverBackoff): boolean {
  return failures >= FAILURES_OF_AN_OUTAGE;
}

/** Returns the same object if nothing changed, which is the usual case. */
export function backoffAfter(backoff: ReceiverBackoff, { attempt, receiver }: Report, nowMs: number): ReceiverBackoff {
  switch (receiver?.kind) {
    case "gone":
      return { ...backoff, paused: backoff.paused ?? { at: new Date(nowMs).toISOString(), reason: "gone" } };
    case "busy":
      return askedToWait(backoff, receiver.waitMs, nowMs);
    case "down":
      // An attempt that began before the backoff did tells us nothing new.
      if (nowMs - attempt.durationMs < backoff.backoffUntilMs) return backoff;
      return backedOff(backoff, receiver.longestWaitMs, nowMs);
    default: {
      if (attempt.outcome === "skipped") return backoff;
      if (attempt.outcome === "failed") return backoff.wasRejected ? backoff : { ...backoff, wasRejected: true };
      if (!backoff.wasRejected && backoff.failures === 0 && backoff.connections === HOOK_CONNECTIONS) return backoff;
      return {
        ...backoff,
        failures: 0,
        wasRejected: undefined,
        backoffUntilMs: 0,
        connections: Math.min(backoff.connections + 1, HOOK_CONNECTIONS),
      };
    }
  }
}

export function askedToWait(backoff: ReceiverBackoff, waitMs: number, nowMs: number): ReceiverBackoff {
  const askedUntilMs = Math.max(backoff.askedUntilMs, nowMs + Math.min(waitMs, MAX_ASKED_WAIT_MS));
  return { ...backoff, connections: 1, askedUntilMs };
}

/** The wait doubles, but stays within the longest that the hook's own schedule would make a delivery wait. */
function backedOff(backoff: ReceiverBackoff, longestWaitMs: number, nowMs: number): ReceiverBackoff {
  const failures = backoff.failures + 1;
  if (failures < FAILURES_BEFORE_BACKOFF) return { ...backoff, failures };

  const waitMs = Math.min(FIRST_BACKOFF_MS * 2 ** (failures - FAILURES_BEFORE_BACKOFF), MAX_BACKOFF_MS, longestWaitMs);
  return { ...backoff, failures, connections: 1, backoffUntilMs: nowMs + waitMs };
}

/** How many deliveries fit in a short claim, judging by the last. A slow receiver thus gets more connections. */
export function shortClaimSize(attempted: number, offered: number, elapsedMs: number): number {
  const fitting =
    attempted < offered ? attempted / LONG_CLAIM_FACTOR : (attempted * SHORT_CLAIM_MS) / Math.max(elapsedMs, 1);
  return Math.max(Math.floor(fitting), 1);
}

/** With a backlog that keeps every connection busy anyway, longer claims delay nothing and save calls. */
export function claimSize(shortSize: number, pendingPerConnection: number): number {
  const size = Math.max(shortSize, Math.min(Math.ceil(pendingPerConnection), shortSize * LONG_CLAIM_FACTOR));
  return Math.min(size, MAX_CLAIM_DELIVERIES);
}
