import { decodeUtf8 } from "../../util/utf8.ts";
import type { FeedEvent, FeedFormat } from "./record.ts";

const INFO = { severityNumber: 9, severityText: "INFO" };
const WARN = { severityNumber: 13, severityText: "WARN" };

/** An `ExportLogsServiceRequest` of OTLP/HTTP in JSON, where 64-bit numbers are strings and trace ids are hex. */
export const otlp: FeedFormat = {
  write(events, { tenantId }) {
    const resource = { attributes: attributesOf({ "service.name": "hookyard", "hookyard.tenant.id": tenantId }) };
    const scopeLogs = [{ scope: { name: "hookyard" }, logRecords: events.map(logRecordOf) }];
    return [JSON.stringify({ resourceLogs: [{ resource, scopeLogs }] })];
  },

  // A "partial success". A long message may have been cut, so the body is not parsed.
  rejectedIn: (response) => Number(/"rejected_?log_?records"\s*:\s*"?(\d+)/i.exec(response)?.[1] ?? 0),
};

function logRecordOf({ record, payload, traceparent }: FeedEvent): object {
  const timeUnixNano = `${Date.parse(record.time)}000000`;
  const [, traceId, spanId] = traceparent?.split("-") ?? [];
  return {
    timeUnixNano,
    observedTimeUnixNano: timeUnixNano,
    ...(record.verdict === "block" ? WARN : INFO),
    eventName: `hookyard.${record.event}`,
    traceId,
    spanId,
    // As text, because OTLP's own values hold neither every number nor a repeated key.
    body: { stringValue: decodeUtf8(payload) },
    attributes: attributesOf({
      "log.record.uid": record.id,
      "session.id": record.sessionId,
      "hookyard.sequence": record.sequence,
      "hookyard.trace.id": record.traceId,
      "hookyard.agent": record.agent,
      "hookyard.event": record.event,
      "hookyard.sender": record.sender,
      "hookyard.verdict": record.verdict,
      "hookyard.reason": record.reason,
      "hookyard.failure": record.failure,
      "hookyard.decided_by.id": record.decidedBy?.id,
      "hookyard.decided_by.name": record.decidedBy?.name,
    }),
  };
}

function attributesOf(values: Record<string, string | number | undefined>): object[] {
  return Object.entries(values).flatMap(([key, value]) =>
    value === undefined
      ? []
      : { key, value: typeof value === "number" ? { intValue: String(value) } : { stringValue: value } },
  );
}
