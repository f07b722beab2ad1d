import * as z from "zod";

/** From weakest to strongest. */
export const DECISIONS = ["allow", "ask", "defer", "block"] as const;
export const DecisionSchema = z.enum(DECISIONS);
export type Decision = z.infer<typeof DecisionSchema>;

export const FailureCauseSchema = z.enum([
  "timeout",
  "deadline",
  "caller_left",
  "unreachable",
  "http_status",
  "url_refused",
  "bad_reply",
  "reply_too_large",
  "exit_code",
  "not_started",
  "device_offline",
  "not_trusted",
  "not_configured",
  "callback_error",
  "code_error",
  "out_of_fuel",
  "out_of_memory",
  "model_error",
  "tool_error",
  "expired",
  "not_stored",
  "internal",
]);
export type FailureCause = z.infer<typeof FailureCauseSchema>;

export const SkipReasonSchema = z.enum([
  "disabled",
  "all_disabled",
  "matcher",
  "if",
  "rule",
  "project",
  "agent",
  "severity",
  "verdict",
  "once",
  "blocked_earlier",
  "duplicate",
  "not_applicable",
  "not_judged",
]);
export type SkipReason = z.infer<typeof SkipReasonSchema>;

/** The hook gave no usable answer. That is neither a denial nor a pass: its `onFailure` decides. */
export const FailureSchema = z.object({
  kind: z.literal("failed"),
  cause: FailureCauseSchema,
  message: z.string(),
  /** For the agent's user, where only they can mend the cause. */
  notice: z.string().optional(),
});
export type Failure = z.infer<typeof FailureSchema>;

/** A message from Hookyard itself for the agent's user, who is shown it once a session. */
export interface Notice {
  text: string;
  /** What makes two notices the same, if not their text. */
  key?: string;
  /** It is shown even if the session has had it. */
  repeats?: boolean;
}

export const SkipSchema = z.object({ kind: z.literal("skipped"), reason: SkipReasonSchema, message: z.string() });
export type Skip = z.infer<typeof SkipSchema>;

/** The exit code with which a command blocks. */
export const BLOCKING_EXIT_CODE = 2;

/** What a handler brought back, before a format gives it a meaning. */
export const ReplySchema = z.discriminatedUnion("kind", [
  /** An HTTP body or a callback's result: JSON, or empty. */
  z.object({ kind: z.literal("body"), text: z.string() }),
  /** A command's end, or an MCP tool's text as the stdout of a command that exited with 0. */
  z.object({ kind: z.literal("process"), exitCode: z.int(), stdout: z.string(), stderr: z.string() }),
  /** A model's ruling. */
  z.object({
    kind: z.literal("ruling"),
    ok: z.boolean(),
    reason: z.string().optional(),
    impossible: z.boolean().optional(),
    continueOnBlock: z.boolean(),
  }),
  /** From a handler that judges by itself, and so need not know how each format writes a decision. */
  z.object({
    kind: z.literal("verdict"),
    decision: z.enum(["ask", "block"]).optional(),
    reason: z.string().optional(),
    /** JSON that takes the place of the tool's or the model's output. */
    output: z.string().optional(),
  }),
]);
export type Reply = z.infer<typeof ReplySchema>;

export const UsageSchema = z.object({ model: z.string(), inputTokens: z.int(), outputTokens: z.int() });
export type Usage = z.infer<typeof UsageSchema>;

export function failed(cause: FailureCause, message: string): Failure {
  return { kind: "failed", cause, message };
}

export function skipped(reason: SkipReason, message: string): Skip {
  return { kind: "skipped", reason, message };
}
