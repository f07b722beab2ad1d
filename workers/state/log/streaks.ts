import type { ListedTrace } from "../../../shared/protocol/activity.ts";
import { firstIdAt } from "../../../shared/protocol/ids.ts";
import { cached } from "../../../shared/util/cached.ts";

/** For each blocking hook, its failures since it last answered, with the traces of its last answer and failure. */
export const STREAKS_SCHEMA = `
  CREATE TABLE streaks (hookId TEXT PRIMARY KEY, failures INTEGER NOT NULL, answeredIn TEXT NOT NULL,
    failedIn TEXT NOT NULL) WITHOUT ROWID;`;

type Streak = { failures: number; answeredIn: string; failedIn: string };

/** Traces come late from a device that was offline. An old answer ends no streak, and an old failure starts none. */
export function updateStreaks(sql: SqlStorage, traces: readonly ListedTrace[]): void {
  const streaks = new Map<string, Streak>();
  const stored = (hookId: string): Streak =>
    sql.exec<Streak>("SELECT * FROM streaks WHERE hookId = ?", hookId).toArray()[0] ?? {
      failures: 0,
      answeredIn: "",
      failedIn: "",
    };

  for (const { id, ran } of traces.toSorted((a, b) => (a.id < b.id ? -1 : 1))) {
    for (const { hookId, mode, outcome, cause } of ran) {
      if (mode !== "blocking" || cause === "caller_left") continue;
      const streak = cached(streaks, hookId, () => stored(hookId));
      if (id < streak.answeredIn) continue;

      if (outcome === "failed") {
        streak.failures++;
        if (id > streak.failedIn) streak.failedIn = id;
      } else {
        streak.answeredIn = id;
        if (id > streak.failedIn) streak.failures = 0;
      }
    }
  }

  for (const [hookId, { failures, answeredIn, failedIn }] of streaks) {
    sql.exec("REPLACE INTO streaks VALUES (?, ?, ?, ?)", hookId, failures, answeredIn, failedIn);
  }
}

export function readStreaks(sql: SqlStorage): Map<string, number> {
  return new Map(sql.exec("SELECT hookId, failures FROM streaks WHERE failures > 0").raw<[string, number]>());
}

export function trimStreaks(sql: SqlStorage, cutoffMs: number): void {
  sql.exec("DELETE FROM streaks WHERE max(answeredIn, failedIn) < ?", firstIdAt("trc", Math.floor(cutoffMs)));
}
