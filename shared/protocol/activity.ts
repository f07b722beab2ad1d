import * as z from "zod";
import { AgentNameSchema } from "./agent.ts";
import { HealthSchema } from "./health.ts";
import { PageQuerySchema } from "./page.ts";
import { HookRunSchema, TracedHookSchema, TraceSchema, TraceSummarySchema, TraceVerdictSchema } from "./trace.ts";

/** What a shadow hook would have done to an event, and the counter for each. */
export const SHADOW_FLAGS = {
  would_block: "wouldBlock",
  would_ask: "wouldAsk",
  would_defer: "wouldDefer",
  would_rewrite: "wouldRewrite",
} as const;
export type ShadowFlag = keyof typeof SHADOW_FLAGS;

/** `let_through`: a blocking hook failed and the action went on. */
const TraceFlagSchema = z.enum(["failed", "let_through", ...(Object.keys(SHADOW_FLAGS) as ShadowFlag[])]);
export type TraceFlag = z.infer<typeof TraceFlagSchema>;

const Term = z.string().min(1).max(1000);
const Time = z.iso.datetime({ offset: true, error: "Expected a time such as 2026-04-01T09:30:00Z" });

/** A trace must pass every filter that is given. */
const TraceFilterSchema = z.object({
  session: Term.optional().describe("The agent's session id."),
  sessionPrefix: Term.optional().describe("The start of a session id. Slower than `session`."),
  sender: Term.optional().describe("A device's name, or `key/` and a key's id."),
  agent: AgentNameSchema.optional(),
  event: Term.optional(),
  hook: Term.optional().describe("The id or name of a hook that ran, failed or was queued."),
  verdict: TraceVerdictSchema.optional(),
  flag: TraceFlagSchema.optional().describe("With `hook`, it must hold for that hook."),
  text: Term.optional().describe("Looked for in the payload, the replies and the answer, in any letter case."),
  since: Time.optional(),
  until: Time.optional().describe("Exclusive."),
});
export type TraceFilter = z.infer<typeof TraceFilterSchema>;

/** `GET /v1/traces`, newest first. A long search may return a short page with a `nextCursor` to go on from. */
export const TraceQuerySchema = z.strictObject({
  ...TraceFilterSchema.shape,
  ...PageQuerySchema.shape,
  include: z.literal("payload").optional().describe("Adds each event's text, and makes the pages shorter."),
});
export type TraceQuery = z.infer<typeof TraceQuerySchema>;

/** `GET /v1/traces/{id}`. */
export const TraceWaitSchema = z.object({
  waitMs: z.coerce.number().int().min(0).max(30_000).optional().describe("How long to wait for it to be stored."),
});

const ListedRunSchema = z.object({
  ...TracedHookSchema.pick({ name: true, mode: true }).shape,
  ...HookRunSchema.pick({
    hookId: true,
    outcome: true,
    decision: true,
    rewrote: true,
    cause: true,
    blocked: true,
    durationMs: true,
  }).shape,
  message: z.string().optional().describe("The start of the hook's reason, or of why it failed."),
});
export type ListedRun = z.infer<typeof ListedRunSchema>;

const ListedTraceSchema = TraceSummarySchema.extend({
  flags: z.array(TraceFlagSchema),
  ran: z.array(ListedRunSchema).describe("The hooks that were not skipped."),
  ...TraceSchema.pick({ payload: true, payloadTruncated: true }).shape,
});
export type ListedTrace = z.infer<typeof ListedTraceSchema>;

export const TracePageSchema = z.object({
  data: z.array(ListedTraceSchema),
  nextCursor: z.string().optional(),
  liveCursor: z.string().describe("Give the first page's to `/v1/traces/live` for everything that is stored after it."),
});
export type TracePage = z.infer<typeof TracePageSchema>;

/** `GET /v1/traces/live`. It goes by the order of storing, so an event whose hooks were slow is not missed. */
export const LiveQuerySchema = z.strictObject({
  ...TraceFilterSchema.shape,
  cursor: z.string().regex(/^\d+$/, "Use a `liveCursor`").optional().describe("Without it, follows from now."),
  waitMs: z.coerce.number().int().min(0).max(25_000).default(20_000).describe("How long to wait for a trace."),
});
export type LiveQuery = z.infer<typeof LiveQuerySchema>;

export const LivePageSchema = z.object({ data: z.array(ListedTraceSchema), liveCursor: z.string() });
export type LivePage = z.infer<typeof LivePageSchema>;

const StatsRangeSchema = z.enum(["1h", "24h", "7d"]);
export type StatsRange = z.infer<typeof StatsRangeSchema>;

export const RangeQuerySchema = z.strictObject({ range: StatsRangeSchema.default("24h") });
export const StatsQuerySchema = RangeQuerySchema.extend({
  agent: AgentNameSchema.optional().describe("Counts only this agent's events."),
});

export const CountsSchema = z.object({
  count: z.int().describe("Events, or a hook's runs."),
  blocks: z.int(),
  failures: z.int().describe("Those of `count` that failed, or had a hook that did."),
  letThrough: z.int().describe("Those of `failures` in which a blocking hook failed and the action went on."),
  shadowRuns: z.int().describe("Those of `count` that were in shadow mode, or had a hook that was."),
  shadowFailures: z.int().describe("Those of `shadowRuns` that failed in shadow mode."),
  wouldBlock: z.int().describe("Blocks and stops in shadow mode."),
  wouldAsk: z.int(),
  wouldDefer: z.int(),
  wouldRewrite: z.int(),
  p50Ms: z.number().optional(),
  p95Ms: z.number().optional(),
});
export type Counts = z.infer<typeof CountsSchema>;

const HookStatsSchema = CountsSchema.extend({ hookId: z.string(), name: z.string() });

/** `GET /v1/stats`. Percentiles come from a histogram, and are within a tenth of the true value. */
export const StatsSchema = z.object({
  stepMs: z.int(),
  total: CountsSchema,
  series: z.array(CountsSchema.extend({ at: z.iso.datetime() })).describe("Oldest first, with no gaps."),
  hooks: z.array(HookStatsSchema).describe("Busiest first."),
  agents: z.array(CountsSchema.extend({ agent: AgentNameSchema })).describe("Busiest first."),
});
export type Stats = z.infer<typeof StatsSchema>;

const HookStatsViewSchema = HookStatsSchema.extend({ health: HealthSchema });
export type HookStatsView = z.infer<typeof HookStatsViewSchema>;
export const StatsViewSchema = StatsSchema.extend({ hooks: z.array(HookStatsViewSchema).describe("Busiest first.") });

export const LastSeenSchema = z.object({
  name: z.string(),
  at: z.iso.datetime(),
  event: z.string(),
  traceId: z.string(),
});
export type LastSeen = z.infer<typeof LastSeenSchema>;

/** `GET /v1/seen`: the last event of each, most recent first. */
export const SeenSchema = z.object({
  tools: z.array(LastSeenSchema),
  senders: z.array(LastSeenSchema),
  sources: z.array(LastSeenSchema).describe("The last event that one of the source's hooks ran on."),
  hooks: z.array(LastSeenSchema).describe("`name` is the hook's id."),
});
export type Seen = z.infer<typeof SeenSchema>;

/** `GET /v1/shadow`: each hook that is in shadow mode now. Its `failures` are those in shadow mode. */
export const ShadowReportSchema = HookStatsViewSchema.extend({
  event: z.string(),
  recent: z.array(ListedTraceSchema).describe("The last events that it would have blocked."),
});
export type ShadowReport = z.infer<typeof ShadowReportSchema>;
