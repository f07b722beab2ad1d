import * as z from "zod";
import { CodingAgentSchema } from "./agent.ts";
import { FeedFieldsSchema } from "./feed-fields.ts";
import { HandlerSchema } from "./handler.ts";
import { MAX_HOOK_TIMEOUT_MS } from "./limits.ts";

export const DialectNameSchema = z.enum(["claude-code", "agentheya"]);
export type DialectName = z.infer<typeof DialectNameSchema>;

export const ModeSchema = z.enum(["blocking", "non-blocking", "shadow"]);
export type Mode = z.infer<typeof ModeSchema>;

export const OnFailureSchema = z.enum(["continue", "block"]);
export type OnFailure = z.infer<typeof OnFailureSchema>;

export const SEVERITIES = ["info", "warning", "critical"] as const;

/** Names that appear in URLs, headers and object names: devices, sources and the like. */
export const NameSchema = z
  .string()
  .regex(/^\w[\w.:@-]{0,127}$/, "Use up to 128 letters, digits and . : @ _ -, starting with a letter or digit");

const Pattern = z.string().max(2000);
const DAY_MS = 86_400_000;

/** A hook as its author wrote it. */
export const HookDefinitionSchema = z.strictObject({
  name: z.string().min(1).max(200).describe("The hook's name in lists, traces and messages."),
  event: z
    .union(
      [z.string().min(1), z.array(z.string().min(1)).min(1).max(100)],
      'Give an event\'s name, a list of them or "*"',
    )
    .describe('The event\'s name. A feed also takes a list of names, or "*" for every event.'),
  handler: HandlerSchema.describe("What runs. Its `type` decides which other fields it has."),
  dialect: DialectNameSchema.optional().describe(
    "The format of the hook's events and replies. By default it follows from the event's name.",
  ),
  enabled: z.boolean().optional().describe("`false` switches the hook off."),
  mode: ModeSchema.optional().describe(
    "The agent waits for a `blocking` hook. A `non-blocking` one is delivered from a queue. A `shadow` one " +
      "runs after the answer, and the trace shows what it would have said. The default depends on the event.",
  ),
  matcher: Pattern.optional().describe(
    "Names or a regular expression, tested against one field of the event, usually the tool's name.",
  ),
  if: Pattern.optional().describe("One permission rule that a tool call must match, such as `Bash(git push *)`."),
  timeoutMs: z
    .int()
    .positive()
    .max(MAX_HOOK_TIMEOUT_MS)
    .optional()
    .describe(
      "By default as long as the agent waits for the event, but 30 s for a `prompt` hook and 60 s for an " +
        "`agent` hook. On conversation events it is from 500 to 60,000, and 5,000 by default.",
    ),
  onFailure: OnFailureSchema.optional().describe(
    "What follows if the hook gives no usable answer. The default is `block` for rules, code and conversation " +
      "events, and otherwise `continue`.",
  ),
  stage: z
    .int()
    .min(-1000)
    .max(1000)
    .optional()
    .describe("Lower stages run first, and later ones see their rewrites. The default is 0."),
  once: z.boolean().optional().describe("Stop after the first success in each session. A block is not a success."),
  statusMessage: z.string().max(500).optional().describe("Shown in traces. It cannot reach the agent's spinner."),
  device: NameSchema.optional().describe("The device that runs the handler, if not the sender's."),
  project: Pattern.min(1)
    .optional()
    .describe(
      "A glob that the session's whole project root must match, such as `~/code/**`. A bare name matches in any " +
        "folder. While the root is unknown, the hook runs.",
    ),
  agents: z
    .array(CodingAgentSchema)
    .min(1)
    .max(CodingAgentSchema.options.length)
    .optional()
    .describe("The coding agents whose events it runs on. By default, all of them."),
  subagent: z.string().min(1).max(200).optional().describe("Run only inside the subagent of this name."),
  retryScheduleMs: z
    .array(
      z
        .int()
        .min(0)
        .max(7 * DAY_MS),
    )
    .max(50)
    .optional()
    .describe("The wait before each retry of a delivery. The default is nine retries over three days."),
  ordered: z.boolean().optional().describe("A failed delivery holds back the later ones of its session."),
  afterVerdict: z.boolean().optional().describe("Deliver the rewritten event, with the verdict."),
  agentId: z
    .string()
    .min(1)
    .max(200)
    .optional()
    .describe("On conversation events, run only for the agent with this `agent_id`."),
  tools: z
    .array(z.string().min(1))
    .max(1000)
    .optional()
    .describe("On a conversation's tool events, run only for the tools with these names."),
  minSeverity: z.enum(SEVERITIES).optional().describe("On `on_alert`, run only for alerts at least this severe."),
  ...FeedFieldsSchema.shape,
});
export type HookDefinition = z.infer<typeof HookDefinitionSchema>;

export const OriginSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("api") }),
  z.object({
    kind: z.literal("import"),
    source: z.string(),
    path: z.string(),
    folder: z
      .literal(true)
      .optional()
      .describe("The source is a policy folder, which `hookyard apply` replaces whole."),
    publication: z
      .string()
      .optional()
      .describe("For a folder's hook that machines run: the digest of what was signed."),
  }),
  z.object({
    kind: z.literal("pack"),
    pack: z.string(),
    rule: z.string(),
    shipped: z.array(z.string()).describe("Digests of what the pack set, by which an update tells your changes."),
  }),
  z.object({ kind: z.literal("device"), device: z.string(), file: z.string().optional() }),
]);
export type Origin = z.infer<typeof OriginSchema>;

/** Defaults are not stored, so that they follow when a hook's event or handler changes. */
export const StoredHookSchema = HookDefinitionSchema.extend({
  id: z.string(),
  origin: OriginSchema,
  /** The signing secret before the current one, which signs beside it until receivers have had time to change. */
  previousSecret: z.object({ secret: z.string(), expiresAtMs: z.number() }).optional(),
});
export type StoredHook = z.infer<typeof StoredHookSchema>;

/** A hook on one of its events, with its defaults filled in: what the engine runs. */
export const HookSchema = StoredHookSchema.required({
  dialect: true,
  enabled: true,
  mode: true,
  timeoutMs: true,
  onFailure: true,
}).extend({ event: z.string() });
export type Hook = z.infer<typeof HookSchema>;

/** One version of a policy folder. */
export interface PublicationRef {
  name: string;
  digest: string;
}

/** The publication that lets a hook run on machines, if it has one. */
export function publicationOf({ origin }: Pick<StoredHook, "origin">): PublicationRef | undefined {
  return origin.kind === "import" && origin.publication
    ? { name: origin.source, digest: origin.publication }
    : undefined;
}
