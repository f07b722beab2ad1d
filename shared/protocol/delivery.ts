import * as z from "zod";
import { AgentNameSchema } from "./agent.ts";
import { HandlerTypeSchema } from "./handler.ts";
import { HealthSchema } from "./health.ts";
import { DialectNameSchema } from "./hook.ts";
import { FailureCauseSchema } from "./outcome.ts";
import { PageQuerySchema } from "./page.ts";

/** How much of a response, or of a command's output, is kept. */
export const RESPONSE_EXCERPT_CHARS = 1000;

const Time = z.iso.datetime({ offset: true, error: "Expected a time such as 2026-05-01T12:00:00Z" });

/** `skipped` is a handler that found it had nothing to do. `dead` waits for a resend. */
const DeliveryStatusSchema = z.enum(["pending", "succeeded", "skipped", "dead"]);
export type DeliveryStatus = z.infer<typeof DeliveryStatusSchema>;

/** What keeps a pending delivery from going out. `earlier` is a failed delivery of its session, on an `ordered` hook. */
const HoldSchema = z.enum(["deleted", "off", "paused", "backoff", "earlier"]);
export type Hold = z.infer<typeof HoldSchema>;

const AttemptSchema = z.object({
  at: z.iso.datetime(),
  durationMs: z.number(),
  outcome: z.enum(["succeeded", "skipped", "failed"]),
  cause: FailureCauseSchema.optional(),
  message: z.string().optional().describe("Why it failed or was skipped. For a redirect, it names the `Location`."),
  httpStatus: z.int().optional(),
  response: z.string().optional().describe("The start of the response."),
});
export type Attempt = z.infer<typeof AttemptSchema>;

/** A command counts as delivered once it has started. Its device reports this when it ends. */
const CommandResultSchema = z.object({
  exitCode: z.int().optional(),
  message: z.string().optional().describe("Why there is no exit code, such as a timeout."),
  stdout: z.string().optional(),
  stderr: z.string().optional(),
  durationMs: z.number().optional(),
});
export type CommandResult = z.infer<typeof CommandResultSchema>;

/** One event on its way to one hook. */
export const DeliverySummarySchema = z.object({
  id: z.string().describe("The `webhook-id` of every attempt."),
  status: DeliveryStatusSchema,
  hold: HoldSchema.optional(),
  hookId: z.string(),
  hookName: z.string(),
  type: HandlerTypeSchema,
  agent: AgentNameSchema,
  dialect: DialectNameSchema,
  event: z.string(),
  sender: z.string(),
  sessionId: z.string(),
  traceId: z.string(),
  sequence: z.int().describe("Rises within a session, though not by one at a time."),
  acceptedAt: z.iso.datetime(),
  nextAttemptAt: z.iso.datetime().optional().describe("Set while a failed delivery waits for its retry."),
  finishedAt: z.iso.datetime().optional(),
  payloadBytes: z.int(),
  attemptCount: z.int(),
  lastAttempt: AttemptSchema.optional(),
  result: CommandResultSchema.optional(),
});
export type DeliverySummary = z.infer<typeof DeliverySummarySchema>;

export const DeliverySchema = DeliverySummarySchema.extend({
  attempts: z.array(AttemptSchema).describe("Oldest first. After many resends, the oldest are dropped."),
  payload: z.string().optional().describe("The event's text. Absent once the tenant's retention has dropped it."),
  payloadTruncated: z.boolean().optional(),
});
export type Delivery = z.infer<typeof DeliverySchema>;

export const DeliveryQuerySchema = PageQuerySchema.extend({
  status: DeliveryStatusSchema.optional(),
  hook: z.string().optional().describe("A hook's id."),
  event: z.string().optional(),
  sender: z.string().optional(),
  agent: AgentNameSchema.optional(),
  session: z.string().optional().describe("The agent's session id."),
  sessionPrefix: z.string().optional().describe("The start of a session id."),
  trace: z.string().optional().describe("The id of the event's trace."),
  since: Time.optional().describe("Accepted at or after this time."),
  until: Time.optional().describe("Accepted before this time."),
}).strict();
export type DeliveryQuery = z.infer<typeof DeliveryQuerySchema>;

export const RecoverInputSchema = z
  .strictObject({
    since: Time.optional().describe("Accepted at or after this time. Without it, however long ago."),
    until: Time.optional().describe("Accepted before this time."),
    hookId: z.string().optional(),
  })
  .refine(({ since, until }) => !since || !until || Date.parse(since) < Date.parse(until), {
    path: ["until"],
    error: "Expected a time after `since`",
  });
export type RecoverInput = z.infer<typeof RecoverInputSchema>;

export const RecoveredSchema = z.object({
  recovered: z.int().describe("Dead deliveries that are pending again."),
  held: z
    .array(z.object({ hookId: z.string(), hookName: z.string(), hold: HoldSchema }))
    .optional()
    .describe("The hooks whose recovered deliveries do not go out yet."),
  stillDead: z.int().optional().describe("Those outside the period, of a deleted hook or of a command."),
});
export type Recovered = z.infer<typeof RecoveredSchema>;

export const RetriedSchema = z.object({
  retried: z.int().describe("Pending deliveries that are due now."),
  hold: HoldSchema.optional(),
});
export type Retried = z.infer<typeof RetriedSchema>;

/** A paused hook's events are stored, and go out in order when it is resumed. */
const PauseSchema = z.object({
  at: z.iso.datetime(),
  reason: z.enum(["gone", "manual"]).describe("`gone`: the receiver answered 410."),
});
export type Pause = z.infer<typeof PauseSchema>;

const CountsSchema = z.object({
  pending: z.int(),
  pendingBytes: z.int(),
  succeeded: z.int().describe("Within retention."),
  dead: z.int().describe("Within retention."),
});

const HookBacklogSchema = CountsSchema.extend({
  hookId: z.string(),
  hookName: z.string(),
  paused: PauseSchema.optional(),
  backoffUntil: z.iso.datetime().optional().describe("No attempt is made until then."),
  isFailing: z.boolean().optional().describe("Its last attempt failed, or a delivery waits for a retry."),
});
export type HookBacklog = z.infer<typeof HookBacklogSchema>;

export const HookBacklogViewSchema = HookBacklogSchema.extend({ hold: HoldSchema.optional(), health: HealthSchema });
export type HookBacklogView = z.infer<typeof HookBacklogViewSchema>;

/** A stretch of time in which events were refused, and so are missing from the feed. */
const GapSchema = z.object({ from: z.iso.datetime(), to: z.iso.datetime(), events: z.int() });
export type Gap = z.infer<typeof GapSchema>;

const BacklogSchema = CountsSchema.extend({
  refused: z.int().describe("Events that non-blocking hooks never got: over the pending limit, the rate or the size."),
  storedBytes: z.int().describe("The space that deliveries take, finished ones included."),
  hooks: z.array(HookBacklogSchema),
  gaps: z.array(GapSchema).describe("Newest first."),
});
export type Backlog = z.infer<typeof BacklogSchema>;

export const BacklogViewSchema = BacklogSchema.extend({ hooks: z.array(HookBacklogViewSchema) });
export type BacklogView = z.infer<typeof BacklogViewSchema>;

/** The Queue's one message. It holds no event: it asks the delivery Worker to serve one hook's lane of one outbox. */
export const WakeMessageSchema = z.object({ tenantId: z.string(), shard: z.int(), hookId: z.string() });
export type WakeMessage = z.infer<typeof WakeMessageSchema>;
