import { isStop, valuesOf } from "./effects.ts";
import type { Opinion, Verdict } from "./format.ts";

/** Whether it blocks the action or ends the turn. An agent is told which, but for people both are a block. */
export function blocksOrStops({ decision, effects }: Pick<Opinion, "decision" | "effects">): boolean {
  return decision === "block" || effects.some(isStop);
}

/** The verdict as traces, feeds and statistics show it. */
export function asRecorded(verdict: Verdict): Verdict {
  if (verdict.decision === "block" || !blocksOrStops(verdict)) return verdict;
  return { ...verdict, decision: "block", reasons: valuesOf(verdict.effects, "stopReason") };
}
