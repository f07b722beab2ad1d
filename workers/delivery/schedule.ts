import type { HandlerResult } from "../../shared/core/engine/call.ts";
import type { Report } from "../../shared/platform/objects/outbox.ts";
import type { Hook } from "../../shared/protocol/hook.ts";
import type { Failure, FailureCause } from "../../shared/protocol/outcome.ts";

const SECOND_MS = 1000;
const MINUTE_MS = 60 * SECOND_MS;
const HOUR_MS = 60 * MINUTE_MS;

/** The schedule that Standard Webhooks recommends. */
const STANDARD_SCHEDULE_MS = [
  5 * SECOND_MS,
  5 * MINUTE_MS,
  30 * MINUTE_MS,
  ...[2, 5, 10, 14, 20, 24].map((hours) => hours * HOUR_MS),
];
const COMMAND_RETRY_MS = 1500;
/** Jitter only adds, so that no retry comes sooner than its schedule or `Retry-After` says. */
const JITTER = 0.1;
const MAX_RETRY_AFTER_MS = 24 * HOUR_MS;
const DEFAULT_BUSY_MS = SECOND_MS;

/** Trying again cannot help. */
const FINAL_CAUSES: ReadonlySet<FailureCause> = new Set(["expired", "not_trusted", "not_started"]);
/** Statuses that do not depend on the body, so that splitting the batch would not help. */
const STATUSES_OF_ANY_BODY: ReadonlySet<number> = new Set([401, 404, 405, 407, 408, 410, 415, 429]);

type Failed = Failure & HandlerResult;
type Policy = Pick<Hook, "handler" | "ordered" | "retryScheduleMs">;

/** What follows from a failed attempt. `random` is from 0 to 1. */
export function afterFailure(
  failure: Failed,
  hook: Policy,
  retries: number,
  { nowMs, random }: { nowMs: number; random: number },
): Omit<Report, "attempt" | "count"> {
  if (FINAL_CAUSES.has(failure.cause)) return {};
  // Each session's commands go to its own device, so one that fails says nothing about the rest. They expire soon.
  if (hook.handler.type === "command") return { retryInMs: COMMAND_RETRY_MS, holdsSession: hook.ordered };

  const schedule = hook.retryScheduleMs ?? STANDARD_SCHEDULE_MS;
  const askedMs = retryAfterMs(failure.retryAfter, nowMs);
  const scheduledMs = schedule[retries];
  return {
    retryInMs:
      scheduledMs === undefined ? undefined : Math.ceil(Math.max(scheduledMs, askedMs ?? 0) * (1 + JITTER * random)),
    holdsSession: hook.ordered,
    receiver: hook.handler.type === "callback" ? undefined : receiverState(failure, askedMs, schedule),
  };
}

/**
 * Whether a batch may have failed for its size or for one of its events. A firewall answers 403 for an event's text.
 * A 500 is more often the receiver's own trouble, so it counts only when it comes again.
 */
export function callsForSplit({ httpStatus = 0 }: Failed, retries: number): boolean {
  if (httpStatus === 500) return retries > 0;
  return httpStatus >= 400 && httpStatus < 500 && !STATUSES_OF_ANY_BODY.has(httpStatus);
}

function receiverState(
  { cause, httpStatus = 0 }: Failed,
  askedMs: number | undefined,
  schedule: number[],
): Report["receiver"] {
  if (httpStatus === 410) return { kind: "gone" };
  if (httpStatus === 429) return { kind: "busy", waitMs: askedMs ?? DEFAULT_BUSY_MS };
  if (httpStatus === 503 && askedMs !== undefined) return { kind: "busy", waitMs: askedMs };
  if (askedMs !== undefined) return undefined;

  const isDown = httpStatus >= 500 || httpStatus === 408 || cause === "unreachable" || cause === "timeout";
  return isDown ? { kind: "down", longestWaitMs: Math.max(0, ...schedule) } : undefined;
}

/** `Retry-After` is a number of seconds or an HTTP date. */
function retryAfterMs(header: string | undefined, nowMs: number): number | undefined {
  if (header === undefined) return undefined;
  const waitMs = /^\d+(\.\d+)?$/.test(header) ? Number(header) * SECOND_MS : Date.parse(header) - nowMs;
  return waitMs >= 0 ? Math.min(waitMs, MAX_RETRY_AFTER_MS) : undefined;
}
