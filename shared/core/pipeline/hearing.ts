import type { JsonDocument } from "../../protocol/document.ts";
import { BACKGROUND_TIMEOUT_MS } from "../../protocol/limits.ts";
import type { HookRun } from "../../protocol/trace.ts";
import { type ChainResult, runChain, runShadows } from "../engine/chain.ts";
import type { Selection } from "../engine/plan.ts";
import type { RunContext } from "../engine/step.ts";
import { EFFECTS } from "../formats/effects.ts";
import type { Verdict } from "../formats/format.ts";
import { enqueue, verdictNote } from "./enqueue.ts";
import type { AcceptedEvent, Judgement } from "./event.ts";
import { runInboundChain } from "./inbound.ts";
import { requiringApproval } from "./managed.ts";
import type { JudgePorts, Stored } from "./ports.ts";
import type { SessionState } from "./session-state.ts";

const GUARD_REASON =
  "This would use Hookyard's keys, or change its state or an agent's hook settings, and so could switch off this machine's guards. " +
  "Allow it only if you asked for that.";

/** What the hooks said of one payload. */
export interface Heard {
  shown: JsonDocument;
  chain: ChainResult;
}

/** One part of an event, once its blocking hooks have spoken. */
export interface Hearing {
  event: AcceptedEvent;
  ports: JudgePorts;
  context: RunContext;
  selection: Selection;
  readings: [Heard, ...Heard[]];
  runs: HookRun[];
  storingEarly: Promise<Stored>;
}

/** Runs the blocking hooks on one part, and on each other reading of it. */
export async function hear(
  event: AcceptedEvent,
  ports: JudgePorts,
  state: SessionState,
  alternatives: readonly JsonDocument[] = [],
): Promise<Hearing> {
  const { plan, payload, receivedAtMs, deadlineAtMs, caller } = event;
  const { clock } = ports;
  const invoke = requiringApproval(event, ports.invoke);
  const selection = plan.select(plan.targetOf(payload));
  const facts = selection.wantsFacts || ports.realPath || alternatives.length > 0 ? await state.facts() : {};
  const context: RunContext = { plan, facts, clock, receivedAtMs, deadlineAtMs, caller, invoke, once: state.once };
  const guarded = (chain: ChainResult): ChainResult =>
    ports.isGuarded?.(chain.payload, facts) ? askingTheUser(chain) : chain;

  const storingEarly = enqueue(selection.onArrival, context, ports, payload);
  const chain = await (plan.row.hasInboundStage
    ? runInboundChain(selection.stages, event, context, ports)
    : runChain(selection.stages, payload, context));
  const readings: Hearing["readings"] = [{ shown: payload, chain: guarded(chain) }];
  for (const shown of alternatives) {
    const { stages } = plan.select(plan.targetOf(shown));
    readings.push({ shown, chain: guarded(await runChain(stages, shown, context)) });
  }
  const runs = alternatives.length === 0 ? chain.runs : tellingRuns(readings);
  return { event, ports, context, selection, readings, runs, storingEarly };
}

/** Returns once all of a part's deliveries are stored, those that carry the verdict too. */
export async function storeDeliveries(hearing: Hearing, verdict: Verdict): Promise<Stored> {
  const { ports, context, selection, readings, runs, storingEarly } = hearing;
  const { afterVerdict, roster } = selection;
  const note = afterVerdict.length > 0 ? verdictNote(hearing.event, verdict, runs, roster) : undefined;
  const storingLate = enqueue(afterVerdict, context, ports, readings[0].chain.payload, note);
  const [early, late] = await Promise.all([storingEarly, storingLate]);
  return { runs: [...early.runs, ...late.runs], refusal: early.refusal ?? late.refusal };
}

export function judgementOf(
  { context, selection, readings, runs }: Hearing,
  verdict: Verdict,
  deliveries: HookRun[],
  notes: string[],
  body: string,
): Judgement {
  const { payload, shadows } = readings[0].chain;
  const afterAnswer = (): RunContext => ({
    ...context,
    deadlineAtMs: context.clock.now() + BACKGROUND_TIMEOUT_MS,
    caller: undefined,
  });
  return {
    body,
    verdict: verdict.decision ?? "none",
    byFailure: verdict.failure && true,
    reason: verdict.reasons.join("\n") || undefined,
    rewritten: payload,
    facts: context.facts,
    roster: selection.roster,
    runs: [...runs, ...deliveries],
    notes: [...readings.flatMap(({ chain }) => chain.notes), ...notes],
    runShadows: shadows.length > 0 ? () => runShadows(shadows, afterAnswer()) : undefined,
  };
}

/** For a call that touches Hookyard's own files: the user is asked even if a hook allowed it. A block stands. */
function askingTheUser(chain: ChainResult): ChainResult {
  const { decision, reasons, effects } = chain.verdict;
  if (decision === "block") return chain;
  const verdict: Verdict = {
    decision: "ask",
    reasons: [...(decision === "ask" ? reasons : []), GUARD_REASON],
    effects: effects.filter(({ name }) => !EFFECTS[name].needsAllow),
  };
  return { ...chain, verdict, notes: [...chain.notes, "The device's own guard asked the user."] };
}

/** Of the runs that a hook had for the readings of one part, the one that had the most to say. */
function tellingRuns(readings: readonly Heard[]): HookRun[] {
  const weight = ({ outcome, decision, blocked, rewrote }: HookRun): number =>
    decision === "block" || blocked
      ? 3
      : decision || rewrote || outcome === "failed"
        ? 2
        : Number(outcome !== "skipped");
  const runs = new Map<string, HookRun>();
  for (const run of readings.flatMap(({ chain }) => chain.runs)) {
    const known = runs.get(run.hookId);
    if (!known || weight(run) > weight(known)) runs.set(run.hookId, run);
  }
  return [...runs.values()];
}
