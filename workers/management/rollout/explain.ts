import { explain } from "../../../shared/core/engine/explain.ts";
import { findEvent, unknownEventMessage } from "../../../shared/core/formats/events.ts";
import { hookHealth } from "../../../shared/core/handlers/needs.ts";
import { readDeviceHooks } from "../../../shared/platform/tenancy/device-hooks.ts";
import { readDocument } from "../../../shared/protocol/body.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import type { ExplainQuery, Explanation } from "../../../shared/protocol/explanation.ts";
import type { Call } from "../call.ts";

/** Plans the event in the request's body as the family Workers would. */
export async function explainEvent(
  { env, tenant, key }: Call,
  { dialect, event }: Record<"dialect" | "event", string>,
  { device = key.device, ...facts }: ExplainQuery,
  request: Request,
): Promise<Explanation> {
  const row = findEvent(event, dialect);
  if (!row) throw new GatewayError("unknown_event", unknownEventMessage(event, dialect));

  const deviceHooks = await readDeviceHooks(env, tenant.id, device);
  const plan = tenant.planFor(row, deviceHooks);
  const payload = plan.dialect.accept(await readDocument(request, "The event"), row, Date.now());

  const explanation = explain(plan, payload, facts);
  if (device && deviceHooks.length === 0) explanation.notes.push(`The device "${device}" has registered no hooks.`);
  const health = new Map(tenant.config.hooks.map((hook) => [hook.id, hookHealth(hook, tenant.config)]));
  const hooks = explanation.hooks.map((hook) => ({ ...hook, health: health.get(hook.hookId) }));
  return { ...explanation, hooks, configVersion: tenant.snapshot.version };
}
