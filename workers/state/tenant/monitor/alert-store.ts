import type { PageRange } from "../../../../shared/platform/objects/tenant.ts";
import type { OpenAlert } from "../../../../shared/protocol/alert.ts";

/** Trouble that holds now. Its `id` stays the same for as long as it does. */
export type Condition = Omit<OpenAlert, "since"> & { /** What is said when it is over. */ endMessage: string };

/** That a condition has started or ended. */
export type News = Condition & Pick<OpenAlert, "since"> & { status: "firing" | "resolved" };

const UNTOLD = "(NOT isRaised OR hasEnded)";
const NEWS_AT_ONCE = 5000;

/** The conditions that hold, and those whose end is still to be told. Even the briefest is raised, and then resolved. */
export class AlertStore {
  constructor(private readonly sql: SqlStorage) {}

  get hasNews(): boolean {
    return this.sql.exec(`SELECT 1 FROM alerts WHERE ${UNTOLD} LIMIT 1`).toArray().length > 0;
  }

  idsIn(scope: string): Set<string> {
    const rows = this.sql.exec<{ id: string }>("SELECT id FROM alerts WHERE scope = ? AND NOT hasEnded", scope);
    return new Set(Array.from(rows, ({ id }) => id));
  }

  /** Makes these the only conditions of their scope, and says whether any started or ended. Else it writes nothing. */
  set(scope: string, conditions: readonly Condition[], nowMs: number): boolean {
    const ended = this.idsIn(scope);
    const started = conditions.filter(({ id }) => !ended.delete(id));

    const start = "INSERT INTO alerts VALUES (?, ?, ?, FALSE, FALSE) ON CONFLICT DO UPDATE SET hasEnded = FALSE";
    const since = new Date(nowMs).toISOString();
    for (const condition of started) this.sql.exec(start, condition.id, scope, JSON.stringify({ ...condition, since }));
    for (const id of ended) this.sql.exec("UPDATE alerts SET hasEnded = TRUE WHERE id = ?", id);
    return started.length + ended.size > 0;
  }

  open({ after = "", limit }: PageRange): OpenAlert[] {
    const query = "SELECT json FROM alerts WHERE id > ? AND NOT hasEnded ORDER BY id LIMIT ?";
    return Array.from(this.sql.exec<{ json: string }>(query, after, limit), ({ json }) => {
      const { endMessage: _, ...alert } = JSON.parse(json);
      return alert;
    });
  }

  news(): News[] {
    const query = `SELECT json, isRaised FROM alerts WHERE ${UNTOLD} ORDER BY id LIMIT ?`;
    const rows = this.sql.exec<{ json: string; isRaised: number }>(query, NEWS_AT_ONCE);
    return Array.from(rows, ({ json, isRaised }) => ({
      ...JSON.parse(json),
      status: isRaised ? "resolved" : "firing",
    }));
  }

  /** A condition that came back while its end was being told is raised again. */
  noteTold({ id, status }: News): void {
    if (status === "resolved") this.sql.exec("DELETE FROM alerts WHERE id = ? AND hasEnded", id);
    this.sql.exec("UPDATE alerts SET isRaised = ? WHERE id = ?", Number(status === "firing"), id);
  }
}
