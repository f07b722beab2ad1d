import * as z from "zod";
import { HookDefinitionSchema } from "./hook.ts";
import { PageQuerySchema } from "./page.ts";

const MAX_INTERPRETERS = 100;
/** A hint is no verdict, so its pattern need not pay for reading a whole attachment. */
export const INTERPRETED_CHARS = 64_000;
/** A stored message is one SQLite row, and Cloudflare allows 2 MB. */
export const MAX_STORED_MESSAGE_BYTES = 1_000_000;
export const MAX_INBOX_BYTES = 1_000_000_000;

const PreprocessorSchema = HookDefinitionSchema.pick({
  handler: true,
  enabled: true,
  timeoutMs: true,
  device: true,
  agentId: true,
});
export type Preprocessor = z.infer<typeof PreprocessorSchema>;

const InterpreterSchema = z
  .strictObject({
    name: z.string().min(1).max(200),
    field: z.string().min(1).max(500).optional().describe("A path such as `data.id` that a JSON body must hold."),
    pattern: z.string().min(1).max(2000).optional().describe("A regular expression that the body must match."),
    hint: z.string().min(1).max(2000).describe("Put before the body, to tell the agent what the message is."),
  })
  .refine(
    ({ field, pattern }) => (field === undefined) !== (pattern === undefined),
    'Give either "field" or "pattern"',
  );
export type Interpreter = z.infer<typeof InterpreterSchema>;

/** What happens to an inbound message before its hooks run. */
export const InboundSettingsSchema = z.strictObject({
  preprocessor: PreprocessorSchema.optional(),
  interpreters: z.array(InterpreterSchema).max(MAX_INTERPRETERS).optional(),
});
export type InboundSettings = z.infer<typeof InboundSettingsSchema>;

/** A script writes `null` for what it has no value for. */
const Reason = z
  .string()
  .nullish()
  .transform((reason) => reason ?? undefined);

/** What a pre-processor answers. Its `reason` goes to the trace. */
export const PreprocessorReplySchema = z.discriminatedUnion("verdict", [
  z.object({ verdict: z.enum(["pass_to_agent", "drop", "store"]), reason: Reason }),
  z.object({ verdict: z.literal("respond"), response: z.string().min(1), reason: Reason }),
  z.object({
    verdict: z.literal("run_tool"),
    tool: z.string().min(1),
    args: z.record(z.string(), z.unknown()).nullish(),
    reason: Reason,
  }),
]);

export const StoredMessageSummarySchema = z.object({
  id: z.string(),
  at: z.iso.datetime(),
  sender: z.string(),
  sessionId: z.string(),
  traceId: z.string(),
  source: z.string().optional().describe("The channel, such as `email`."),
  excerpt: z.string().optional(),
  reason: z.string().optional(),
  payloadBytes: z.int(),
});
export type StoredMessageSummary = z.infer<typeof StoredMessageSummarySchema>;

export const StoredMessageSchema = StoredMessageSummarySchema.extend({
  payload: z.string().describe("The event's text, kept as text so that numbers and key order survive."),
});
export type StoredMessage = z.infer<typeof StoredMessageSchema>;

export const StoredMessageQuerySchema = PageQuerySchema.extend({
  source: z.string().optional(),
  text: z
    .string()
    .min(1)
    .max(1000)
    .optional()
    .describe(
      "Looked for in the message, in any letter case. A long search may return a short page with a `nextCursor`.",
    ),
});
export type StoredMessageQuery = z.infer<typeof StoredMessageQuerySchema>;
