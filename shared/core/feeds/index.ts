import type { FeedFormatName } from "../../protocol/feed.ts";
import { otlp } from "./otlp.ts";
import {
  arrayOf,
  type FeedContext,
  type FeedEvent,
  type FeedFormat,
  type Pieces,
  recordWithPayload,
  withMember,
} from "./record.ts";
import { slack } from "./slack.ts";

const raw: FeedFormat = {
  write: (events, { isBatch }) =>
    isBatch ? arrayOf(events.map(recordWithPayload)) : events.map(({ payload }) => payload),
};

/** CloudEvents 1.0 in its JSON format: structured mode, or batched mode. */
const cloudevents: FeedFormat = {
  contentType: ({ isBatch }) => `application/cloudevents${isBatch ? "-batch" : ""}+json; charset=utf-8`,

  write(events, { tenantId, isBatch }) {
    const written = events.map((event) => {
      const { record, traceparent } = event;
      const attributes = {
        specversion: "1.0",
        id: record.id,
        source: `/hookyard/${tenantId}`,
        type: `hookyard.${record.event}`,
        time: record.time,
        datacontenttype: "application/json",
        traceparent,
      };
      return withMember(attributes, "data", recordWithPayload(event));
    });
    return isBatch ? arrayOf(written) : written.flat();
  },
};

/** For the `/services/collector/event` endpoint of Splunk's HTTP Event Collector, which takes one object after another. */
const splunk: FeedFormat = {
  write: (events) =>
    events.flatMap((event) => {
      const { time, sender } = event.record;
      const metadata = {
        time: Date.parse(time) / 1000,
        host: sender,
        source: "hookyard",
        sourcetype: "hookyard:event",
      };
      return [...withMember(metadata, "event", recordWithPayload(event)), "\n"];
    }),
};

const FORMATS: Record<FeedFormatName, FeedFormat> = { raw, cloudevents, otlp, splunk, slack };

/** The body of a feed's request. */
export function writeFeed(
  name: FeedFormatName,
  events: readonly FeedEvent[],
  context: FeedContext,
): { body: Uint8Array; contentType: string | undefined } {
  const format = FORMATS[name];
  return { body: joined(format.write(events, context)), contentType: format.contentType?.(context) };
}

export function rejectedIn(name: FeedFormatName, response: string): number {
  return FORMATS[name].rejectedIn?.(response) ?? 0;
}

function joined(pieces: Pieces): Uint8Array {
  const parts = pieces.map((piece) => (typeof piece === "string" ? Buffer.from(piece) : piece));
  return parts.length === 1 ? (parts[0] as Uint8Array) : Buffer.concat(parts);
}
