import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { LINK_IDENTITY_HEADER, type LinkIdentity, tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { readDeadline, readDevice } from "../../../shared/platform/tenancy/cache.ts";
import { loadDeviceHooks } from "../../../shared/platform/tenancy/device-hooks.ts";
import { devicePolicyOf } from "../../../shared/platform/tenancy/device-policy.ts";
import { policyTag } from "../../../shared/protocol/device-link.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { LINK_PATH } from "../../../shared/protocol/link-paths.ts";
import { bothKeys } from "../access.ts";
import { NO_CONTENT, route, WEBSOCKET } from "../route.ts";

/** How a judging device gets its policy. What it sends goes to the family Workers. */
export const linkRoutes = new OpenAPIHono()
  .openapi(
    route(bothKeys, {
      method: "get",
      path: LINK_PATH.policy,
      summary: "Get the policy of a device that judges. It takes its device key too",
      request: { query: z.object({ held: z.string().optional().describe("The policy that the device has.") }) },
      responses: { 200: { description: "The policy, as the device protocol describes it" }, ...NO_CONTENT },
    }),
    async (c) => {
      const { env } = c;
      const { tenant, name } = c.var.device;
      const entry = await readDevice(env, tenant.id, name);
      const tag = policyTag({ ...tenant.snapshot, tenantId: tenant.id, device: name, ownerRevision: entry?.revision });
      if (c.req.valid("query").held === tag) return c.body(null, 204);

      const hooks = await loadDeviceHooks(tenant.id, entry, { env, deadlineAtMs: readDeadline() });
      return Response.json(devicePolicyOf(env, tenant.snapshot, name, { revision: entry?.revision, hooks }), {
        headers: { "cache-control": "no-store" },
      });
    },
  )
  .openapi(
    route(bothKeys, {
      method: "get",
      path: LINK_PATH.socket,
      summary: "Open the WebSocket on which a device that judges hears of changes",
      responses: WEBSOCKET,
    }),
    async (c) => {
      if (c.req.header("upgrade")?.toLowerCase() !== "websocket") {
        throw new GatewayError("upgrade_required", "Open this address as a WebSocket.");
      }
      const { tenant, name, key, deviceKey } = c.var.device;
      const identity: LinkIdentity = { device: name, keyIds: [key.id, deviceKey.id] };
      const headers = { upgrade: "websocket", [LINK_IDENTITY_HEADER]: JSON.stringify(identity) };
      return tenantOf(c.env, tenant.id).fetch(new Request(c.req.url, { headers }));
    },
  );
