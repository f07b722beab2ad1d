import { addCounts } from "../../../shared/platform/delivery/backlog.ts";
import type { Backlog, HookBacklog } from "../../../shared/protocol/delivery.ts";
import { type Pace, restsUntilMs } from "./pace.ts";
import type { Quota } from "./quota.ts";
import { ROW_BYTES } from "./schema.ts";

export const EMPTY_BACKLOG: Backlog = { ...addCounts([]), refused: 0, storedBytes: 0, hooks: [], gaps: [] };

type Row = Omit<HookBacklog, "paused" | "backoffUntil"> & { pace: string };

export function readBacklog(sql: SqlStorage, quota: Quota, nowMs: number): Backlog {
  const query = `
    SELECT hook_id AS hookId, hook ->> 'name' AS hookName, pace,
      total(count) FILTER (WHERE status = 'pending') AS pending,
      total(bytes + count * ${ROW_BYTES}) FILTER (WHERE status = 'pending') AS pendingBytes,
      total(count) FILTER (WHERE status = 'succeeded') AS succeeded,
      total(count) FILTER (WHERE status = 'dead') AS dead
    FROM lanes LEFT JOIN tallies USING (lane) GROUP BY lane`;

  const hooks = Array.from(sql.exec<Row>(query), ({ pace: stored, ...hook }) => {
    const { paused, ...pace }: Pace = JSON.parse(stored);
    const untilMs = restsUntilMs(pace);
    return { ...hook, paused, backoffUntil: untilMs > nowMs ? new Date(untilMs).toISOString() : undefined };
  });
  return { ...addCounts(hooks), refused: quota.refused, storedBytes: sql.databaseSize, hooks, gaps: quota.gaps() };
}
