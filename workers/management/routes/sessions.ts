import { OpenAPIHono } from "@hono/zod-openapi";
import { factsIn, HOOK_CHANGES } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { planForwarding } from "../../../shared/core/formats/claude-code/forwarding-plan.ts";
import { sessionOf } from "../../../shared/platform/objects/session.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { readDeviceHooks } from "../../../shared/platform/tenancy/device-hooks.ts";
import { ForwardingPlanSchema } from "../../../shared/protocol/claude-code.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { senderOf } from "../../../shared/protocol/session.ts";
import { keyWith } from "../access.ts";
import { ok, route, WEBSOCKET } from "../route.ts";

export const sessionRoutes = new OpenAPIHono()
  .openapi(
    route(keyWith("admin", "ingest"), {
      method: "get",
      path: "/v1/claude-code/forwarders",
      summary: "Describe the forwarders that this key's sessions need",
      responses: ok(ForwardingPlanSchema),
    }),
    async (c) => {
      const { env, tenant, key } = c.var.call;
      return c.json(planForwarding(tenant.activeHooks(await readDeviceHooks(env, tenant.id, key.device))));
    },
  )
  .openapi(
    route(keyWith("admin", "ingest"), {
      method: "get",
      path: HOOK_CHANGES.path,
      summary: "Hold a WebSocket that closes when the hooks change",
      responses: WEBSOCKET,
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      requireWebSocket(c.req.raw);
      const headers = { upgrade: "websocket", authorization: c.req.header("authorization") ?? "" };
      return tenantOf(env, tenant.id).fetch(new Request(c.req.url, { headers }));
    },
  )
  .openapi(
    route(keyWith("admin", "ingest"), {
      method: "get",
      path: "/v1/sessions/{id}/wake",
      summary: "Wait on a WebSocket for a hook to wake one of this key's sessions",
      responses: WEBSOCKET,
    }),
    async (c) => {
      const { env, tenant, key } = c.var.call;
      requireWebSocket(c.req.raw);
      const session = sessionOf(env, { tenantId: tenant.id, sender: senderOf(key), sessionId: c.req.param("id") });
      await session.learn(factsIn(c.req.raw.headers));
      return session.fetch(c.req.raw);
    },
  );

function requireWebSocket({ headers }: Request): void {
  if (headers.get("upgrade")?.toLowerCase() === "websocket") return;
  throw new GatewayError("upgrade_required", "Open this address as a WebSocket.");
}
