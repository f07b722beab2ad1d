import { Buffer } from "node:buffer";
import { ALERT_ROW } from "../../../shared/core/formats/events.ts";
import {
  type HookRef,
  type PendingDelivery,
  type Receipt,
  type Submission,
  sessionHash,
} from "../../../shared/platform/objects/outbox.ts";
import { cached } from "../../../shared/util/cached.ts";
import type { ReadyDelivery } from "./queue.ts";
import { addTally, type Tally } from "./recount.ts";
import { ROWS_PER_EVENT, WITH_ENVELOPES } from "./schema.ts";

/** A row holds at most 2 MB. */
const PART_BYTES = 1_000_000;
export const IDEMPOTENCY_MS = 24 * 3_600_000;

/** A pack is read whole, and written again whenever one of its events has to be overwritten. */
const PACK_BYTES = 128 * 1024;

const INSERT_DELIVERY = `
  INSERT OR FAIL INTO deliveries
    (row, id, lane, type, sequence, session_hash, bytes, at_ms, pack, body_at, own_envelope, queue_state)
  VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, CASE
    WHEN EXISTS (SELECT 1 FROM deliveries WHERE lane = ?3 AND queue_state = 'holding' AND session_hash = ?6) THEN 'held'
    ELSE 'ready' END)`;

/** Keeps each session's order. `laneOf` gives the number of a hook's lane. */
export function storeEvents(
  sql: SqlStorage,
  submissions: readonly Submission[],
  laneOf: (hook: HookRef) => number,
  nowMs: number,
): void {
  const [used] = sql.exec<{ seq: number }>("SELECT seq FROM sqlite_sequence WHERE name = 'events'");
  let last = used?.seq ?? 0;
  const added = new Map<number, Tally>();
  for (const together of inPacks(submissions)) {
    last += together.length;
    insertBodies(sql, last, together);
    const isPack = together.length > 1;
    const session = sessionHash((together[0] as Submission).envelope);
    let bodyAt = 0;
    for (const [position, { envelope, body, deliveries }] of together.entries()) {
      const sequence = last - together.length + 1 + position;
      const place = isPack ? [last, bodyAt, JSON.stringify(envelope)] : [null, 0, null];
      for (const [index, { id, hook }] of deliveries.entries()) {
        const row = sequence * ROWS_PER_EVENT + index;
        const lane = laneOf(hook);
        sql.exec(INSERT_DELIVERY, row, id, lane, hook.type, sequence, session, body.length, nowMs, ...place);
        const tally = cached(added, lane, () => ({ lane, status: "pending", count: 0, bytes: 0 }));
        tally.count++;
        tally.bytes += body.length;
      }
      bodyAt += body.length;
    }
  }
  for (const tally of added.values()) addTally(sql, tally, 1);
}

/** A pack has one session, so that erasing a session removes whole rows. */
function inPacks(submissions: readonly Submission[]): Submission[][] {
  const packs: Submission[][] = [];
  const open = new Map<string, { events: Submission[]; bytes: number }>();
  for (const submission of submissions) {
    const { envelope, body } = submission;
    const session = `${envelope.sender}\n${envelope.sessionId}`;
    let pack = open.get(session);
    if (!pack || pack.bytes + body.length > PACK_BYTES) {
      pack = { events: [], bytes: 0 };
      open.set(session, pack);
      packs.push(pack.events);
    }
    pack.events.push(submission);
    pack.bytes += body.length;
  }
  return packs;
}

function insertBodies(sql: SqlStorage, sequence: number, together: readonly Submission[]): void {
  const { envelope, body } =
    together.length === 1
      ? (together[0] as Submission)
      : { envelope: {}, body: Buffer.concat(together.map((each) => each.body)) };
  const insert = "INSERT OR FAIL INTO events (sequence, count, envelope, body) VALUES (?, ?, ?, ?)";
  sql.exec(insert, sequence, together.length, JSON.stringify(envelope), body.subarray(0, PART_BYTES));
  for (let start = PART_BYTES; start < body.length; start += PART_BYTES) {
    const part = body.subarray(start, start + PART_BYTES);
    sql.exec("INSERT INTO further_parts VALUES (?, ?, ?)", sequence, start / PART_BYTES, part);
  }
}

export function rememberKey(sql: SqlStorage, { idempotencyKey, envelope }: Submission, nowMs: number): void {
  if (idempotencyKey === undefined) return;
  sql.exec("INSERT OR REPLACE INTO idempotency_keys VALUES (?, ?, ?)", idempotencyKey, envelope.traceId, nowMs);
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

/** These deliveries with their events. One that has been erased meanwhile is left out. */
export function readEvents(sql: SqlStorage, deliveries: readonly ReadyDelivery[]): PendingDelivery[] {
  const query = "SELECT sequence, envelope, body FROM json_each(?) CROSS JOIN events ON sequence = value";
  const wanted = JSON.stringify([...new Set(deliveries.map(({ storedIn }) => storedIn))]);
  const rows = sql.exec<{ sequence: number; envelope: string; body: ArrayBuffer }>(query, wanted);
  const stored = new Map(Array.from(rows, (row) => [row.sequence, row]));

  return deliveries.flatMap(({ id, sequence, retries, batchLimit, bytes, storedIn, bodyAt, ownEnvelope }) => {
    const row = stored.get(storedIn);
    if (!row) return [];
    const body =
      bytes > PART_BYTES
        ? withFurtherParts(sql, sequence, row.body)
        : new Uint8Array(row.body.slice(bodyAt, bodyAt + bytes));
    return { id, sequence, retries, batchLimit, envelope: JSON.parse(ownEnvelope ?? row.envelope), body };
  });
}

/** Whether the delivery is of an alert. */
export function carriesAlert(sql: SqlStorage, deliveryId: string): boolean {
  const query = `SELECT 1 FROM ${WITH_ENVELOPES} WHERE id = ? AND envelope ->> 'event' = ?`;
  return sql.exec(query, deliveryId, ALERT_ROW.name).toArray().length > 0;
}

function withFurtherParts(sql: SqlStorage, sequence: number, start: ArrayBuffer): Uint8Array {
  const query = "SELECT body FROM further_parts WHERE sequence = ? ORDER BY part";
  const further = Array.from(sql.exec<{ body: ArrayBuffer }>(query, sequence), ({ body }) => body);
  return Buffer.concat([start, ...further].map((part) => new Uint8Array(part)));
}
