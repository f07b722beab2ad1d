import * as z from "zod";
import { HeadersSchema, HttpUrlSchema } from "./handler.ts";

/** @limit Tenants: MCP servers */
export const MAX_MCP_SERVERS = 100;
export const MCP_CONNECT_TIMEOUT_MS = 30_000;

export const ModelSettingsSchema = z.strictObject({
  baseUrl: HttpUrlSchema.optional().describe("A server that speaks the Messages API. The default is Anthropic's."),
  apiKey: z
    .string()
    .trim()
    .regex(/^[!-~]{1,8000}$/, "Expected an API key: printable ASCII, without spaces")
    .describe("It cannot be read back. `[redacted]` keeps the stored key, as long as `baseUrl` stays the same."),
  defaultModel: z.string().min(1).max(200).optional().describe("For hooks that name no model. The default is haiku."),
});
export type ModelSettings = z.infer<typeof ModelSettingsSchema>;

/** Empty where no model is set up. The key is masked. */
export const ModelViewSchema = ModelSettingsSchema.partial();
export type ModelView = z.infer<typeof ModelViewSchema>;

/** Plugins name their servers `plugin:PLUGIN:SERVER`, and some names hold spaces. */
export const McpServerNameSchema = z
  .string()
  .regex(
    /^\w[\w .:@-]{0,199}$/,
    "Use up to 200 letters, digits, spaces and . : @ _ -, starting with a letter or digit",
  );

export const McpServerSchema = z.strictObject({
  url: HttpUrlSchema.describe("The server's Streamable HTTP endpoint."),
  headers: HeadersSchema.optional().describe("`$NAME` reads the tenant's secret of that name."),
  connectTimeoutMs: z
    .int()
    .positive()
    .max(MCP_CONNECT_TIMEOUT_MS)
    .optional()
    .describe("How long a handshake may take. The default is the most."),
});
export type McpServer = z.infer<typeof McpServerSchema>;

/** Headers that hold a credential are masked. */
export const McpServerViewSchema = McpServerSchema.extend({ name: McpServerNameSchema });
export type McpServerView = z.infer<typeof McpServerViewSchema>;
