import type { Scrub } from "../../shared/core/privacy/scrub.ts";
import type { Attempt, Delivery, DeliverySummary } from "../../shared/protocol/delivery.ts";
import type { StoredMessage, StoredMessageSummary } from "../../shared/protocol/inbound.ts";
import { TRACE_PAYLOAD_CHARS } from "../../shared/protocol/limits.ts";

// Stored content is masked again as it is shown, since a value may have become a secret after it was stored.

export function maskedDelivery(delivery: Delivery, scrub: Scrub): Delivery {
  const { payload, attempts } = delivery;
  return {
    ...maskedDeliverySummary(delivery, scrub),
    attempts: attempts.map((attempt) => maskedAttempt(attempt, scrub)),
    payload: payload && scrub(payload, TRACE_PAYLOAD_CHARS),
    payloadTruncated: (payload?.length ?? 0) > TRACE_PAYLOAD_CHARS || undefined,
  };
}

export function maskedDeliverySummary(summary: DeliverySummary, scrub: Scrub): DeliverySummary {
  const { lastAttempt, result } = summary;
  return {
    ...summary,
    lastAttempt: lastAttempt && maskedAttempt(lastAttempt, scrub),
    result: result && maskedFields(result, ["message", "stdout", "stderr"], scrub),
  };
}

export function maskedMessage(message: StoredMessage, scrub: Scrub): StoredMessage {
  return maskedFields(message, ["excerpt", "reason", "payload"], scrub);
}

export function maskedMessageSummary(summary: StoredMessageSummary, scrub: Scrub): StoredMessageSummary {
  return maskedFields(summary, ["excerpt", "reason"], scrub);
}

function maskedAttempt(attempt: Attempt, scrub: Scrub): Attempt {
  return maskedFields(attempt, ["message", "response"], scrub);
}

function maskedFields<T extends object>(record: T, fields: (keyof T)[], scrub: Scrub): T {
  const masked = fields.map((field) => {
    const text = record[field];
    return [field, typeof text === "string" ? scrub(text, Number.POSITIVE_INFINITY) : text];
  });
  return { ...record, ...Object.fromEntries(masked) };
}
