import type { Alert } from "../raise-alert.ts";

/** The first of a kind is raised at once. Those that follow it are counted, and raised together. */
const ALERT_INTERVAL_MS = 60_000;

export function noteAlert(sql: SqlStorage, alert: Alert, nowMs: number): void {
  const query = `
    INSERT INTO alerts VALUES (?1, ?2, ?5, ?3, ?4)
    ON CONFLICT DO UPDATE SET count = count + ?5, details = ?3`;
  sql.exec(query, alert.kind, alert.hookId ?? "", JSON.stringify(alert), nowMs, alert.count);
}

export function nextAlertAtMs(sql: SqlStorage): number {
  const query = "SELECT min(due_ms) AS at FROM alerts WHERE count > 0";
  return sql.exec<{ at: number | null }>(query).one().at ?? Number.POSITIVE_INFINITY;
}

/** An alert stays noted until its own deliveries are stored. */
export async function raiseDueAlerts(
  sql: SqlStorage,
  raise: (alert: Alert) => Promise<void>,
  nowMs: number,
): Promise<void> {
  sql.exec("DELETE FROM alerts WHERE count = 0 AND due_ms <= ?", nowMs);

  const query = "SELECT kind, hook_id, count, details FROM alerts WHERE due_ms <= ?";
  const due = sql.exec<{ kind: string; hook_id: string; count: number; details: string }>(query, nowMs).toArray();
  for (const { kind, hook_id, count, details } of due) {
    await raise({ ...JSON.parse(details), count });
    const raised = "UPDATE alerts SET count = count - ?, due_ms = ? WHERE kind = ? AND hook_id = ?";
    sql.exec(raised, count, nowMs + ALERT_INTERVAL_MS, kind, hook_id);
  }
}
