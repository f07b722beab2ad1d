import type { TenantConfig } from "../../../shared/protocol/config.ts";
import type { Attempt, DeliveryStatus } from "../../../shared/protocol/delivery.ts";
import { firstIdAt } from "../../../shared/protocol/ids.ts";
import { DEFAULT_RETENTION_DAYS } from "../../../shared/protocol/limits.ts";
import { DEFAULT_PENDING_BYTES, DEFAULT_TRACE_BYTES } from "../../../shared/protocol/tenant.ts";
import { IDEMPOTENCY_MS } from "./events.ts";
import { recordAttempt } from "./queue.ts";
import { bytesWith } from "./quota.ts";
import { deleteDeliveries, recount } from "./recount.ts";
import { IS_LISTED, ofEvent, ROW_BYTES } from "./schema.ts";
import { wipeBodies, wipeResponses } from "./wipe.ts";

const DAY_MS = 86_400_000;
const STEP_ROWS = 500;
/** Events wait while a step overwrites bodies. */
const STEP_BYTES = 8_000_000;
const MAX_SHARD_FINISHED_BYTES = 1_250_000_000;
/** A delivery that has been due this long, behind a paused hook or a dead receiver, is listed as dead. */
const OVERDUE_MS = DEFAULT_RETENTION_DAYS * DAY_MS;
const OVERDUE_CHECK_MS = 3_600_000;

const STRIPPED_KEY = "strippedUntil";
const DELIVERED = ["succeeded", "skipped"] as const;

export interface Retention {
  keepMs: number;
  payloads: boolean;
  /** Dead deliveries have a quota of their own, so that a busy hook cannot push out what another has yet to recover. */
  quotas: [DeliveryStatus, number][];
}

export function retentionOf({ settings, tenant }: TenantConfig, shards: number): Retention {
  const share = (bytes: number): number => Math.min(bytes / shards, MAX_SHARD_FINISHED_BYTES);
  const doneBytes = share(tenant.quotas.traceBytes ?? DEFAULT_TRACE_BYTES);
  return {
    // Never longer: a body is masked only when it is shown, and replaced secrets are not remembered for ever.
    keepMs: Math.min(settings.retention?.days ?? Infinity, DEFAULT_RETENTION_DAYS) * DAY_MS,
    payloads: settings.retention?.payloads ?? true,
    quotas: [
      ["succeeded", doneBytes * 0.9],
      ["skipped", doneBytes * 0.1],
      ["dead", share(Math.max(tenant.quotas.pendingBytes ?? 0, DEFAULT_PENDING_BYTES))],
    ],
  };
}

/** Removes a bounded amount of what retention no longer covers. `more` says that there may be more. */
export function sweepStep(
  sql: SqlStorage,
  kv: SyncKvStorage,
  retention: Retention,
  nowMs: number,
): { more: boolean; removedAny: boolean } {
  const { quotas, keepMs, payloads } = retention;
  const expired = quotas.flatMap(([status, bytes]) => oldest(sql, status, bytes, nowMs - keepMs));
  const rows = expired.map(({ row }) => row);
  // What the quota pushes out is written over by the next events.
  const toWipe = payloads ? expired.filter(({ at_ms }) => at_ms <= nowMs - keepMs) : expired;
  wipeBodies(sql, eventsWithout(sql, toWipe, `NOT ${IS_LISTED}`, JSON.stringify(rows)));
  deleteDeliveries(sql, rows);
  const stripped = payloads ? [] : DELIVERED.flatMap((status) => stripPayloads(sql, kv, status, nowMs));

  const expiredKeys = `SELECT key FROM idempotency_keys WHERE at_ms <= ? LIMIT ${STEP_ROWS}`;
  const keys = sql.exec(`DELETE FROM idempotency_keys WHERE key IN (${expiredKeys})`, nowMs - IDEMPOTENCY_MS);
  sql.exec("DELETE FROM gaps WHERE to_ms < ?", nowMs - DEFAULT_RETENTION_DAYS * DAY_MS);
  const more = isFull(expired) || isFull(stripped) || keys.rowsWritten >= STEP_ROWS;
  return { more, removedAny: toWipe.length + stripped.length > 0 };
}

type Finished = { row: number; sequence: number; at_ms: number; bytes: number };

/** The first of these, up to the one that fills a step. */
function stepOf(deliveries: Finished[]): Finished[] {
  let total = 0;
  return deliveries.filter(({ bytes }) => {
    total += bytes;
    return total - bytes < STEP_BYTES;
  });
}

function isFull(step: Finished[]): boolean {
  return step.length >= STEP_ROWS || step.reduce((total, { bytes }) => total + bytes, 0) >= STEP_BYTES;
}

