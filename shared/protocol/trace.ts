import * as z from "zod";
import { AgentNameSchema } from "./agent.ts";
import { HandlerTypeSchema } from "./handler.ts";
import { DialectNameSchema, ModeSchema, OnFailureSchema, OriginSchema } from "./hook.ts";
import { DecisionSchema, FailureCauseSchema, SkipReasonSchema, UsageSchema } from "./outcome.ts";

/** A hook as it was configured when the event came. */
export const TracedHookSchema = z.object({
  hookId: z.string(),
  name: z.string(),
  origin: OriginSchema,
  type: HandlerTypeSchema,
  mode: ModeSchema,
  onFailure: OnFailureSchema,
  matcher: z.string().optional(),
  statusMessage: z.string().optional(),
});
export type TracedHook = z.infer<typeof TracedHookSchema>;

/** What became of one hook. */
export const HookRunSchema = z.object({
  hookId: z.string(),
  outcome: z.enum(["answered", "failed", "skipped", "queued"]),
  decision: DecisionSchema.optional().describe("What it said or, in shadow mode, would have said."),
  cause: FailureCauseSchema.optional(),
  skipReason: SkipReasonSchema.optional(),
  message: z.string().optional().describe("The hook's reason, or why it failed or was skipped."),
  blocked: z
    .boolean()
    .optional()
    .describe("On a failure: whether it stopped the action, or in shadow mode would have."),
  rewrote: z.boolean().optional().describe("Whether it rewrote the event or, in shadow mode, would have."),
  stage: z.int().optional().describe("Its position in the chain, from 0."),
  startMs: z.number().optional().describe("Since the event arrived."),
  durationMs: z.number().optional(),
  reply: z.string().optional(),
  stderr: z.string().optional(),
  exitCode: z.int().optional(),
  httpStatus: z.int().optional(),
  usage: UsageSchema.optional(),
  deliveryId: z.string().optional(),
  notes: z.array(z.string()).optional(),
});
export type HookRun = z.infer<typeof HookRunSchema>;

/** `none` is no opinion. `error` is an event that was refused with an error status. */
export const TraceVerdictSchema = z.enum([...DecisionSchema.options, "none", "error"]);
export type TraceVerdict = z.infer<typeof TraceVerdictSchema>;

export const TraceSummarySchema = z.object({
  id: z.string(),
  at: z.iso.datetime(),
  agent: AgentNameSchema,
  dialect: DialectNameSchema,
  event: z.string(),
  sender: z.string(),
  sessionId: z.string(),
  judgedBy: z.enum(["gateway", "device"]).optional().describe("`device` is the sender's own."),
  target: z.string().optional().describe("The value that matchers tested, such as the tool's name."),
  excerpt: z.string().optional().describe("A line of the event: the command, path or prompt."),
  verdict: TraceVerdictSchema,
  byFailure: z.boolean().optional().describe("The block came from a failure, and no hook denied."),
  reason: z.string().optional(),
  status: z.int().describe("403 for a block, which the agent receives as a 200; otherwise the HTTP status."),
  durationMs: z.number(),
});
export type TraceSummary = z.infer<typeof TraceSummarySchema>;

export const TraceSchema = TraceSummarySchema.extend({
  configVersion: z.int(),
  payload: z.string().optional().describe("The event's text, kept as text so that numbers and key order survive."),
  nativeEvent: z.string().optional().describe("The agent's own name for the event, if it was translated."),
  nativePayload: z
    .string()
    .optional()
    .describe("What the agent sent, if hooks got a translation and it holds no value of an environment file."),
  payloadBytes: z.int(),
  payloadTruncated: z.boolean().optional(),
  facts: z
    .object({ projectRoot: z.string().optional(), home: z.string().optional() })
    .optional()
    .describe("Where the session was, as far as was known."),
  rewrittenPayload: z.string().optional(),
  answer: z.string().optional().describe("The body that the agent received."),
  notes: z.array(z.string()),
  hooks: z.array(TracedHookSchema.extend(HookRunSchema.shape)).describe("Every hook on the event, in order."),
});
export type Trace = z.infer<typeof TraceSchema>;
export type TracedFacts = NonNullable<Trace["facts"]>;

/**
 * The hooks on one event. It is stored once under its digest and not in each trace,
 * so that a thousand hooks that do not match cost an event nothing.
 */
export interface Roster {
  digest: string;
  /** `off` is why the hook was skipped, if a trace has no run for it. */
  hooks: (TracedHook & { off?: Pick<HookRun, "skipReason" | "message"> })[];
}

/** A trace as it is stored. A hook of the roster that has no run and is not `off` was passed over by its matcher. */
export interface TraceRecord extends Omit<Trace, "hooks"> {
  rosterDigest: string;
  runs: HookRun[];
}

export function expandTrace({ rosterDigest: _, runs, ...trace }: TraceRecord, roster: Roster): Trace {
  const runsByHook = new Map(runs.map((run) => [run.hookId, run]));
  const hooks = roster.hooks.map(({ off, ...hook }) => ({
    ...hook,
    ...(runsByHook.get(hook.hookId) ?? { outcome: "skipped" as const, ...(off ?? unmatched(trace.target)) }),
  }));
  return { ...trace, hooks };
}

export function unmatched(target: string | undefined): { skipReason: "matcher"; message: string } {
  return { skipReason: "matcher", message: `The hook does not select "${target}".` };
}
