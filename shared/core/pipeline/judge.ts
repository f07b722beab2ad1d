import type { JsonDocument } from "../../protocol/document.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { HEADER } from "../../protocol/headers.ts";
import { BACKGROUND_TIMEOUT_MS } from "../../protocol/limits.ts";
import type { HookRun } from "../../protocol/trace.ts";
import type { Answer } from "../agents/agent.ts";
import { AGENTS, answerWith } from "../agents/index.ts";
import { type ChainResult, runChain, runShadows } from "../engine/chain.ts";
import type { Selection } from "../engine/plan.ts";
import type { RunContext } from "../engine/step.ts";
import { EFFECTS } from "../formats/effects.ts";
import type { EventRow, Verdict } from "../formats/format.ts";
import { asRecorded } from "../formats/recorded.ts";
import { enqueue, verdictNote } from "./enqueue.ts";
import type { AcceptedEvent, JudgedPart, Judgement } from "./event.ts";
import { runInboundChain } from "./inbound.ts";
import { requiringApproval } from "./managed.ts";
import { type Heard, laterParts, linkTraces, tellingRuns, verdictOnCall } from "./parts.ts";
import type { JudgePorts, Stored } from "./ports.ts";
import { SessionState } from "./session-state.ts";
import { StopCap } from "./stop-cap.ts";

const GUARD_REASON =
  "This would use Hookyard's keys, or change its state or an agent's hook settings, and so could switch off this machine's guards. " +
  "Allow it only if you asked for that.";

/** One part of an event, once its blocking hooks have spoken. */
interface Hearing {
  event: AcceptedEvent;
  ports: JudgePorts;
  context: RunContext;
  selection: Selection;
  readings: [Heard, ...Heard[]];
  runs: HookRun[];
  storingEarly: Promise<Stored>;
}

/** Selects an event's hooks, runs the blocking ones, stores the deliveries beside them, and writes the answer. */
export async function judge<Event extends AcceptedEvent>(
  event: Event,
  portsOf: (part: Event) => JudgePorts,
): Promise<Judgement> {
  const { source, plan, translation } = event;
  const ports = portsOf(event);
  const state = new SessionState(event, ports);
  const mayLoop = source.canLoop && plan.active.some(({ hook }) => hook.mode === "blocking");
  const cap = mayLoop ? await StopCap.load(state, event.payload) : undefined;
  if (cap) event.payload = cap.marked(event.payload);

  const first = await hear(event, ports, state, translation?.parts[0].alternatives);
  const hearings = [first];
  for (const [index, part] of laterParts(event).entries()) {
    const partPorts = portsOf(part);
    const alternatives = translation?.parts[index + 1]?.alternatives;
    hearings.push(await hear(part, partPorts, new SessionState(part, partPorts), alternatives));
  }

  const readings = hearings.map((hearing) => hearing.readings);
  const isWatched = first.selection.stages.length > 0;
  const merged = translation
    ? verdictOnCall(readings, translation, isWatched)
    : { verdict: first.readings[0].chain.verdict, lost: [] };
  const { verdict, lost } = cap ? await cap.apply(merged.verdict) : merged;
  const recorded = asRecorded(verdict);
  const stored = await Promise.all(hearings.map((hearing) => storeDeliveries(hearing, recorded)));

  const refusal = stored.find((each) => each.refusal)?.refusal;
  const error = errorInPlaceOfAnswer(plan.row, first.runs, refusal);
  const answered = error ? undefined : await answer(verdict, hearings, state);
  if (answered && refusal) answered.headers[HEADER.delivery] = "refused";

  const notes = [...lost, ...(refusal ? [refusal.message] : []), ...(answered?.notes ?? [])];
  const judged = hearings.map((hearing, index): JudgedPart => {
    const judgement = judgementOf(hearing, recorded, stored[index]?.runs ?? [], notes, answered?.body ?? "");
    return { event: hearing.event, judgement };
  });
  const { judgement } = judged[0] as JudgedPart;
  if (translation) judgement.laterParts = judged.slice(1);
  if (error) {
    const failed = {
      error,
      verdict: "error",
      reason: error.message,
      byFailure: undefined,
      runShadows: undefined,
    } as const;
    return Object.assign(judgement, failed);
  }

  judgement.headers = answered?.headers;
  judgement.onUndelivered = answered?.onUndelivered;
  if (translation) {
    const deciding = readings.findIndex((part) =>
      part.some(({ chain }) => chain.verdict.decision === verdict.decision),
    );
    judgement.traceId = linkTraces(judged, Math.max(0, deciding), translation);
  }
  return judgement;
}

/** Runs the blocking hooks on one part, and on each other reading of it. */
async function hear(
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
async function storeDeliveries(hearing: Hearing, verdict: Verdict): Promise<Stored> {
  const { ports, context, selection, readings, runs, storingEarly } = hearing;
  const { afterVerdict, roster } = selection;
  const note = afterVerdict.length > 0 ? verdictNote(verdict, runs, roster) : undefined;
  const storingLate = enqueue(afterVerdict, context, ports, readings[0].chain.payload, note);
  const [early, late] = await Promise.all([storingEarly, storingLate]);
  return { runs: [...early.runs, ...late.runs], refusal: early.refusal ?? late.refusal };
}

function judgementOf(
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

/** No hook's `allow` counts for such a call, and a block stands. */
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

/** Adds what the session has to hear besides the verdict, and puts it all in the agent's words. */
async function answer(
  verdict: Verdict,
  hearings: readonly Hearing[],
  state: SessionState,
): Promise<Answer & Pick<Judgement, "onUndelivered"> & { headers: Record<string, string> }> {
  const { event, ports } = hearings[0] as Hearing;
  const { source, payload, headers: sent, policy, deviceHooks } = event;
  const notices = hearings.flatMap(({ readings }) => readings.flatMap(({ chain }) => chain.notices));
  const runs = hearings.flatMap((hearing) => hearing.runs);
  const hooks = policy.activeHooks(deviceHooks);
  const added = AGENTS[source.agent].additions?.({ event: source, payload, headers: sent, hooks }) ?? {};
  const [held, told, facts] = await Promise.all([
    state.expectsHeld(verdict) ? state.takeHeld(verdict) : [],
    state.untold([...(ports.notices ?? []), ...notices, ...(added.notices ?? [])]),
    // Only `defer` depends on the kind of session.
    verdict.decision === "defer" ? state.facts() : {},
    state.learn(),
  ]);

  const effects = [...verdict.effects, ...held, ...(added.effects ?? []), ...told];
  const headers = { ...added.headers };
  const failures = runs.filter(({ outcome }) => outcome === "failed").length;
  if (failures > 0) headers[HEADER.failedHooks] = String(failures);
  const onUndelivered = held.length > 0 ? () => state.returnHeld() : undefined;
  return { headers, onUndelivered, ...answerWith({ ...verdict, effects }, source, facts) };
}

function errorInPlaceOfAnswer(
  row: EventRow,
  runs: readonly HookRun[],
  refusal?: GatewayError,
): GatewayError | undefined {
  if (row.failureIsError && runs.some(({ outcome, exitCode }) => outcome === "failed" || exitCode)) {
    return new GatewayError("hook_failed", `A ${row.name} hook failed. The event's trace has the cause.`);
  }
  // Where an answer can have no effect, an error is the way to make the sender try again.
  return row.defaultMode === "non-blocking" ? refusal : undefined;
}
