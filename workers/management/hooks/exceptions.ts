import { type PastEvent, pastEventOf } from "../../../shared/core/backtest/past-event.ts";
import { rowOf } from "../../../shared/core/formats/events.ts";
import { type Proposal, proposeExceptions, withExceptions } from "../../../shared/core/handlers/rule/exception.ts";
import { sceneOf } from "../../../shared/core/handlers/rule/scene.ts";
import { logOf } from "../../../shared/platform/objects/log.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import type { ExceptionPlan, ExceptionRequest, ExceptionScope } from "../../../shared/protocol/exception.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import { listOf } from "../../../shared/protocol/rule.ts";
import type { Trace } from "../../../shared/protocol/trace.ts";
import { getTrace } from "../activity.ts";
import type { Call } from "../call.ts";
import { editConfig } from "../edit.ts";

/** Amends every rule that stopped a trace's event, in one version. */
export async function makeExceptions(call: Call, traceId: string, request: ExceptionRequest): Promise<ExceptionPlan> {
  const { env, tenant } = call;
  const { scope = "exact", dryRun } = request;
  const trace = await getTrace(env, tenant.config, traceId);
  const event = pastEventOf(trace, await logOf(env, tenant.id).factsOf(trace.id));

  let { plan } = amended(tenant.config.hooks, trace, event, scope);
  if (dryRun) return plan;
  const names = plan.rules.map(({ name }) => `"${name}"`).join(", ");
  await editConfig(call, `Add an exception to ${names}`, (config) => {
    const result = amended(config.hooks, trace, event, scope);
    plan = result.plan;
    if (plan.rules.length === 0) throw new GatewayError("invalid", `No exception was made. ${plan.notes.join(" ")}`);
    return { ...config, hooks: result.hooks };
  });
  return plan;
}

function amended(
  saved: readonly StoredHook[],
  trace: Trace,
  event: PastEvent,
  scope: ExceptionScope,
): { hooks: StoredHook[]; plan: ExceptionPlan } {
  const hooks = new Map(saved.map((hook) => [hook.id, hook]));
  const objectors = trace.hooks.filter(
    ({ decision, blocked }) => decision === "block" || decision === "ask" || blocked,
  );
  const plan: ExceptionPlan = { rules: [], notes: objectors.length === 0 ? ["No hook stopped this event."] : [] };

  for (const { hookId, name } of objectors) {
    const hook = hooks.get(hookId);
    const proposal = proposalFor(hook, trace, event, scope);
    if ("problem" in proposal) plan.notes.push(`"${name}": ${proposal.problem}`);
    else if (hook?.handler.type === "rule") {
      const handler = withExceptions(hook.handler, proposal.except);
      hooks.set(hookId, { ...hook, handler });
      plan.rules.push({ hookId, name: hook.name, added: proposal.except, except: listOf(handler.except) });
    }
  }
  return { hooks: [...hooks.values()], plan };
}

function proposalFor(hook: StoredHook | undefined, trace: Trace, event: PastEvent, scope: ExceptionScope): Proposal {
  const { payload, facts } = event;
  if (!hook) return { problem: "It is not among the tenant's hooks." };
  if (hook.handler.type !== "rule") return { problem: "Only a rule takes exceptions." };
  if (rowOf(hook) !== rowOf(trace)) return { problem: `It has moved to ${hook.event}.` };
  if (typeof payload === "string") return { problem: payload };

  const proposal = proposeExceptions(hook.handler, sceneOf(payload, rowOf(trace), facts), scope);
  if ("problem" in proposal || proposal.except.length > 0) return proposal;
  const reason = event.isMasked
    ? "What it objected to may have been masked."
    : "It has changed since, or has this exception already.";
  return { problem: `It does not object to the event as it is stored. ${reason}` };
}
