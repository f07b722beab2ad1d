import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { deviceObject } from "../../../shared/platform/objects/device.ts";
import { directoryOf } from "../../../shared/platform/objects/directory.ts";
import { partsOfName } from "../../../shared/platform/objects/env.ts";
import { inboxOf } from "../../../shared/platform/objects/inbox.ts";
import { logOf } from "../../../shared/platform/objects/log.ts";
import { outboxesOf } from "../../../shared/platform/objects/outbox.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { admin, operator } from "../access.ts";
import { NO_CONTENT, route } from "../route.ts";

/** After this many rounds we answer 202, and the directory's alarm erases the rest. */
const AWAITED_ROUNDS = 40;

export const erasureRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/sessions/{sessionId}",
      summary: "Erase a session's traces, deliveries, stored messages and state",
      request: {
        query: z.object({ sender: z.string().optional().describe("Without it, every sender's session of this id.") }),
      },
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { env, tenant } = c.var.call;
      const { sessionId } = c.req.param();
      const { sender } = c.req.valid("query");
      const session = { sessionId, sender };
      const names = await directoryOf(env, tenant.id).sessionsCalled(sessionId);
      const states = names.filter((name) => sender === undefined || partsOfName(name)[1] === sender);
      const devices = tenant.config.devices.map(({ id }) => deviceObject(env, tenant.id, id));
      const stores = [logOf(env, tenant.id), inboxOf(env, tenant.id), ...outboxesOf(env, tenant.id), ...devices];

      await Promise.all([
        ...stores.map((store) => store.eraseSession(session)),
        ...states.map((name) => env.SESSION.getByName(name).erase()),
      ]);
      return c.body(null, 204);
    },
  )
  .openapi(
    route(operator, {
      method: "delete",
      path: "/v1/tenants/{id}",
      summary: "Erase a tenant and everything stored for it",
      responses: { ...NO_CONTENT, 202: { description: "Erasure goes on in the background" } },
    }),
    async (c) => {
      const { env } = c.var.call;
      const { id } = c.req.param();
      if ((await tenantOf(env, id).revision()) === undefined)
        throw new GatewayError("not_found", "There is no such tenant.");

      for (let round = 0; round < AWAITED_ROUNDS; round++) {
        if ((await directoryOf(env, id).eraseTenant()) === "done") return c.body(null, 204);
      }
      return c.body(null, 202);
    },
  );
