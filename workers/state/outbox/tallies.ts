import { addCounts } from "../../../shared/platform/delivery/backlog.ts";
import type { Backlog, HookBacklog } from "../../../shared/protocol/delivery.ts";
import { type ReceiverBackoff, waitsUntilMs } from "./backoff.ts";
import type { Gaps } from "./gaps.ts";
import type { Quota } from "./quota.ts";
import { RETRYING, ROW_BYTES } from "./schema.ts";

export const EMPTY_BACKLOG: Backlog = { ...addCounts([]), refused: 0, storedBytes: 0, hooks: [], gaps: [] };

type Row = Omit<HookBacklog, "paused" | "backoffUntil" | "isFailing"> & { backoff: string; hasRetries: number };

export function readBacklog(sql: SqlStorage, { quota, gaps }: { quota: Quota; gaps: Gaps }, nowMs: number): Backlog {
  const query = `
    SELECT hook_id AS hookId, hook ->> 'name' AS hookName, backoff,
      EXISTS (SELECT 1 FROM deliveries INDEXED BY pending WHERE deliveries.lane = lanes.lane AND ${RETRYING}) AS hasRetries,
      total(count) FILTER (WHERE status = 'pending') AS pending,
      total(bytes + count * ${ROW_BYTES}) FILTER (WHERE status = 'pending') AS pendingBytes,
      total(count) FILTER (WHERE status = 'succeeded') AS succeeded,
      total(count) FILTER (WHERE status = 'dead') AS dead
    FROM lanes LEFT JOIN tallies USING (lane) GROUP BY lane`;

  const hooks = Array.from(sql.exec<Row>(query), ({ backoff: stored, hasRetries, ...hook }) => {
    const { paused, ...backoff }: ReceiverBackoff = JSON.parse(stored);
    const untilMs = waitsUntilMs(backoff);
    const backoffUntil = untilMs > nowMs ? new Date(untilMs).toISOString() : undefined;
    const isFailing = hasRetries > 0 || backoff.failures > 0 || backoff.wasRejected || backoff.askedUntilMs > nowMs;
    return { ...hook, paused, backoffUntil, isFailing: isFailing || undefined };
  });
  return { ...addCounts(hooks), refused: quota.refused, storedBytes: sql.databaseSize, hooks, gaps: gaps.list() };
}
