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

const Cloud = z
  .string()
  .optional()
  .describe("`device` or no value lets a device run the hook for a remote session. Anything else skips it there.");
const Model = Text.optional().describe(
  "A model's id, or `haiku`, `sonnet`, `opus` or `fable`. The default is the tenant's `defaultModel`.",
);
const Prompt = Text.describe(
  "The condition that must hold. `$ARGUMENTS` becomes the event's JSON, which is otherwise appended.",
);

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
  command: Text.describe("A line for `/bin/sh -c` or, with `args`, a program. The event arrives on standard input."),
  args: z
    .array(z.string())
    .optional()
    .describe(
      "Passed to the program with no shell. `${CLAUDE_PROJECT_DIR}`, `${CLAUDE_PLUGIN_ROOT}` and " +
        "`${CLAUDE_PLUGIN_DATA}` are filled in.",
    ),
  shell: z
    .enum(["bash", "powershell"])
    .optional()
    .describe(
      "Another shell for `command`. No start-up file is read. On Windows the default is Git Bash, else " +
        "PowerShell.",
    ),
  async: z
    .boolean()
    .optional()
    .describe(
      "Run in the background, with no timeout. The output reaches the model with the session's next prompt. A " +
        'command whose first line of output is `{"async":true}` does the same.',
    ),
  asyncRewake: z
    .boolean()
    .optional()
    .describe("Like `async`, but the timeout applies, and exit code 2 wakes a session in a terminal."),
  rewakeMessage: z.string().optional().describe("The line that introduces the output after exit code 2."),
  rewakeSummary: z.string().optional().describe("What the user is shown when the command wakes the session."),
  warm: z
    .boolean()
    .optional()
    .describe(
      "Start the next process before its event comes. Each process still serves one event, but whatever it does " +
        "before it reads standard input happens early, and may happen for an event that never comes.",
    ),
  sandbox: z
    .boolean()
    .optional()
    .describe(
      "Run with no network and no secrets, in a scratch folder, and able to read only its script and " +
        "`${CLAUDE_PLUGIN_ROOT}`. It needs bubblewrap or macOS, and fails without.",
    ),
  options: PluginOptionsSchema.optional().describe(
    "A plugin's options. A command gets each as `${user_config.KEY}` in `args`, and as the variable " +
      "`CLAUDE_PLUGIN_OPTION_KEY`.",
  ),
  cloud: Cloud,
});

export const HttpHandlerSchema = z.strictObject({
  type: z.literal("http"),
  url: HttpUrlSchema.describe("Where the event is posted. Redirects are not followed."),
  headers: HeadersSchema.optional().describe(
    "`$NAME` and `${NAME}` read the tenant's secrets. A credential is shown as `[redacted]`, and sending that " +
      "back keeps it.",
  ),
  allowedEnvVars: z
    .array(z.string())
    .optional()
    .describe("The names that `headers` may read. Any other becomes empty text."),
  secret: Text.optional().describe(
    "Signs each request with the Standard Webhooks headers. After a change the old secret signs too, for 24 " +
      "hours. It cannot be read back.",
  ),
  cloud: Cloud,
});

export const McpToolHandlerSchema = z.strictObject({
  type: z.literal("mcp_tool"),
  server: Text.describe("The name of one of the tenant's MCP servers. With `command` it is only a label."),
  command: Text.optional().describe(
    "Starts the server on the device, over stdio. It needs approval, as a command does.",
  ),
  args: z.array(z.string()).optional().describe("The arguments of `command`. No shell reads them."),
  tool: Text.describe("The tool to call."),
  input: z
    .record(z.string(), z.unknown())
    .optional()
    .describe(
      "The tool's input, in whose strings `${a.b}` and `${list.0}` are filled from the event. An object becomes " +
        "its JSON, and a missing value becomes empty.",
    ),
});

export const PromptHandlerSchema = z.strictObject({
  type: z.literal("prompt"),
  prompt: Prompt,
  model: Model,
  continueOnBlock: z
    .boolean()
    .optional()
    .describe("On PreToolUse, PostToolUse and TeammateIdle, give the agent the reason and let its turn go on."),
});

export const AgentHandlerSchema = z.strictObject({ type: z.literal("agent"), prompt: Prompt, model: Model });

/** A function that a device registered through the SDK. It is never written in a file or sent to the API. */
const CallbackHandlerSchema = z.strictObject({ type: z.literal("callback") });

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
