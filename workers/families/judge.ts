import { runChain, runShadows } from "../../shared/core/engine/chain.ts";
import type { RunContext } from "../../shared/core/engine/step.ts";
import type { EventRow } from "../../shared/core/formats/dialect.ts";
import { rowOf } from "../../shared/core/formats/hooks.ts";
import type { HandlerContext } from "../../shared/core/handlers/handler.ts";
import { runHandler } from "../../shared/core/handlers/index.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import { INBOUND_EVENT } from "../../shared/protocol/inbound.ts";
import { BACKGROUND_TIMEOUT_MS } from "../../shared/protocol/limits.ts";
import type { HookRun } from "../../shared/protocol/trace.ts";
import { Limiter } from "../../shared/util/limiter.ts";
import { deliver } from "./deliver.ts";
import { type IncomingEvent, type Judgement, traceparentOf } from "./event.ts";
import { runInboundChain } from "./inbound.ts";
import { sessionStateOf } from "./session-state.ts";

/** Runs an event's blocking hooks, stores its deliveries beside them, and writes the answer. */
export async function judge(event: IncomingEvent): Promise<Judgement> {
  const { plan, payload, row } = event;
  const selection = plan.select(plan.targetOf(payload));
  const { roster } = selection;
  const state = sessionStateOf(event);
  const handlers = handlerContextOf(event);
  const context: RunContext = {
    plan,
    facts: selection.wantsFacts ? await state.facts() : {},
    receivedAtMs: event.receivedAtMs,
    deadlineAtMs: event.deadlineAtMs,
    caller: event.request,
    invoke: (call) => runHandler(call, handlers),
    once: state.once,
  };

  const running =
    row.name === INBOUND_EVENT
      ? runInboundChain(selection.stages, event, context)
      : runChain(selection.stages, payload, context);
  const [storedEarly, { chain, stored: storedLate }] = await Promise.all([
    deliver(selection.onArrival, event, context, payload),
    running.then(async (chain) => ({
      chain,
      stored: await deliver(selection.afterVerdict, event, context, chain.payload, chain.verdict),
    })),
  ]);

  const runs = [...chain.runs, ...storedEarly.runs, ...storedLate.runs];
  const refusal = storedEarly.refusal ?? storedLate.refusal;
  const notes = [...chain.notes, ...(refusal ? [refusal.message] : [])];
  const error = errorInPlaceOfAnswer(row, chain.runs, refusal);
  if (error) return { error, body: "", verdict: "error", reason: error.message, roster, runs, notes };

  const { verdict, notices } = await state.complete(chain.verdict, chain.notices);
  const facts = verdict.decision === "defer" ? await state.facts() : context.facts;
  const answer = plan.dialect.answer(verdict, { row, facts, notices });
  const headers: Record<string, string> = {};
  if (refusal) headers[HEADER.delivery] = "refused";
  const failures = chain.runs.filter(({ outcome }) => outcome === "failed").length;
  if (failures > 0) headers[HEADER.failedHooks] = String(failures);
  if (row.name === "pre_query" && !mayReplaceResponse(event)) headers[HEADER.postQuery] = "none";

  const afterAnswer = (): RunContext => ({
    ...context,
    deadlineAtMs: Date.now() + BACKGROUND_TIMEOUT_MS,
    caller: undefined,
  });
  return {
    body: answer.body,
    headers,
    verdict: verdict.decision ?? "none",
    byFailure: verdict.trouble && true,
    reason: verdict.reasons.join("\n") || undefined,
    rewritten: chain.payload,
    roster,
    runs,
    notes: [...notes, ...answer.notes],
    runShadows: chain.shadows.length > 0 ? () => runShadows(chain.shadows, afterAnswer()) : undefined,
  };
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

/** An agent may stream its response to the user only if no hook could replace it afterwards. */
function mayReplaceResponse({ tenant, deviceHooks, payload }: IncomingEvent): boolean {
  return tenant
    .planFor(rowOf({ event: "post_query" }), deviceHooks)
    .active.filter(({ hook }) => hook.agentId === undefined || hook.agentId === payload.value.agent_id)
    .some(({ hook }) => hook.mode === "blocking");
}

function handlerContextOf({ env, ctx, request, tenant, device, session, row, traceId }: IncomingEvent): HandlerContext {
  return {
    env,
    config: tenant.config,
    device,
    session,
    row,
    traceId,
    traceparent: traceparentOf(request),
    connections: new Limiter(env.OUTBOUND_CONNECTIONS),
    waitUntil: (work) => ctx.waitUntil(work),
  };
}
