import type { JsonDocument } from "../../protocol/document.ts";
import { type Notice, skipped } from "../../protocol/outcome.ts";
import type { HookRun } from "../../protocol/trace.ts";
import type { Effect } from "../formats/effects.ts";
import { type Merged, merge, type Vote } from "./merge.ts";
import type { CompiledHook } from "./plan.ts";
import { prefilter } from "./prefilter.ts";
import { type RunContext, runStep, skippedRun } from "./step.ts";

/** A shadow hook whose turn came, and the payload as it stood then. */
export interface Shadow {
  compiled: CompiledHook;
  payload: JsonDocument;
  stage: number;
}

export interface ChainResult extends Merged {
  runs: HookRun[];
  notices: Notice[];
  /** To be run after the answer, where they can take neither its time nor its connections. */
  shadows: Shadow[];
}

/** Runs the stages in order and each stage's hooks in parallel, until one stops the action. */
export async function runChain(
  stages: readonly CompiledHook[][],
  original: JsonDocument,
  context: RunContext,
): Promise<ChainResult> {
  const { format, row } = context.plan;
  const votes: Vote[] = [];
  const runs: HookRun[] = [];
  const notices: Notice[] = [];
  const shadows: Shadow[] = [];

  for (const [stage, hooks] of stages.entries()) {
    const blocker = !row.blockOnlyAdvises && votes.find(({ opinion }) => opinion.decision === "block");
    if (blocker) {
      const skip = skipped("blocked_earlier", `"${blocker.hook.name}" had ended the chain.`);
      runs.push(...hooks.map(({ hook }) => ({ ...skippedRun(hook, skip), stage })));
      continue;
    }

    const saw: Effect[] = votes.flatMap(({ opinion }) => opinion.effects);
    const payload = saw.length === 0 ? original : format.rewrite(original, saw);
    const candidates = prefilter(hooks, payload, context.facts);
    shadows.push(
      ...candidates.filter(({ hook }) => hook.mode === "shadow").map((compiled) => ({ compiled, payload, stage })),
    );

    const blocking = candidates.filter(({ hook }) => hook.mode === "blocking");
    const steps = await Promise.all(blocking.map((compiled) => runStep(compiled, payload, context)));
    for (const { hook, run, opinion, notice } of steps) {
      runs.push({ stage, ...run });
      if (opinion) votes.push({ hook, opinion, saw });
      if (notice) notices.push(notice);
    }
  }
  // The spread comes last, since Node 20 takes five times as long to add members to a copy.
  return { runs, notices, shadows, ...merge(votes, original, format) };
}

export function runShadows(shadows: readonly Shadow[], context: RunContext): Promise<HookRun[]> {
  return Promise.all(
    shadows.map(async ({ compiled, payload, stage }) => ({
      ...(await runStep(compiled, payload, context)).run,
      stage,
    })),
  );
}
