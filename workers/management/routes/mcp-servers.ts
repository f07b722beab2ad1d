import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { isReservedHeader } from "../../../shared/core/handlers/http/headers.ts";
import { addressFault } from "../../../shared/core/network/address.ts";
import { redactHeaders, restoreHeaders } from "../../../shared/platform/tenancy/secrets.ts";
import { upsert, without } from "../../../shared/protocol/config.ts";
import { type Finding, GatewayError, jsonPath } from "../../../shared/protocol/errors.ts";
import {
  MAX_MCP_SERVERS,
  type McpServer,
  McpServerNameSchema,
  type McpServerView,
  McpServerViewSchema,
} from "../../../shared/protocol/model.ts";
import { PageQuerySchema, pageOf, pageSchema } from "../../../shared/protocol/page.ts";
import { REDACTED } from "../../../shared/protocol/redacted.ts";
import { admin } from "../access.ts";
import { editConfig, found } from "../edit.ts";
import { allowedRangesFor } from "../reverse-proxy.ts";
import { json, NO_CONTENT, ok, route } from "../route.ts";

const ParamsSchema = z.object({ name: McpServerNameSchema });
/** A server that was read from the API, or copied from .mcp.json, can be sent as it is. */
const InputSchema = McpServerViewSchema.partial({ name: true }).extend({
  type: z.enum(["http", "streamable-http"], "Only Streamable HTTP servers can be called").optional(),
});

export const mcpServerRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/mcp-servers",
      summary: "List the MCP servers that mcp_tool hooks can call",
      request: { query: PageQuerySchema },
      responses: ok(pageSchema(McpServerViewSchema)),
    }),
    (c) => c.json(pageOf(c.var.call.tenant.config.mcpServers, c.req.valid("query"), show)),
  )
  .openapi(
    route(admin, {
      method: "get",
      path: "/v1/mcp-servers/{name}",
      summary: "Show an MCP server",
      responses: ok(McpServerViewSchema),
    }),
    (c) => c.json(show(found(c.var.call.tenant.config.mcpServers, c.req.param("name"), "MCP server"))),
  )
  .openapi(
    route(admin, {
      method: "put",
      path: "/v1/mcp-servers/{name}",
      summary: "Add or replace an MCP server",
      request: { params: ParamsSchema, body: json(InputSchema) },
      responses: ok(McpServerViewSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const { url, headers, connectTimeoutMs } = c.req.valid("json");
      const { name } = c.req.valid("param");
      const server = { id: name, url, headers, connectTimeoutMs };

      await editConfig(call, `Set the MCP server ${name}`, (config) => {
        const stored = config.mcpServers.find(({ id }) => id === name);
        if (!stored && config.mcpServers.length >= MAX_MCP_SERVERS) {
          throw new GatewayError(
            "limit_exceeded",
            `A tenant can have ${MAX_MCP_SERVERS} MCP servers. Delete one first.`,
          );
        }
        // A mask keeps the stored value, but not for another server: that would be a way to read it.
        const next = { ...server, headers: restoreHeaders(headers, stored?.url === url ? stored.headers : undefined) };
        const faults = faultsOf(next, allowedRangesFor(call));
        if (faults.length > 0) throw GatewayError.invalid(faults);
        return { ...config, mcpServers: upsert(config.mcpServers, next) };
      });
      return c.json(show(server));
    },
  )
  .openapi(
    route(admin, {
      method: "delete",
      path: "/v1/mcp-servers/{name}",
      summary: "Delete an MCP server",
      responses: NO_CONTENT,
    }),
    async (c) => {
      const { call } = c.var;
      const { name } = c.req.param();
      found(call.tenant.config.mcpServers, name, "MCP server");
      await editConfig(call, `Delete the MCP server ${name}`, (config) => ({
        ...config,
        mcpServers: without(config.mcpServers, name),
      }));
      return c.body(null, 204);
    },
  );

function show({ id, ...server }: McpServer & { id: string }): McpServerView {
  return { name: id, ...server, headers: redactHeaders(server.headers) };
}

function faultsOf({ url, headers = {} }: McpServer, allowNetwork: string | undefined): Finding[] {
  const address = addressFault(url, allowNetwork);
  const faults = address ? [{ path: "url", message: address }] : [];

  for (const [name, value] of Object.entries(headers)) {
    const path = jsonPath(["headers", name]);
    if (isReservedHeader(name) || /^mcp-/i.test(name)) {
      faults.push({ path, message: "Hookyard sets this header itself. Remove it" });
    } else if (value === REDACTED) {
      faults.push({ path, message: `"${REDACTED}" stands for a value stored for this URL. Send the value itself` });
    }
  }
  return faults;
}
