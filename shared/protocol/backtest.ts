import * as z from "zod";
import { MAX_HOOKS } from "./limits.ts";
import { FailureCauseSchema } from "./outcome.ts";
import { TraceSummarySchema } from "./trace.ts";

/** A hook that need not be saved. */
const DraftSchema = z
  .record(z.string(), z.unknown())
  .describe("A hook as POST /v1/hooks takes it, or the `id` of a saved one with a merge patch of it.");

const SINCE = "Expected a time such as 2026-04-01T09:30:00Z, or an age such as 7d";

/** `POST /v1/hooks/{id}/backtest`. */
export const BacktestQuerySchema = z.strictObject({
  since: z
    .union([z.iso.datetime({ offset: true }), z.string().regex(/^\d{1,9}[smhd]$/, SINCE)], SINCE)
    .optional()
    .describe("A time, or an age such as `7d`. All stored events by default."),
  paged: z.boolean().optional().describe("Answer after one page of traces, with a `nextCursor` if there is more."),
  cursor: z
    .string()
    .regex(/^\d{1,15}\.\d{1,16}\.\d{1,4}$/, "Use the `nextCursor` of the page before")
    .optional(),
});
export type BacktestQuery = z.infer<typeof BacktestQuerySchema>;

/** `POST /v1/backtest`. */
export const BacktestRequestSchema = BacktestQuerySchema.extend({ hooks: z.array(DraftSchema).min(1).max(MAX_HOOKS) });
export type BacktestRequest = z.infer<typeof BacktestRequestSchema>;

/** `POST /v1/try`. */
export const TrialRequestSchema = z.strictObject({
  hook: DraftSchema,
  payload: z.string().optional().describe("The event's JSON, as text."),
  trace: z.string().optional().describe("In place of `payload`: the id of a trace, whose event is used as it was."),
  projectRoot: z.string().min(1).max(4096).optional(),
  home: z.string().min(1).max(4096).optional(),
});
export type TrialRequest = z.infer<typeof TrialRequestSchema>;

/** What one hook would make of one event. */
export const TrialSchema = z.object({
  outcome: z
    .enum(["block", "ask", "redact", "rewrite", "allow", "none", "skipped", "unreadable"])
    .describe("A failure has the outcome that the hook's `onFailure` gives it."),
  cause: FailureCauseSchema.optional().describe("Set if the hook failed."),
  message: z.string().optional().describe("The hook's reason, or why it failed, was skipped or could not be tried."),
  notes: z.array(z.string()).optional(),
  rewrittenPayload: z.string().optional(),
});
export type Trial = z.infer<typeof TrialSchema>;

const BacktestExampleSchema = z.object({
  traceId: z.string(),
  ...TraceSummarySchema.pick({ at: true, sessionId: true, target: true, excerpt: true }).shape,
  ...TrialSchema.pick({ outcome: true, cause: true, message: true }).shape,
});
export type BacktestExample = z.infer<typeof BacktestExampleSchema>;

const BacktestSchema = z.object({
  events: z.int().describe("The stored events of the hook's kind, whether or not it selects them."),
  wouldBlock: z.int(),
  wouldAsk: z.int(),
  wouldRedact: z.int().describe("Events whose output it would have changed."),
  wouldRewrite: z.int().describe("Events whose input it would have changed."),
  failures: z.int().describe("Those that would have blocked are in `wouldBlock` too."),
  unreadable: z.int().describe("Events that were cut, have no payload, or were masked where the hook looks."),
  examples: z.array(BacktestExampleSchema).describe("The newest few of each outcome, and of the failures."),
  letThrough: z
    .object({ events: z.int(), examples: z.array(BacktestExampleSchema) })
    .optional()
    .describe("For a change to a saved hook: what the saved one blocks or asks about, and the changed one would not."),
});
export type Backtest = z.infer<typeof BacktestSchema>;

const ProgressSchema = z.object({
  nextCursor: z.string().optional().describe("The counts are of a part. Send this as `cursor`, and add the next."),
  progress: z.number().describe("The share of the period that has been read, from 0 to 1."),
});

export const SavedBacktestSchema = BacktestSchema.extend(ProgressSchema.shape);

export const BacktestPageSchema = ProgressSchema.extend({
  data: z.array(BacktestSchema).describe("One for each hook, in the order given."),
});
export type BacktestPage = z.infer<typeof BacktestPageSchema>;
