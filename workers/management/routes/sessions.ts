import { factsIn, HOOK_CHANGES } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { planForwarding } from "../../../shared/core/formats/claude-code/forwarding-plan.ts";
import { sessionOf } from "../../../shared/platform/objects/session.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { activeHooks } from "../../../shared/platform/tenancy/active-hooks.ts";
import { deviceHooksOf } from "../../../shared/platform/tenancy/device-hooks.ts";
import { ForwardingPlanSchema } from "../../../shared/protocol/claude-code.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { senderOf } from "../../../shared/protocol/session.ts";
import { type Endpoint, endpoint } from "../endpoint.ts";

export const sessionEndpoints: Endpoint[] = [
  endpoint({
    method: "GET",
    path: "/v1/claude-code/forwarders",
    summary: "Describe the forwarders that this key's sessions need",
    scopes: ["admin", "ingest"],
    response: ForwardingPlanSchema,
    handle: async ({ env, tenant, key }) =>
      planForwarding(activeHooks(tenant, await deviceHooksOf(env, tenant, key.device))),
  }),

  endpoint({
    method: "GET",
    path: HOOK_CHANGES.path,
    summary: "Hold a WebSocket that closes when the hooks change",
    scopes: ["admin", "ingest"],
    async handle({ env, tenant }, { request }) {
      requireWebSocket(request);
      return tenantOf(env, tenant.id).fetch(request);
    },
  }),

  endpoint({
    method: "GET",
    path: "/v1/sessions/{id}/wake",
    summary: "Wait on a WebSocket for a hook to wake one of this key's sessions",
    scopes: ["admin", "ingest"],
    async handle({ env, tenant, key }, { params, request }) {
      requireWebSocket(request);
      const session = sessionOf(env, { tenantId: tenant.id, sender: senderOf(key), sessionId: params.id });
      await session.learn(factsIn(request.headers));
      return session.fetch(request);
    },
  }),
];

function requireWebSocket({ headers }: Request): void {
  if (headers.get("upgrade")?.toLowerCase() === "websocket") return;
  throw new GatewayError("upgrade_required", "Open this address as a WebSocket.");
}
