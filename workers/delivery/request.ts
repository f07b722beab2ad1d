import { createHash } from "node:crypto";
import { writeFeed } from "../../shared/core/feeds/index.ts";
import type { FeedEvent } from "../../shared/core/feeds/record.ts";
import { verdictIn } from "../../shared/core/feeds/verdict-headers.ts";
import { rowOf } from "../../shared/core/formats/events.ts";
import type { HandlerContext } from "../../shared/core/handlers/handler.ts";
import type { Scrub } from "../../shared/core/privacy/scrub.ts";
import type { PendingDelivery } from "../../shared/platform/objects/outbox.ts";
import type { TenantView } from "../../shared/platform/tenancy/view.ts";
import { JsonDocument } from "../../shared/protocol/document.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import type { Hook } from "../../shared/protocol/hook.ts";
import { timeOfId } from "../../shared/protocol/ids.ts";
import { decodeUtf8 } from "../../shared/util/utf8.ts";

/** The deliveries of one attempt. There are several only in a batch. */
export type Attempted = readonly [PendingDelivery, ...PendingDelivery[]];

export interface DeliveryRequest {
  payload: JsonDocument;
  delivery: NonNullable<HandlerContext["delivery"]>;
}

/** What a handler is given for these deliveries. */
export function requestFor(deliveries: Attempted, hook: Hook, tenant: TenantView): DeliveryRequest {
  const isBatch = hook.batch !== undefined;
  const scrub: Scrub = (...args) => tenant.scrub(...args);
  const events = deliveries.map((each) => feedEventOf(each, hook.maskSecrets ? masked(each.body, scrub) : each.body));
  const { body, contentType } = writeFeed(hook.format ?? "raw", events, { tenantId: tenant.id, isBatch, scrub });

  const [{ id, sequence, envelope }] = deliveries;
  const headers: Record<string, string> = isBatch
    ? { [HEADER.batchEvents]: String(deliveries.length) }
    : { ...envelope.headers, [HEADER.time]: (events[0] as FeedEvent).record.time };
  return {
    payload: JsonDocument.stored(body),
    delivery: {
      id: isBatch ? batchId(deliveries) : id,
      isBatch,
      sequence,
      acceptedAtMs: envelope.uploadedAtMs ?? timeOfId(id),
      headers: contentType ? { ...headers, "content-type": contentType } : headers,
    },
  };
}

function feedEventOf({ id, sequence, envelope }: PendingDelivery, payload: Uint8Array): FeedEvent {
  const { traceId, dialect, agent = dialect, event, sender, sessionId, traceparent, headers } = envelope;
  const time = new Date(timeOfId(traceId)).toISOString();
  const record = { id, time, sequence, traceId, agent, event, sender, sessionId, ...verdictIn(headers) };
  return { record, row: rowOf(envelope), payload, traceparent };
}

function masked(body: Uint8Array, scrub: Scrub): Uint8Array {
  const text = decodeUtf8(body);
  const scrubbed = scrub(text, Number.POSITIVE_INFINITY);
  return scrubbed === text ? body : Buffer.from(scrubbed);
}

/** The same for the same deliveries alone, so that a receiver which ignores an id that it has seen loses nothing. */
function batchId(deliveries: Attempted): string {
  const ids = deliveries.map(({ id }) => id).join();
  return `bat_${createHash("sha256").update(ids).digest("hex").slice(0, 32)}`;
}
