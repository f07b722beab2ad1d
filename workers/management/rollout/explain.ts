import { agentEvent } from "../../../shared/core/agents/index.ts";
import { explain } from "../../../shared/core/engine/explain.ts";
import { acceptPayload } from "../../../shared/core/pipeline/event.ts";
import { readDeviceHooks } from "../../../shared/platform/tenancy/device-hooks.ts";
import { readDocument } from "../../../shared/protocol/body.ts";
import type { ExplainQuery, Explanation } from "../../../shared/protocol/explanation.ts";
import { ifStillAuthorized } from "../access.ts";
import type { Call } from "../call.ts";
import { withHealth } from "../hooks/health.ts";

/** Plans the event in the request's body as the family Workers would. */
export async function explainEvent(
  call: Call,
  { dialect, event }: Record<"dialect" | "event", string>,
  { device = call.key.device, ...facts }: ExplainQuery,
  request: Request,
): Promise<Explanation> {
  const { env, tenant } = call;
  const source = agentEvent(dialect, event);
  const deviceHooks = await readDeviceHooks(env, tenant.id, device);
  const plan = tenant.planFor(source.row, deviceHooks);
  const sent = await ifStillAuthorized(request, env, readDocument(request, "The event"));
  const { payload } = acceptPayload(sent, source, Date.now());

  const explanation = explain(plan, payload, facts);
  if (device && deviceHooks.length === 0) explanation.notes.push(`The device "${device}" has registered no hooks.`);
  const hooks = await withHealth(call, explanation.hooks);
  return { ...explanation, hooks, configVersion: tenant.snapshot.version };
}
