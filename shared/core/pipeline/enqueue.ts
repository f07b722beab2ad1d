import type { JsonDocument } from "../../protocol/document.ts";
import { GatewayError } from "../../protocol/errors.ts";
import type { Hook } from "../../protocol/hook.ts";
import type { Decision, Skip } from "../../protocol/outcome.ts";
import type { VerdictNote } from "../../protocol/spool.ts";
import type { HookRun, Roster } from "../../protocol/trace.ts";
import type { CompiledHook } from "../engine/plan.ts";
import { prefilter } from "../engine/prefilter.ts";
import { RAN_ONCE, type RunContext, skippedRun } from "../engine/step.ts";
import type { Verdict } from "../formats/format.ts";
import { withoutEnvValuesOf } from "../privacy/scrub.ts";
import type { AcceptedEvent } from "./event.ts";
import type { JudgePorts, Stored } from "./ports.ts";
import { envPartsOf } from "./trace-record.ts";

const NOTHING_STORED: Stored = { runs: [] };
const OTHER_VERDICT: Skip = { kind: "skipped", reason: "verdict", message: "The feed does not take this verdict." };

/** Stores a delivery for each hook that matches. It never throws, so that a full or broken store cannot cost a verdict. */
export async function enqueue(
  candidates: readonly CompiledHook[],
  { facts, once }: RunContext,
  { storeDeliveries }: JudgePorts,
  payload: JsonDocument,
  verdict?: VerdictNote,
): Promise<Stored> {
  if (candidates.length === 0) return NOTHING_STORED;
  const hooks: Hook[] = [];
  const skipped: HookRun[] = [];
  const doubts = new Map<string, string[]>();

  let stored: Stored;
  try {
    for (const { hook, matches } of prefilter(candidates, payload, facts)) {
      const match = matches(payload, facts);
      if (match.kind === "unsure") doubts.set(hook.id, [match.message]);
      if (match.kind === "skipped") skipped.push(skippedRun(hook, match));
      else if (hook.verdicts?.includes(verdict?.decision ?? "none") === false)
        skipped.push(skippedRun(hook, OTHER_VERDICT));
      else if (hook.once && !(await once.claim(hook))) skipped.push(skippedRun(hook, RAN_ONCE));
      else hooks.push(hook);
    }
    stored = hooks.length === 0 ? NOTHING_STORED : await storeDeliveries(hooks, payload, verdict);
  } catch (error) {
    const refusal = GatewayError.from(error);
    const failure = { outcome: "failed", cause: "not_stored", message: refusal.message } as const;
    stored = { refusal, runs: hooks.map((hook) => ({ hookId: hook.id, ...failure })) };
  }

  await Promise.allSettled(hooks.filter((hook) => hook.once).map((hook) => once.finish(hook, !stored.refusal)));
  const runs = stored.runs.map((run) => ({ notes: doubts.get(run.hookId), ...run }));
  return { refusal: stored.refusal, runs: [...runs, ...skipped] };
}

/** More than a feed is sent, so that a secret at the cut is still found and masked. */
const NOTED_REASON_CHARS = 8000;

/** The deciding hook is the first whose opinion, or whose failure, became the verdict. An `ask` can become a block. */
export function verdictNote(
  { payload, translation }: AcceptedEvent,
  verdict: Verdict,
  runs: readonly HookRun[],
  { hooks }: Roster,
): VerdictNote {
  const { decision, reasons, failure } = verdict;
  const first = (said: Decision): HookRun | undefined =>
    runs.find((run) => (failure ? run.blocked : run.decision === said));
  const run = decision && (first(decision) ?? first("defer") ?? first("ask"));
  const hook = run && hooks.find(({ hookId }) => hookId === run.hookId);
  return {
    decision,
    reason: withoutEnvValuesOf(envPartsOf(translation) ?? payload, reasons.join("\n")).slice(0, NOTED_REASON_CHARS),
    failure: failure?.code,
    decidedBy: hook && { id: hook.hookId, name: hook.name },
  };
}
