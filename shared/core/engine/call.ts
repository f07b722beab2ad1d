import type { JsonDocument } from "../../protocol/document.ts";
import { GatewayError } from "../../protocol/errors.ts";
import type { HandlerOf, HandlerType } from "../../protocol/handler.ts";
import type { Hook } from "../../protocol/hook.ts";
import { type Failure, failed, type Reply, type Skip, type Usage } from "../../protocol/outcome.ts";

/** One hook, called with one payload. */
export interface HookCall<T extends HandlerType = HandlerType> {
  hook: Hook & { handler: HandlerOf<T> };
  payload: JsonDocument;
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
  /** When the answer is due, as `Date.now()` counts. */
  deadlineAtMs: number;
  /** Its signal aborts when nobody waits for the answer any longer. */
  caller?: { readonly signal: AbortSignal } | undefined;
}

/** Watching the caller costs more than most of our own work, and a call that ends this soon has no need of it. */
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
  const { deadlineAtMs, caller } = limits;
  if (Date.now() >= deadlineAtMs) return Promise.resolve(DEADLINE);

  return new Promise((resolve) => {
    const controller = new AbortController();
    let timeoutAtMs = Date.now() + hook.timeoutMs;
    let timer: ReturnType<typeof setTimeout>;
    let callerLeft: AbortSignal | undefined;
    let settled = false;

    const settle = (result: HandlerResult): void => {
      settled = true;
      clearTimeout(timer);
      callerLeft?.removeEventListener("abort", onCallerLeft);
      resolve(result);
    };
    const giveUp = (failure: Failure): void => {
      settle(failure);
      controller.abort();
    };
    const onCallerLeft = (): void => giveUp(CALLER_LEFT);
    const remainingMs = (): number => Math.max(0, Math.min(timeoutAtMs, deadlineAtMs) - Date.now());

    // A clock that is stopped keeps its timer, which then finds that time is left and sets itself again.
    let stoppedAtMs: number | undefined;
    const checkTime = (): void => {
      const now = Date.now();
      if (stoppedAtMs === undefined && timeoutAtMs <= Math.min(now, deadlineAtMs)) {
        giveUp(failed("timeout", `No answer within the hook's timeout of ${hook.timeoutMs} ms.`));
      } else if (deadlineAtMs <= now) giveUp(DEADLINE);
      else if (stoppedAtMs === undefined) timer = setTimeout(checkTime, remainingMs());
      else timer = setTimeout(checkTime, Math.min(Math.max(timeoutAtMs - stoppedAtMs, 1), deadlineAtMs - now));
    };
    const offClock = async <Turn>(wait: Promise<Turn>): Promise<Turn> => {
      if (settled || stoppedAtMs !== undefined) return wait;
      const since = Date.now();
      stoppedAtMs = since;
      try {
        return await wait;
      } finally {
        timeoutAtMs += Date.now() - since;
        stoppedAtMs = undefined;
      }
    };

    const startWatching = (): void => {
      callerLeft = caller?.signal;
      callerLeft?.addEventListener("abort", onCallerLeft);
      if (callerLeft?.aborted) onCallerLeft();
      else checkTime();
    };

    timer = setTimeout(startWatching, Math.min(QUICK_CALL_MS, remainingMs()));
    invoke({ hook, payload, signal: controller.signal, remainingMs, offClock }).then(settle, (error: unknown) => {
      if (!settled) settle(failed("internal", GatewayError.from(error).message));
    });
  });
}
