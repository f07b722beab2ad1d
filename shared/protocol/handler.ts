import * as z from "zod";
import { CodeHandlerSchema } from "./code.ts";
import { RuleHandlerSchema } from "./rule.ts";

export const HANDLER_TYPES = ["command", "http", "mcp_tool", "prompt", "agent", "rule", "code", "callback"] as const;
export const HandlerTypeSchema = z.enum(HANDLER_TYPES);
export type HandlerType = z.infer<typeof HandlerTypeSchema>;

const Text = z.string().min(1);

export const HttpUrlSchema = z
  .url({ protocol: /^https?$/, error: "Expected a URL that starts with https:// or http://", abort: true })
  .refine((url) => !new URL(url).username && !new URL(url).password, "Move the URL's credentials into a header");

export const HeadersSchema = z.record(
  z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/),
  z.string().refine((value) => !value.includes("\0"), "A header value cannot hold a NUL"),
  { error: (issue) => (issue.code === "invalid_key" ? "Not a valid header name" : undefined) },
);

/** `device` or no value lets a device run the hook for a remote session; anything else means `skip`. */
const Cloud = z.string().optional();

export const OptionKeySchema = z.string().regex(/^[A-Za-z_]\w{0,99}$/, "Use letters, digits and _ in an option's name");
export const OptionValueSchema = z
  .string()
  .max(4096)
  .refine((value) => !value.includes("\0"), "A value cannot hold a NUL");

const PluginOptionsSchema = z.record(
  OptionKeySchema,
  z
    .strictObject({
      value: OptionValueSchema.optional(),
      required: z.boolean().optional(),
      sensitive: z.boolean().optional(),
    })
    .refine(
      ({ value, sensitive }) => !sensitive || value === undefined,
      "Give a sensitive value on each device, at approval",
    ),
);
export type PluginOptions = z.infer<typeof PluginOptionsSchema>;

export const CommandHandlerSchema = z.strictObject({
  type: z.literal("command"),
  command: Text,
  args: z.array(z.string()).optional(),
  shell: z.enum(["bash", "powershell"]).optional(),
  async: z.boolean().optional(),
  asyncRewake: z.boolean().optional(),
  rewakeMessage: z.string().optional(),
  rewakeSummary: z.string().optional(),
  warm: z.boolean().optional(),
  options: PluginOptionsSchema.optional().describe("A plugin's options, for `${user_config.KEY}` in `args`."),
  cloud: Cloud,
});

export const HttpHandlerSchema = z.strictObject({
  type: z.literal("http"),
  url: HttpUrlSchema,
  headers: HeadersSchema.optional(),
  allowedEnvVars: z.array(z.string()).optional(),
  secret: Text.optional().describe("Signs each request. Write-only."),
  cloud: Cloud,
});

export const McpToolHandlerSchema = z.strictObject({
  type: z.literal("mcp_tool"),
  server: Text,
  command: Text.optional().describe(
    "Starts the server on the device, over stdio. It needs approval, as a command does.",
  ),
  args: z.array(z.string()).optional().describe("For `command`. No shell reads them."),
  tool: Text,
  input: z.record(z.string(), z.unknown()).optional(),
});

export const PromptHandlerSchema = z.strictObject({
  type: z.literal("prompt"),
  prompt: Text,
  model: Text.optional(),
  continueOnBlock: z.boolean().optional(),
});

export const AgentHandlerSchema = z.strictObject({ type: z.literal("agent"), prompt: Text, model: Text.optional() });

/** A function that a device registered through the SDK. It is never written in a file or sent to the API. */
export const CallbackHandlerSchema = z.strictObject({ type: z.literal("callback") });

export const ConfigurableHandlerSchemas = [
  CommandHandlerSchema,
  HttpHandlerSchema,
  McpToolHandlerSchema,
  PromptHandlerSchema,
  AgentHandlerSchema,
  RuleHandlerSchema,
  CodeHandlerSchema,
] as const;

export const HandlerSchema = z.discriminatedUnion("type", [...ConfigurableHandlerSchemas, CallbackHandlerSchema], {
  error: (issue) => (issue.code === "invalid_union" ? unknownTypeMessage(issue.input) : undefined),
});
export type Handler = z.infer<typeof HandlerSchema>;
export type HandlerOf<T extends HandlerType> = Handler & { type: T };

export function unknownTypeMessage(handler: unknown): string {
  const { type } = handler as { type?: unknown };
  const fault = type === undefined ? 'A handler needs a "type"' : `Unknown hook type ${JSON.stringify(type)}`;
  return `${fault}. Use command, http, mcp_tool, prompt, agent, rule or code.`;
}

export function isAsync(handler: Handler): boolean {
  return handler.type === "command" && (handler.async === true || handler.asyncRewake === true);
}

/** Whether a handler needs a variable that only a plugin's hooks have. */
export function usesPluginRoot(handler: Handler): boolean {
  const words = "command" in handler ? [handler.command ?? "", ...(handler.args ?? [])] : [];
  return words.some((text) => /CLAUDE_PLUGIN_(ROOT|DATA)\b/.test(text));
}
