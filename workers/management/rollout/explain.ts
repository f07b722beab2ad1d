import { AGENTS, agentEvent } from "../../../shared/core/agents/index.ts";
import { explain } from "../../../shared/core/engine/explain.ts";
import { acceptPayload, isIgnored } from "../../../shared/core/pipeline/event.ts";
import { readDeviceHooks } from "../../../shared/platform/tenancy/device-hooks.ts";
import { readDocument } from "../../../shared/protocol/body.ts";
import type { ExplainQuery, Explanation } from "../../../shared/protocol/explanation.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { ifStillAuthorized } from "../access.ts";
import type { Call } from "../call.ts";
import { withHealth } from "../hooks/health.ts";

/** Plans the event in the request's body as the family Workers would. */
export async function explainEvent(
  call: Call,
  { dialect, event }: Record<"dialect" | "event", string>,
  { device = call.key.device, projectRoot, home }: ExplainQuery,
  request: Request,
): Promise<Explanation> {
  const { env, tenant } = call;
  const source = agentEvent(dialect, event);
  const deviceHooks = await readDeviceHooks(env, tenant.id, device);
  const sent = await ifStillAuthorized(request, env, readDocument(request, "The event"));
  const stated: Record<string, string | undefined> = { [HEADER.projectRoot]: projectRoot, [HEADER.home]: home };
  const headers = { get: (name: string) => stated[name] ?? null };
  const accepted = acceptPayload(sent, source, Date.now(), { headers, hooks: tenant.activeHooks(deviceHooks) });
  const { payload, translation } = accepted;

  const plan = tenant.planFor(accepted.source.row, deviceHooks);
  const facts = translation ? AGENTS[source.agent].factsIn(headers, sent) : { projectRoot, home };
  const explanation = isIgnored(sent, source)
    ? { dialect: plan.row.dialect, event: plan.row.name, hooks: [], notes: ["No hook is shown such an event."] }
    : explain(plan, translation?.parts ?? [{ payload, alternatives: [] }], facts);
  if (device && deviceHooks.length === 0) explanation.notes.push(`The device "${device}" has registered no hooks.`);
  const hooks = await withHealth(call, explanation.hooks);
  return { ...explanation, hooks, configVersion: tenant.snapshot.version };
}
