import type { JsonDocument } from "../../protocol/document.ts";
import { GatewayError } from "../../protocol/errors.ts";
import type { HandlerOf, HandlerType } from "../../protocol/handler.ts";
import type { Hook } from "../../protocol/hook.ts";
import { type Failure, failed, type Reply, type Skip, type Usage } from "../../protocol/outcome.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import type { Clock } from "../../util/clock.ts";

/** One hook, called with one payload. */
export interface HookCall<T extends HandlerType = HandlerType> {
  hook: Hook & { handler: HandlerOf<T> };
  payload: JsonDocument;
  /** Empty unless some hook of the event wants them. */
  facts: SessionFacts;
  /** Aborts when the hook's timeout or the event's deadline passes, or the caller leaves. */
  signal: AbortSignal;
  /** The sooner of the hook's timeout and the event's deadline. */
  remainingMs(): number;
  /** Waits for a turn without spending the hook's timeout. The event's deadline still applies. */
  offClock<Turn>(wait: Promise<Turn>): Promise<Turn>;
}

/** What a handler learned on the way, whatever came of it. */
export interface CallDetails {
  httpStatus?: number;
  retryAfter?: string | undefined;
  /** The start of a reply that was a failure. */
  excerpt?: string;
  usage?: Usage;
  notes?: string[];
}

export type HandlerResult = (Reply | Failure | Skip) & CallDetails;
export type Invoke = (call: HookCall) => Promise<HandlerResult>;

export interface CallLimits {
  facts?: SessionFacts;
  clock: Clock;
  /** When the answer is due, by that clock. */
  deadlineAtMs: number;
  /** Its signal aborts when nobody waits for the answer any longer. */
  caller?: { readonly signal: AbortSignal } | undefined;
}

/** Reading a request's abort signal is slow in workerd, so it is left alone for a call that ends this soon. */
const QUICK_CALL_MS = 50;

const CALLER_LEFT = failed("caller_left", "The agent stopped waiting for the answer.");
const DEADLINE = failed("deadline", "The event's deadline came before the hook answered.");

/** Settles on time and never rejects, whatever the handler does. */
export function callHook(
  hook: Hook,
  payload: JsonDocument,
  invoke: Invoke,
  limits: CallLimits,
): Promise<HandlerResult> {
  const { clock, deadlineAtMs, caller } = limits;
  if (clock.now() >= deadlineAtMs) return Promise.resolve(DEADLINE);

  return new Promise((resolve) => {
    const controller = new AbortController();
    let timeoutAtMs = clock.now() + hook.timeoutMs;
    let cancelTimer: () => void;
    let callerLeft: AbortSignal | undefined;
    let settled = false;

    const settle = (result: HandlerResult): void => {
      settled = true;
      cancelTimer();
      callerLeft?.removeEventListener("abort", onCallerLeft);
      resolve(result);
    };
    const giveUp = (failure: Failure): void => {
      settle(failure);
      controller.abort();
    };
    const onCallerLeft = (): void => giveUp(CALLER_LEFT);
    const remainingMs = (): number => Math.max(0, Math.min(timeoutAtMs, deadlineAtMs) - clock.now());

    // Set while the hook waits for a turn. Its timer stays, finds on firing that time is left, and sets itself again.
    let stoppedAtMs: number | undefined;
    const checkTime = (): void => {
      const now = clock.now();
      if (stoppedAtMs === undefined && timeoutAtMs <= Math.min(now, deadlineAtMs)) {
        giveUp(failed("timeout", `No answer within the hook's timeout of ${hook.timeoutMs} ms.`));
      } else if (deadlineAtMs <= now) giveUp(DEADLINE);
      else if (stoppedAtMs === undefined) cancelTimer = clock.after(remainingMs(), checkTime);
      else cancelTimer = clock.after(Math.min(Math.max(timeoutAtMs - stoppedAtMs, 1), deadlineAtMs - now), checkTime);
    };
    const offClock = async <Turn>(wait: Promise<Turn>): Promise<Turn> => {
      if (settled || stoppedAtMs !== undefined) return wait;
      const since = clock.now();
      stoppedAtMs = since;
      try {
        return await wait;
      } finally {
        timeoutAtMs += clock.now() - since;
        stoppedAtMs = undefined;
      }
    };

    const startWatching = (): void => {
      callerLeft = caller?.signal;
      callerLeft?.addEventListener("abort", onCallerLeft);
      if (callerLeft?.aborted) onCallerLeft();
      else checkTime();
    };

    cancelTimer = clock.after(Math.min(QUICK_CALL_MS, remainingMs()), startWatching);
    invoke({
      hook,
      payload,
      facts: limits.facts ?? {},
      // Node makes a signal on first use, which costs as much as a rule does.
      get signal() {
        return controller.signal;
      },
      remainingMs,
      offClock,
    }).then(settle, (error: unknown) => {
      if (!settled) settle(failed("internal", GatewayError.from(error).message));
    });
  });
}
