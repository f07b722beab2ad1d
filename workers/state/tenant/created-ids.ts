const KEPT_MS = 24 * 60 * 60_000;

/** The id that the first request with this idempotency key proposed, within a day. */
export function firstIdFor(sql: SqlStorage, idempotencyKey: string, proposedId: string): string {
  const nowMs = Date.now();
  sql.exec("DELETE FROM created_ids WHERE atMs < ?", nowMs - KEPT_MS);
  sql.exec("INSERT OR IGNORE INTO created_ids VALUES (?, ?, ?)", idempotencyKey, proposedId, nowMs);
  return sql.exec<{ id: string }>("SELECT id FROM created_ids WHERE idempotencyKey = ?", idempotencyKey).one().id;
}
