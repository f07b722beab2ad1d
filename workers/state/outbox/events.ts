import { Buffer } from "node:buffer";
import { ALERT_ROW } from "../../../shared/core/formats/events.ts";
import {
  type HookRef,
  type PendingDelivery,
  type Receipt,
  type Submission,
  sessionHash,
} from "../../../shared/platform/objects/outbox.ts";
import type { ReadyDelivery } from "./queue.ts";
import { ROWS_PER_EVENT } from "./schema.ts";

/** A row holds at most 2 MB. */
const PART_BYTES = 1_000_000;
export const IDEMPOTENCY_MS = 24 * 3_600_000;

const INSERT_DELIVERY = `
  INSERT OR FAIL INTO deliveries (row, id, lane, type, sequence, session_hash, bytes, at_ms, queue_state)
  VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, CASE
    WHEN EXISTS (SELECT 1 FROM deliveries WHERE lane = ?3 AND queue_state = 'holding' AND session_hash = ?6) THEN 'held'
    ELSE 'ready' END)`;

/** `laneOf` gives the number of a hook's lane. */
export function storeEvent(
  sql: SqlStorage,
  { envelope, body, deliveries, idempotencyKey }: Submission,
  laneOf: (hook: HookRef) => number,
  nowMs: number,
): void {
  const insert = "INSERT OR FAIL INTO events (envelope, body) VALUES (?, ?) RETURNING sequence";
  const { sequence } = sql
    .exec<{ sequence: number }>(insert, JSON.stringify(envelope), body.subarray(0, PART_BYTES))
    .one();
  for (let start = PART_BYTES; start < body.length; start += PART_BYTES) {
    const part = body.subarray(start, start + PART_BYTES);
    sql.exec("INSERT INTO further_parts VALUES (?, ?, ?)", sequence, start / PART_BYTES, part);
  }

  const session = sessionHash(envelope);
  for (const [index, { id, hook }] of deliveries.entries()) {
    const row = sequence * ROWS_PER_EVENT + index;
    sql.exec(INSERT_DELIVERY, row, id, laneOf(hook), hook.type, sequence, session, body.length, nowMs);
  }

  if (idempotencyKey !== undefined) {
    sql.exec("INSERT OR REPLACE INTO idempotency_keys VALUES (?, ?, ?)", idempotencyKey, envelope.traceId, nowMs);
  }
}

/** True only for the first request with this key, for as long as keys are kept. */
export function claimKey(sql: SqlStorage, key: string, nowMs: number): boolean {
  return sql.exec("INSERT OR IGNORE INTO idempotency_keys VALUES (?, '', ?)", key, nowMs).rowsWritten > 0;
}

export function hasDelivery(sql: SqlStorage, id: string | undefined): boolean {
  return sql.exec("SELECT 1 FROM deliveries WHERE id = ?", id).toArray().length > 0;
}

/** The receipt for a submission that must not be stored again. */
export function findDuplicate(sql: SqlStorage, submission: Submission, nowMs: number): Receipt | undefined {
  const { idempotencyKey, isRepeat, deliveries } = submission;
  if (isRepeat && hasDelivery(sql, deliveries[0]?.id)) return { kind: "stored" };

  if (idempotencyKey === undefined) return undefined;
  const query = "SELECT trace_id FROM idempotency_keys WHERE key = ? AND at_ms > ?";
  const [first] = sql.exec<{ trace_id: string }>(query, idempotencyKey, nowMs - IDEMPOTENCY_MS);
  return first && { kind: "duplicate", traceId: first.trace_id };
}

/** These deliveries with their events. */
export function readEvents(sql: SqlStorage, deliveries: readonly ReadyDelivery[]): PendingDelivery[] {
  const query = "SELECT sequence, envelope, body FROM json_each(?) CROSS JOIN events ON sequence = value";
  const sequences = JSON.stringify(deliveries.map(({ sequence }) => sequence));
  return Array.from(
    sql.exec(query, sequences).raw<[number, string, ArrayBuffer]>(),
    ([sequence, envelope, start], index) => {
      const { id, retries, batchLimit } = deliveries[index] as ReadyDelivery;
      const body = start.byteLength < PART_BYTES ? new Uint8Array(start) : withFurtherParts(sql, sequence, start);
      return { id, sequence, retries, batchLimit, envelope: JSON.parse(envelope), body };
    },
  );
}

/** Whether the delivery is of an alert. */
export function carriesAlert(sql: SqlStorage, deliveryId: string): boolean {
  const query = "SELECT 1 FROM deliveries CROSS JOIN events USING (sequence) WHERE id = ? AND envelope ->> 'event' = ?";
  return sql.exec(query, deliveryId, ALERT_ROW.name).toArray().length > 0;
}

function withFurtherParts(sql: SqlStorage, sequence: number, start: ArrayBuffer): Uint8Array {
  const query = "SELECT body FROM further_parts WHERE sequence = ? ORDER BY part";
  const further = Array.from(sql.exec<{ body: ArrayBuffer }>(query, sequence), ({ body }) => body);
  return Buffer.concat([start, ...further].map((part) => new Uint8Array(part)));
}
