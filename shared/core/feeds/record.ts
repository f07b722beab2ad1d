import type { AgentName } from "../../protocol/agent.ts";
import type { TraceContext } from "../../protocol/trace-context.ts";
import type { EventRow } from "../formats/format.ts";
import type { Scrub } from "../privacy/scrub.ts";
import type { RecordedVerdict } from "./verdict-headers.ts";

/** What a feed says about an event, beside its payload. */
export interface FeedRecord extends RecordedVerdict {
  /** The id of the delivery. */
  id: string;
  time: string;
  sequence: number;
  traceId: string;
  agent: AgentName;
  event: string;
  sender: string;
  sessionId: string;
}

export interface FeedEvent extends Pick<TraceContext, "traceparent"> {
  record: FeedRecord;
  row: EventRow;
  /** A JSON object. */
  payload: Uint8Array;
}

export interface FeedContext {
  tenantId: string;
  /** Whether the hook sends batches. If so, a single event is a batch of one. */
  isBatch: boolean;
  scrub: Scrub;
}

/** A body in pieces, so that payloads are passed on as they came, and are copied only once. */
export type Pieces = (string | Uint8Array)[];

export interface FeedFormat {
  write(events: readonly FeedEvent[], context: FeedContext): Pieces;
  /** If not `application/json`. */
  contentType?(context: FeedContext): string;
  /** How many events a 2xx response says were rejected. It is given only the start of the body. */
  rejectedIn?(response: string): number;
}

/** An object with one more member, whose value is JSON already. */
export function withMember(object: object, name: string, value: Pieces): Pieces {
  return [`${JSON.stringify(object).slice(0, -1)},"${name}":`, ...value, "}"];
}

export function recordWithPayload({ record, payload }: FeedEvent): Pieces {
  return withMember(record, "payload", [payload]);
}

export function arrayOf(items: readonly Pieces[]): Pieces {
  return ["[", ...items.flatMap((item, index) => (index === 0 ? item : [",", ...item])), "]"];
}
