import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { admin, operator } from "../access.ts";
import { eraseSession, eraseTenant } from "../erasure.ts";
import { NO_CONTENT, route } from "../route.ts";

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
      await eraseSession(env, tenant.id, { sessionId, sender });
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
      return (await eraseTenant(c.var.call.env, c.req.param("id"))) ? c.body(null, 204) : c.body(null, 202);
    },
  );
