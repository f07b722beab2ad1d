import { GatewayError } from "../../protocol/errors.ts";
import { HEADER } from "../../protocol/headers.ts";
import type { HookRun } from "../../protocol/trace.ts";
import type { Answer } from "../agents/agent.ts";
import { AGENTS, answerWith, asObeyed } from "../agents/index.ts";
import type { EventRow, Verdict } from "../formats/format.ts";
import { asRecorded } from "../formats/recorded.ts";
import type { AcceptedEvent, Judgement } from "./event.ts";
import { type Hearing, hear, judgementOf, storeDeliveries } from "./hearing.ts";
import { laterParts, linkTraces, verdictOnCall } from "./parts.ts";
import type { JudgePorts } from "./ports.ts";
import { SessionState } from "./session-state.ts";
import { StopCap } from "./stop-cap.ts";

/** Selects an event's hooks, runs the blocking ones, stores the deliveries beside them, and writes the answer. */
export async function judge<Event extends AcceptedEvent>(
  event: Event,
  portsOf: (part: Event) => JudgePorts,
): Promise<Judgement> {
  const { plan, translation } = event;
  const ports = portsOf(event);
  const state = new SessionState(event, ports);
  const cap = translation && (await StopCap.of(event, state));
  if (cap) event.payload = cap.marked(event.payload);

  const first = await hear(event, ports, state, translation?.parts[0].alternatives);
  const hearings = [first];
  for (const [part, alternatives] of laterParts(event))
    hearings.push(await hear(part, portsOf(part), state, alternatives));

  const merged = translation
    ? verdictOnCall(hearings, translation)
    : { verdict: first.readings[0].chain.verdict, lost: [] };
  const { verdict, lost } = cap ? await cap.apply(merged.verdict) : merged;
  const recorded = asRecorded(translation ? asObeyed(verdict, event.source) : verdict);
  const stored = await Promise.all(hearings.map((hearing) => storeDeliveries(hearing, recorded)));
  const refusal = stored.find((each) => each.refusal)?.refusal;
  const notes = [...lost, ...(refusal ? [refusal.message] : [])];

  const error = errorInPlaceOfAnswer(plan.row, first.runs, refusal);
  if (error) {
    const { roster, runs, notes: all } = judgementOf(first, recorded, stored[0]?.runs ?? [], notes, "");
    return { error, body: "", verdict: "error", reason: error.message, roster, runs, notes: all };
  }

  const { body, headers, notes: answerNotes, onUndelivered } = await answer(verdict, hearings, state);
  if (refusal) headers[HEADER.delivery] = "refused";
  notes.push(...answerNotes);
  const judgements = hearings.map((hearing, index) =>
    judgementOf(hearing, recorded, stored[index]?.runs ?? [], notes, body),
  );
  const judgement = Object.assign(judgements[0] as Judgement, { headers, onUndelivered });
  return translation ? Object.assign(judgement, linkTraces(hearings, judgements, verdict, translation)) : judgement;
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
