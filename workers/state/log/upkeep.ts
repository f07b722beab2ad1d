import type { Retention } from "../../../shared/platform/objects/log.ts";
import { headsOf, type TraceHead } from "../../../shared/platform/traces/chunk.ts";
import type { ListedTrace } from "../../../shared/protocol/activity.ts";
import { chunksAfter, deleteChunk, indexChunk, oldestChunks, wipeChunk } from "./chunks.ts";
import { listedTrace, termsOfTraces } from "./filter.ts";
import { trimLastSeen, updateLastSeen } from "./last-seen.ts";
import type { Store } from "./search.ts";
import { trimStreaks, updateStreaks } from "./streaks.ts";
import { addToTallies, trimTallies } from "./tallies.ts";

/** The last chunk, in the order of storing, that is indexed and counted. */
export const UPKEEP_SCHEMA = "CREATE TABLE indexed (seq INTEGER NOT NULL); INSERT INTO indexed VALUES (0);";

const DELETIONS_PER_TURN = 100;

/** The size of the heads that `catchUp` has yet to read. */
export function charsBehind({ sql }: Store): number {
  const query = "SELECT total(length(heads)) AS chars FROM chunks WHERE seq > (SELECT seq FROM indexed)";
  return sql.exec<{ chars: number }>(query).one().chars;
}

/**
 * Indexes and counts the chunks that were stored since the last time. This waits until there are many of them or
 * somebody reads, so that storing a small batch writes one row and no more.
 */
export function catchUp({ sql, rosters }: Store): void {
  const { seq } = sql.exec<{ seq: number }>("SELECT seq FROM indexed").one();
  const chunks = [...chunksAfter(sql, seq, false)];
  const last = chunks.at(-1);
  if (!last) return;

  const allHeads: TraceHead[] = [];
  const allTraces: ListedTrace[] = [];
  // The full-text table starts a new segment whenever keys come out of order.
  for (const chunk of chunks.toSorted((a, b) => a.key - b.key)) {
    const heads = headsOf(chunk);
    const traces = heads.map((head) => listedTrace(head, rosters.hooksOf(head.rosterDigest)));
    indexChunk(sql, chunk.key, termsOfTraces(traces));
    allHeads.push(...heads);
    allTraces.push(...traces);
  }

  const newestMs = Math.max(...chunks.map((chunk) => chunk.newestMs));
  for (const digest of new Set(allHeads.map((head) => head.rosterDigest))) rosters.markUsed(digest, newestMs);
  addToTallies(sql, allTraces);
  updateStreaks(sql, allTraces);
  updateLastSeen(sql, allHeads, rosters);
  sql.exec("UPDATE indexed SET seq = ?", last.seq);
}

/** Deletes the oldest chunks that are too old or over the quota, and says whether more must go. */
export function trim(store: Store, { keepMs, maxBytes }: Retention, nowMs: number): boolean {
  const { sql, rosters } = store;
  const cutoffMs = Math.floor(nowMs - keepMs);
  // Going a little below the quota spares a full log from trimming at every batch.
  const targetBytes = sql.databaseSize > maxBytes ? maxBytes - Math.min(maxBytes / 10, 1_000_000) : maxBytes;

  let deleted = 0;
  for (const { key, newestMs } of oldestChunks(sql, DELETIONS_PER_TURN)) {
    if (newestMs >= cutoffMs && sql.databaseSize <= targetBytes) break;
    // What the quota pushes out is written over by the next traces.
    if (newestMs < cutoffMs) wipeChunk(sql, key);
    deleteChunk(sql, key);
    deleted++;
  }

  const [oldest] = oldestChunks(sql, 1);
  rosters.deleteUnusedSince(oldest?.newestMs ?? Number.MAX_SAFE_INTEGER);
  // Counts outlive the traces that the quota pushed out, unless they are what fills it.
  if (!oldest && sql.databaseSize > maxBytes) trimSummaries(sql, nowMs, nowMs);
  return deleted === DELETIONS_PER_TURN;
}

export function trimSummaries(sql: SqlStorage, cutoffMs: number, nowMs: number): void {
  trimTallies(sql, cutoffMs, nowMs);
  trimLastSeen(sql, cutoffMs);
  trimStreaks(sql, cutoffMs);
}
