import { OpenAPIHono } from "@hono/zod-openapi";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { admin, anyone, ifStillAuthorized } from "../access.ts";
import { rawBody, readJson, route } from "../route.ts";
import { hooksSectionSchema } from "./hooks-section.ts";

const NOT_OFFERED = { 405: { description: "Only POST is allowed" } };

export const mcpRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "post",
      path: "/mcp",
      summary: "The Management MCP, over Streamable HTTP",
      request: { body: rawBody("A JSON-RPC message.") },
      responses: { 200: { description: "The JSON-RPC response" }, 202: { description: "A notification was accepted" } },
    }),
    async (c) => {
      const message = JSON.parse(await ifStillAuthorized(c.req.raw, c.env, readJson(c.req.raw)));
      // MCP requires this of every server, against pages that reach for a local one.
      const origin = c.req.header("origin");
      if (origin !== undefined && origin !== new URL(c.req.url).origin) {
        throw new GatewayError("forbidden", "A page of another origin cannot call the Management MCP.");
      }

      // The SDK is large, and most requests to this Worker never need it.
      const { serveMcp } = await import("./server.ts");
      return serveMcp(c.var.call, c.req.raw, message);
    },
  )
  .openapi(
    route(admin, {
      method: "get",
      path: "/mcp",
      summary: "Answers 405, which tells an MCP client that the server opens no stream",
      responses: NOT_OFFERED,
    }),
    (c) => c.body(null, 405, { allow: "POST" }),
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/mcp",
      summary: "Answers 405, which tells an MCP client that the server keeps no session",
      responses: NOT_OFFERED,
    }),
    (c) => c.body(null, 405, { allow: "POST" }),
  )
  .openapi(
    route(anyone, {
      method: "get",
      path: "/api/manage-mcp/schema/hooks",
      hide: true,
      responses: { 200: { description: "The JSON Schema of the hooks section" } },
    }),
    (c) => c.json(hooksSectionSchema()),
  );
