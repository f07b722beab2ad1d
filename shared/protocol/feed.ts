// A feed is a non-blocking http hook. These are the fields that only a feed has.
import * as z from "zod";
import { DECISIONS } from "./outcome.ts";

/** As a hook's `event`. */
export const EVERY_EVENT = "*";

export const FEED_FORMATS = ["raw", "cloudevents", "otlp", "splunk", "slack"] as const;
export type FeedFormatName = (typeof FEED_FORMATS)[number];

/** `none` is no opinion. */
export const FEED_VERDICTS = [...DECISIONS, "none"] as const;
export type FeedVerdict = (typeof FEED_VERDICTS)[number];

const DEFAULT_BATCH = { maxEvents: 100, maxWaitMs: 1000 };
/** Slack refuses a long message. */
const MAX_SLACK_EVENTS = 10;

const BatchSchema = z.strictObject({
  maxEvents: z.int().min(1).max(1000).optional().describe("The most events in one request. The default is 100."),
  maxWaitMs: z
    .int()
    .min(0)
    .max(300_000)
    .optional()
    .describe("How long an event may wait for others to share its request. The default is 1000."),
});

export const FeedFieldsSchema = z.object({
  format: z.enum(FEED_FORMATS).optional().describe("How a feed writes its events. The default is `raw`."),
  batch: BatchSchema.optional().describe("Sends a feed's events several to a request."),
  verdicts: z
    .array(z.enum(FEED_VERDICTS, `Use ${FEED_VERDICTS.join(", ")}. A denial is "block"`))
    .min(1)
    .optional()
    .describe("Only events with one of these verdicts go to the feed."),
  maskSecrets: z.boolean().optional().describe("Masks the secrets in a feed's payloads, as in a trace."),
});
export type FeedFields = z.infer<typeof FeedFieldsSchema>;

export const FEED_FIELDS = FeedFieldsSchema.keyof().options;

export type Batching = typeof DEFAULT_BATCH;

/** Nothing for a hook that sends one request an event. */
export function batchingOf({ batch, format }: FeedFields): Batching | undefined {
  if (!batch) return undefined;
  const { maxEvents = DEFAULT_BATCH.maxEvents, maxWaitMs = DEFAULT_BATCH.maxWaitMs } = batch;
  return { maxEvents: format === "slack" ? Math.min(maxEvents, MAX_SLACK_EVENTS) : maxEvents, maxWaitMs };
}

/** Whether the feed is sent or narrowed by the verdict, which makes it an `afterVerdict` hook. */
export function needsVerdict({ format = "raw", verdicts }: FeedFields): boolean {
  return format !== "raw" || verdicts !== undefined;
}

/** Whether a hook's `event` is anything but one name. */
export function isSeveralEvents(event: string | readonly string[]): boolean {
  return typeof event !== "string" || event === EVERY_EVENT;
}

/** A hook's `event` for people to read. */
export function eventText(event: string | readonly string[]): string {
  return [event].flat().join(", ");
}
