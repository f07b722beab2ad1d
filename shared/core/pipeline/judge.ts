import { GatewayError } from "../../protocol/errors.ts";
import { HEADER } from "../../protocol/headers.ts";
import { BACKGROUND_TIMEOUT_MS } from "../../protocol/limits.ts";
import type { HookRun } from "../../protocol/trace.ts";
import type { Answer } from "../agents/agent.ts";
import { AGENTS, answerWith } from "../agents/index.ts";
import { type ChainResult, runChain, runShadows } from "../engine/chain.ts";
import type { RunContext } from "../engine/step.ts";
import { EFFECTS } from "../formats/effects.ts";
import type { EventRow, Verdict } from "../formats/format.ts";
import { asRecorded } from "../formats/recorded.ts";
import { enqueue, verdictNote } from "./enqueue.ts";
import type { AcceptedEvent, Judgement } from "./event.ts";
import { runInboundChain } from "./inbound.ts";
import type { JudgePorts } from "./ports.ts";
import { SessionState } from "./session-state.ts";

const GUARD_REASON =
  "This would use Hookyard's keys or change its state, and so could switch off this machine's guards. " +
  "Allow it only if you asked for that.";

/** Selects an event's hooks, runs the blocking ones, stores the deliveries beside them, and writes the answer. */
export async function judge(event: AcceptedEvent, ports: JudgePorts): Promise<Judgement> {
  const { plan, payload, receivedAtMs, deadlineAtMs, caller } = event;
  const { clock, invoke } = ports;
  const { stages, onArrival, afterVerdict, wantsFacts, roster } = plan.select(plan.targetOf(payload));
  const state = new SessionState(event, ports);
  const facts = wantsFacts || ports.realPath ? await state.facts() : {};
  const context: RunContext = { plan, facts, clock, receivedAtMs, deadlineAtMs, caller, invoke, once: state.once };

  const storingEarly = enqueue(onArrival, context, ports, payload);
  const hooks = await (plan.row.hasInboundStage
    ? runInboundChain(stages, event, context, ports)
    : runChain(stages, payload, context));
  const chain = ports.isGuarded?.(hooks.payload, facts) ? askingTheUser(hooks) : hooks;
  const recorded = asRecorded(chain.verdict);
  const [early, late] = await Promise.all([
    storingEarly,
    enqueue(
      afterVerdict,
      context,
      ports,
      chain.payload,
      afterVerdict.length > 0 ? verdictNote(recorded, chain.runs, roster) : undefined,
    ),
  ]);

  const runs = [...chain.runs, ...early.runs, ...late.runs];
  const refusal = early.refusal ?? late.refusal;
  const notes = [...chain.notes, ...(refusal ? [refusal.message] : [])];
  const error = errorInPlaceOfAnswer(plan.row, chain.runs, refusal);
  if (error) return { error, body: "", verdict: "error", reason: error.message, roster, runs, notes };

  const { body, headers, notes: answerNotes, onUndelivered } = await answer(chain, event, state, ports);
  if (refusal) headers[HEADER.delivery] = "refused";

  const afterAnswer = (): RunContext => ({
    ...context,
    deadlineAtMs: clock.now() + BACKGROUND_TIMEOUT_MS,
    caller: undefined,
  });
  return {
    body,
    headers,
    onUndelivered,
    verdict: recorded.decision ?? "none",
    byFailure: recorded.failure && true,
    reason: recorded.reasons.join("\n") || undefined,
    rewritten: chain.payload,
    facts,
    roster,
    runs,
    notes: [...notes, ...answerNotes],
    runShadows: chain.shadows.length > 0 ? () => runShadows(chain.shadows, afterAnswer()) : undefined,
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
  { verdict, notices, runs }: ChainResult,
  { source, payload, headers: sent, policy, deviceHooks }: AcceptedEvent,
  state: SessionState,
  ports: JudgePorts,
): Promise<Answer & Pick<Judgement, "onUndelivered"> & { headers: Record<string, string> }> {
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
