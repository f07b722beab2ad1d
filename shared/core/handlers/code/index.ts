import { timeOfId } from "../../../protocol/ids.ts";
import { failed } from "../../../protocol/outcome.ts";
import { cached } from "../../../util/cached.ts";
import { pause } from "../../../util/clock.ts";
import { type HandlerContext, type HandlerKind, MASKED } from "../handler.ts";
import { runCode } from "./run.ts";

/** Code holds the thread. Once an event's hooks have used this much fuel, other events get a turn before its next. */
const FUEL_PER_TURN = 1_000_000;

interface Turn {
  fuelUsed: number;
  next?: Promise<void> | undefined;
}

const turns = new WeakMap<HandlerContext, Turn>();

export const code: HandlerKind<"code"> = {
  places: ["judge"],
  failsClosed: true,
  wantsFacts: true,

  check({ mode }) {
    const message = 'Code has nothing to deliver. Use "blocking", or "shadow" to try it';
    return mode === "non-blocking" ? [{ path: "mode", message }] : [];
  },

  async run({ hook, payload, facts, offClock, remainingMs }, context) {
    const sandbox = await context.loadSandbox();
    const turn = cached(turns, context, (): Turn => ({ fuelUsed: 0 }));
    while (turn.fuelUsed > FUEL_PER_TURN) {
      turn.next ??= pause(context.clock, 1).then(() => void Object.assign(turn, { fuelUsed: 0, next: undefined }));
      await offClock(turn.next);
      if (remainingMs() === 0) return failed("deadline", "The event's deadline came before the code's turn.");
    }

    const { session, row, traceId } = context;
    const event = { tenantId: session.tenantId, payload, row, facts, receivedAtMs: timeOfId(traceId) };
    const { result, fuelUsed } = runCode(sandbox, hook.handler, event);
    turn.fuelUsed += fuelUsed;
    return result;
  },

  async replay({ hook, payload, facts }, { tenantId, row, receivedAtMs, isMasked, loadSandbox, spend }) {
    let readMask = false;
    const onMaskRead = (): void => {
      readMask = true;
    };
    const event = { tenantId, payload, row, facts, receivedAtMs, onMaskRead: isMasked ? onMaskRead : undefined };
    const { result, fuelUsed } = runCode(await loadSandbox(), hook.handler, event);
    spend(fuelUsed);
    return readMask ? MASKED : result;
  },
};
