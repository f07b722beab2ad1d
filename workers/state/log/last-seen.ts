import { findEvent } from "../../../shared/core/formats/events.ts";
import type { TraceHead } from "../../../shared/platform/traces/chunk.ts";
import type { LastSeen, Seen } from "../../../shared/protocol/activity.ts";
import type { Rosters } from "./rosters.ts";

export const LAST_SEEN_SCHEMA = `
  CREATE TABLE sightings (kind TEXT, name TEXT, at TEXT NOT NULL, event TEXT NOT NULL, traceId TEXT NOT NULL,
    PRIMARY KEY (kind, name)) WITHOUT ROWID;`;
export const RENAME_LAST_SEEN = "ALTER TABLE sightings RENAME TO last_seen";

const TOOL_TARGETS = ["tool_name", "tool"];
const MAX_LISTED = 2000;

export function updateLastSeen(sql: SqlStorage, heads: readonly TraceHead[], rosters: Rosters): void {
  const latest: Record<keyof Seen | "failures", Map<string, TraceHead>> = {
    tools: new Map(),
    senders: new Map(),
    sources: new Map(),
    hooks: new Map(),
    failures: new Map(),
  };

  for (const head of heads.toSorted((a, b) => (a.id < b.id ? -1 : 1))) {
    latest.senders.set(head.sender, head);
    if (head.target && namesTool(head)) latest.tools.set(head.target, head);
    for (const { hookId, outcome, cause } of head.ran) {
      const origin = rosters.hooksOf(head.rosterDigest).get(hookId)?.origin;
      if (origin?.kind === "import") latest.sources.set(origin.source, head);
      latest.hooks.set(hookId, head);
      if (outcome === "failed" && cause !== "caller_left") latest.failures.set(hookId, head);
    }
  }

  const upsert = `INSERT INTO last_seen VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET at = excluded.at, event = excluded.event, traceId = excluded.traceId WHERE excluded.traceId > traceId`;
  for (const [kind, byName] of Object.entries(latest)) {
    for (const [name, { at, event, id }] of byName) sql.exec(upsert, kind, name, at, event, id);
  }
}

/** Without storage, every list is empty. */
export function readLastSeen(sql: SqlStorage | undefined): Seen {
  const query = "SELECT name, at, event, traceId FROM last_seen WHERE kind = ? ORDER BY traceId DESC LIMIT ?";
  const list = (kind: keyof Seen): LastSeen[] => sql?.exec<LastSeen>(query, kind, MAX_LISTED).toArray() ?? [];
  return { tools: list("tools"), senders: list("senders"), sources: list("sources"), hooks: list("hooks") };
}

export function readLastEvents(sql: SqlStorage | undefined, senders: string[]): LastSeen[] {
  const query = `SELECT name, at, event, traceId FROM last_seen
    WHERE kind = 'senders' AND name IN (SELECT value FROM json_each(?))`;
  return sql?.exec<LastSeen>(query, JSON.stringify(senders)).toArray() ?? [];
}

/** The hooks whose last run failed, each with the id of that trace. */
export function readFailingHooks(sql: SqlStorage | undefined): Record<string, string> {
  const query = `SELECT name, traceId FROM last_seen AS failure CROSS JOIN last_seen AS run USING (name, traceId)
    WHERE failure.kind = 'failures' AND run.kind = 'hooks'`;
  return Object.fromEntries(sql?.exec(query).raw<[string, string]>() ?? []);
}

export function trimLastSeen(sql: SqlStorage, cutoffMs: number): void {
  sql.exec("DELETE FROM last_seen WHERE at < ?", new Date(cutoffMs).toISOString());
}

function namesTool({ event, dialect }: TraceHead): boolean {
  return TOOL_TARGETS.includes(findEvent(event, dialect)?.matcherTarget ?? "");
}
