import * as z from "zod";
import { FeedFieldsSchema } from "./feed.ts";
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
  name: z.string().min(1).max(200),
  event: z
    .union(
      [z.string().min(1), z.array(z.string().min(1)).min(1).max(100)],
      'Give an event\'s name, a list of them or "*"',
    )
    .describe('The event\'s name. A feed also takes a list of names, or "*" for every event.'),
  handler: HandlerSchema,
  dialect: DialectNameSchema.optional().describe("Follows from the event's name by default."),
  enabled: z.boolean().optional(),
  mode: ModeSchema.optional(),
  matcher: Pattern.optional().describe("Names or a regular expression, tested against the event's matcher target."),
  if: Pattern.optional().describe("One permission rule, such as `Bash(git push *)`."),
  timeoutMs: z.int().positive().max(MAX_HOOK_TIMEOUT_MS).optional(),
  onFailure: OnFailureSchema.optional(),
  stage: z.int().min(-1000).max(1000).optional().describe("Lower stages run first. The default is 0."),
  once: z.boolean().optional().describe("Stop after the first success in each session."),
  statusMessage: z.string().max(500).optional(),
  device: NameSchema.optional().describe("The device that runs the handler, if not the sender's."),
  project: Pattern.min(1).optional().describe("A glob that the session's project root must match."),
  subagent: z.string().min(1).max(200).optional().describe("Run only inside the subagent of this name."),
  retryScheduleMs: z
    .array(
      z
        .int()
        .min(0)
        .max(7 * DAY_MS),
    )
    .max(50)
    .optional(),
  ordered: z.boolean().optional().describe("A failed delivery holds back the later ones of its session."),
  afterVerdict: z.boolean().optional().describe("Deliver the rewritten event, with the verdict."),
  agentId: z.string().min(1).max(200).optional(),
  tools: z.array(z.string().min(1)).max(1000).optional(),
  minSeverity: z.enum(SEVERITIES).optional(),
  ...FeedFieldsSchema.shape,
});
export type HookDefinition = z.infer<typeof HookDefinitionSchema>;

export const OriginSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("api") }),
  z.object({ kind: z.literal("import"), source: z.string(), path: z.string() }),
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
