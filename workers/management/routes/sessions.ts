import { OpenAPIHono } from "@hono/zod-openapi";
import { planForwarding } from "../../../shared/core/formats/claude-code/forwarding-plan.ts";
import { readDeviceHooks } from "../../../shared/platform/tenancy/device-hooks.ts";
import { ForwardingPlanSchema, ForwardingQuerySchema } from "../../../shared/protocol/claude-code.ts";
import { keyWith } from "../access.ts";
import { ok, route } from "../route.ts";

export const sessionRoutes = new OpenAPIHono().openapi(
  route(keyWith("admin", "ingest"), {
    method: "get",
    path: "/v1/claude-code/forwarders",
    summary: "Describe the forwarders that this key's sessions need",
    request: { query: ForwardingQuerySchema },
    responses: ok(ForwardingPlanSchema),
  }),
  async (c) => {
    const { env, tenant, key } = c.var.call;
    const hooks = tenant.activeHooks(await readDeviceHooks(env, tenant.id, key.device));
    return c.json(planForwarding(hooks, c.req.valid("query").agent));
  },
);
