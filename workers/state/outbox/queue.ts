import type { Report } from "../../../shared/platform/objects/outbox.ts";
import { RETRYING, STORED_IN } from "./schema.ts";

/** A delivery that is due. */
export type ReadyDelivery = {
  row: number;
  id: string;
  sessionHash: number;
  sequence: number;
  retries: number;
  bytes: number;
  atMs: number;
  batchLimit: number | null;
  storedIn: number;
  bodyAt: number;
  ownEnvelope: string | null;
};

/**
 * A lane's next ready deliveries, session by session and in order within each. It starts after the given session and
 * wraps around, so that every session is served. It steps over busy sessions, however long their backlog is.
 */
export function nextReady(
  sql: SqlStorage,
  lane: number,
  after: number,
  busy: ReadonlySet<number>,
  limit: number,
): ReadyDelivery[] {
  // The rows come in the order of the ranges and then of the index. A limit that is bound would be planned each time.
  const query = `
    SELECT row, deliveries.id, session_hash AS sessionHash, sequence, retries, bytes, at_ms AS atMs,
      batch_limit AS batchLimit, ${STORED_IN} AS storedIn, body_at AS bodyAt, own_envelope AS ownEnvelope
    FROM json_each(?) CROSS JOIN deliveries INDEXED BY pending
    WHERE lane = ? AND queue_state = 'ready' AND session_hash > value ->> 0 AND session_hash < value ->> 1
    LIMIT ${limit}`;
  return sql.exec<ReadyDelivery>(query, JSON.stringify(freeRanges(after, busy)), lane).toArray();
}

/** The open intervals between busy sessions, beginning just past `after`. */
function freeRanges(after: number, busy: ReadonlySet<number>): [number, number][] {
  const edges = [-1, after + 0.5, ...busy, 2 ** 32].sort((a, b) => a - b);
  const ranges = edges.slice(1).map((to, index): [number, number] => [edges[index] as number, to]);
  const first = ranges.findIndex(([from]) => from > after);
  return [...ranges.slice(first), ...ranges.slice(0, first)];
}

/** Records an attempt and moves its deliveries on, within a `recount`. Returns whether that left them dead. */
export function recordAttempt(
  sql: SqlStorage,
  rows: readonly number[],
  report: Omit<Report, "count">,
  nowMs: number,
): boolean {
  const { attempt, retryInMs, receiver } = report;
  const line = `${JSON.stringify(attempt)}\n`;
  const update = (changes: string, ...values: SqlStorageValue[]): void => {
    const append = "attempt_count = attempt_count + 1, attempt_lines = attempt_lines || ?1";
    // The first failure of a batch may hold back the rest of its session, which then spends no retry.
    const query = `UPDATE OR FAIL deliveries SET ${append} ${changes} WHERE row = ?2 AND queue_state IS NOT 'held'`;
    for (const row of rows) sql.exec(query, line, row, ...values);
  };

  // The hook is paused or the batch is split, and each delivery keeps its place at the head of its session.
  if (receiver?.kind === "gone") update("");
  else if (report.splits) update(", batch_limit = ?3", Math.ceil(rows.length / 2));
  else if (retryInMs !== undefined) {
    const changes =
      ", status = 'pending', queue_state = ?3, at_ms = ?4, retries = retries + 1, hastened = hastened OR ?5";
    update(changes, report.holdsSession ? "holding" : "waiting", nowMs + retryInMs, receiver?.kind === "down" ? 0 : 1);
  } else {
    const status = attempt.outcome === "failed" ? "dead" : attempt.outcome;
    update(", status = ?3, queue_state = NULL, at_ms = ?4", status, nowMs);
    return status === "dead";
  }
  return false;
}

export function readyDueRetries(sql: SqlStorage, nowMs: number): void {
  sql.exec(`UPDATE deliveries SET queue_state = 'ready' WHERE ${RETRYING} AND at_ms <= ?`, nowMs);
}

export function nextRetryAtMs(sql: SqlStorage): number {
  const query = `SELECT min(at_ms) AS at FROM deliveries WHERE ${RETRYING}`;
  return sql.exec<{ at: number | null }>(query).one().at ?? Number.POSITIVE_INFINITY;
}

/**
 * Once a receiver is back, what failed while it was down need not wait hours for its retry. The early attempt is
 * an extra one, and each delivery gets only one, so that events which the receiver always rejects still die.
 */
export function hastenRetries(sql: SqlStorage, lane: number, nowMs: number): void {
  const query = `
    UPDATE deliveries SET queue_state = 'ready', at_ms = ?, retries = retries - 1, hastened = 1
    WHERE lane = ? AND ${RETRYING} AND NOT hastened`;
  sql.exec(query, nowMs, lane);
}

/** Someone asked for these attempts, so they are extra ones too, however often they are asked for. */
export function readyAllRetries(sql: SqlStorage, lane: number, nowMs: number): void {
  const query = `UPDATE deliveries SET queue_state = 'ready', at_ms = ?, retries = retries - 1 WHERE lane = ? AND ${RETRYING}`;
  sql.exec(query, nowMs, lane);
}

export function pendingIn(sql: SqlStorage, lane: number): number {
  return sql.exec<{ count: number }>("SELECT count FROM tallies WHERE status = 'pending' AND lane = ?", lane).one()
    .count;
}

export function lanesWithWork(sql: SqlStorage): string[] {
  const query = `
    SELECT hook_id FROM lanes
    WHERE EXISTS (SELECT 1 FROM deliveries WHERE deliveries.lane = lanes.lane AND queue_state = 'ready')`;
  return Array.from(sql.exec<{ hook_id: string }>(query), ({ hook_id }) => hook_id);
}