/** One step's share of the deliveries that are too old, or over the quota. */
function oldest(sql: SqlStorage, status: DeliveryStatus, quotaBytes: number, beforeMs: number): Finished[] {
  const query = `
    SELECT row, sequence, at_ms, bytes FROM deliveries
    WHERE status = ? AND queue_state IS NULL ORDER BY at_ms LIMIT ${STEP_ROWS}`;

  let excessBytes = bytesWith(sql, status) - quotaBytes;
  const expired: Finished[] = [];
  for (const delivery of stepOf(sql.exec<Finished>(query, status).toArray())) {
    if (delivery.at_ms > beforeMs && excessBytes <= 0) break;
    expired.push(delivery);
    excessBytes -= delivery.bytes + ROW_BYTES;
  }
  return expired;
}

/** Drops the body of each event that has reached all its hooks. A dead delivery keeps its body, to be recovered. */
function stripPayloads(sql: SqlStorage, kv: SyncKvStorage, status: DeliveryStatus, nowMs: number): Finished[] {
  const key = `${STRIPPED_KEY}:${status}`;
  const query = `
    SELECT row, sequence, at_ms, bytes FROM deliveries
    WHERE status = ? AND queue_state IS NULL AND (at_ms, row) > (?, ?) AND at_ms < ?
    ORDER BY at_ms, row LIMIT ${STEP_ROWS}`;
  const after = kv.get<[number, number]>(key) ?? [0, 0];
  const done = stepOf(sql.exec<Finished>(query, status, ...after, nowMs).toArray());
  wipeBodies(sql, eventsWithout(sql, done, "status IN ('pending', 'dead')"));
  for (const { row } of done) wipeResponses(sql, row);

  const last = done.at(-1);
  if (last) kv.put(key, [last.at_ms, last.row]);
  return done;
}

/** Of these deliveries' events, the ones that have no delivery which meets the condition. */
function eventsWithout(sql: SqlStorage, deliveries: Finished[], condition: string, ...values: string[]): number[] {
  const query = `
    SELECT listed.value FROM json_each(?) AS listed
    WHERE NOT EXISTS (SELECT 1 FROM deliveries WHERE ${ofEvent("listed.value")} AND ${condition})`;
  const sequences = JSON.stringify(deliveries.map(({ sequence }) => sequence));
  return Array.from(sql.exec<{ value: number }>(query, sequences, ...values), ({ value }) => value);
}

/** Lists a bounded number of these lanes' overdue deliveries as dead, and returns them. */
export function expireOverdue(
  sql: SqlStorage,
  lanes: readonly number[],
  nowMs: number,
): { id: string; hookId: string; attempt: Attempt }[] {
  const query = `
    SELECT row, id, hook_id FROM deliveries CROSS JOIN lanes USING (lane)
    WHERE id < ? AND +queue_state = 'ready' AND at_ms < ? AND +lane IN (SELECT value FROM json_each(?))
    LIMIT ${STEP_ROWS}`;
  const attempt: Attempt = {
    at: new Date(nowMs).toISOString(),
    durationMs: 0,
    outcome: "failed",
    cause: "expired",
    message: `Not attempted within ${DEFAULT_RETENTION_DAYS} days, because its hook was paused, disabled or failing.`,
  };

  const beforeMs = nowMs - OVERDUE_MS;
  const overdue = sql
    .exec<{ row: number; id: string; hook_id: string }>(
      query,
      firstIdAt("dlv", beforeMs),
      beforeMs,
      JSON.stringify(lanes),
    )
    .toArray();
  const rows = overdue.map(({ row }) => row);
  recount(sql, rows, () => recordAttempt(sql, rows, { attempt }, nowMs));
  return overdue.map(({ id, hook_id }) => ({ id, hookId: hook_id, attempt }));
}

/** When a sweep will next find something to do, if nothing happens before. */
export function nextSweepAtMs(sql: SqlStorage, { keepMs }: Retention, nowMs: number): number {
  const query = `
    SELECT min(at) AS at FROM (
      SELECT min(at_ms) + ? AS at FROM deliveries
        WHERE status IN ('succeeded', 'skipped', 'dead') AND queue_state IS NULL
      UNION ALL SELECT ? FROM tallies WHERE status = 'pending' AND count > 0
      UNION ALL SELECT min(at_ms) + ${IDEMPOTENCY_MS} FROM idempotency_keys)`;
  return sql.exec<{ at: number | null }>(query, keepMs, nowMs + OVERDUE_CHECK_MS).one().at ?? Number.POSITIVE_INFINITY;
}
