// A feed is a non-blocking http hook. The console and every command load this, so it has no schema.

/** As a hook's `event`. */
export const EVERY_EVENT = "*";

export const FEED_FORMATS = ["raw", "cloudevents", "otlp", "splunk", "slack"] as const;
export type FeedFormatName = (typeof FEED_FORMATS)[number];

/** `none` is no opinion. */
export const FEED_VERDICTS = ["allow", "ask", "defer", "block", "none"] as const;
export type FeedVerdict = (typeof FEED_VERDICTS)[number];

const DEFAULT_BATCH = { maxEvents: 100, maxWaitMs: 1000 };
/** Slack refuses a long message. */
const MAX_SLACK_EVENTS = 10;

export type Batching = typeof DEFAULT_BATCH;

type Sending = { format?: FeedFormatName; batch?: Partial<Batching>; verdicts?: FeedVerdict[] };

/** Nothing for a hook that sends one request an event. */
export function batchingOf({ batch, format }: Sending): Batching | undefined {
  if (!batch) return undefined;
  const { maxEvents = DEFAULT_BATCH.maxEvents, maxWaitMs = DEFAULT_BATCH.maxWaitMs } = batch;
  return { maxEvents: format === "slack" ? Math.min(maxEvents, MAX_SLACK_EVENTS) : maxEvents, maxWaitMs };
}

/** Whether the feed is sent or narrowed by the verdict, which makes it an `afterVerdict` hook. */
export function needsVerdict({ format = "raw", verdicts }: Sending): boolean {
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
