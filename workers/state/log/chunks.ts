import { CHUNK_SPAN_MS, type Chunk } from "../../../shared/platform/traces/chunk.ts";
import { zeros } from "../remains.ts";

/**
 * `key` orders chunks by the time of their newest trace, and `seq` by when they were stored. They differ when a hook
 * is slow. `chunk_terms` is a full-text table because that takes a chunk's terms as one append, where an ordinary
 * index would dirty a page for every session. It seeks only to an integer and numbers are bound as floats, hence
 * the casts.
 */
export const CHUNKS_SCHEMA = `
  CREATE TABLE chunks (key INTEGER PRIMARY KEY, seq INTEGER NOT NULL UNIQUE, oldestMs INTEGER NOT NULL,
    newestMs INTEGER NOT NULL, heads TEXT NOT NULL, bodies TEXT NOT NULL);
  CREATE VIRTUAL TABLE chunk_terms USING fts5(terms, content='', contentless_delete=1, detail=none);`;

export type StoredChunk = Pick<Chunk, keyof Chunk> & { key: number; seq: number };

export interface ChunkRange {
  sinceMs: number;
  /** Inclusive. */
  untilMs: number;
  /** Inclusive. For going on from a chunk. */
  lastKey?: number | undefined;
  /** Leaves out chunks that lack any of these. */
  terms: string[];
  withBodies: boolean;
}

const KEYS_PER_MS = 1000;

/** Does nothing if the chunk is already there. */
export function insertChunk(sql: SqlStorage, { oldestMs, newestMs, heads, bodies }: Chunk): void {
  const firstKey = newestMs * KEYS_PER_MS;
  const query = "SELECT key, heads FROM chunks WHERE key >= ? AND key < ? ORDER BY key";
  const peers = sql.exec<{ key: number; heads: string }>(query, firstKey, firstKey + KEYS_PER_MS).toArray();
  if (peers.some((peer) => peer.heads === heads)) return;

  const key = (peers.at(-1)?.key ?? firstKey - 1) + 1;
  // Starting from the clock keeps a follower's cursor good after the log was emptied.
  const seq = Math.max(lastSeq(sql) + 1, Date.now() * KEYS_PER_MS);
  sql.exec("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)", key, seq, oldestMs, newestMs, heads, bodies);
}

export function indexChunk(sql: SqlStorage, key: number, terms: string[]): void {
  sql.exec("INSERT INTO chunk_terms (rowid, terms) VALUES (?, ?)", key, terms.join(" "));
}

export function rewriteChunk(sql: SqlStorage, key: number, { heads, bodies }: Chunk): void {
  sql.exec("UPDATE chunks SET heads = ?, bodies = ? WHERE key = ?", heads, bodies, key);
}

export function wipeChunk(sql: SqlStorage, key: number): void {
  sql.exec(`UPDATE chunks SET ${zeros("heads", "bodies")} WHERE key = ?`, key);
}

export function deleteChunk(sql: SqlStorage, key: number): void {
  sql.exec("DELETE FROM chunks WHERE key = ?", key);
  sql.exec("DELETE FROM chunk_terms WHERE rowid = CAST(? AS INTEGER)", key);
}

export function bodiesOf(sql: SqlStorage, key: number): string {
  return sql.exec<{ bodies: string }>("SELECT bodies FROM chunks WHERE key = ?", key).one().bodies;
}

export function lastSeq(sql: SqlStorage): number {
  return sql.exec<{ seq: number | null }>("SELECT max(seq) AS seq FROM chunks").one().seq ?? 0;
}

export function oldestChunks(sql: SqlStorage, limit: number): Pick<StoredChunk, "key" | "newestMs">[] {
  const query = "SELECT key, newestMs FROM chunks ORDER BY key LIMIT ?";
  return sql.exec<{ key: number; newestMs: number }>(query, limit).toArray();
}

/** In the order of storing. */
export function* chunksAfter(sql: SqlStorage, seq: number, withBodies: boolean): Generator<StoredChunk> {
  const query = `SELECT ${columns(withBodies)} FROM chunks WHERE seq > ? ORDER BY seq LIMIT 1`;
  let [chunk] = sql.exec<StoredChunk>(query, seq).toArray();
  while (chunk) {
    yield chunk;
    [chunk] = sql.exec<StoredChunk>(query, chunk.seq).toArray();
  }
}

/**
 * The chunks that may hold a trace of the range, newest first. No cursor is open between two of them,
 * so the caller may write, wait or stop at any point.
 */
export function* chunksIn(sql: SqlStorage, range: ChunkRange): Generator<StoredChunk> {
  const query = `SELECT ${columns(range.withBodies)} FROM chunks WHERE key = ?`;
  let endKey = Math.min((range.untilMs + CHUNK_SPAN_MS + 1) * KEYS_PER_MS, (range.lastKey ?? Infinity) + 1);

  for (;;) {
    const keys = keysBefore(sql, endKey, range);
    if (keys.length === 0) return;
    for (const { key } of keys) {
      yield* sql.exec<StoredChunk>(query, key).toArray();
      endKey = key;
    }
  }
}

function keysBefore(sql: SqlStorage, endKey: number, { sinceMs, untilMs, terms }: ChunkRange): { key: number }[] {
  const bounds = [sinceMs * KEYS_PER_MS, endKey, untilMs];
  if (terms.length === 0) {
    const query = "SELECT key FROM chunks WHERE key >= ? AND key < ? AND oldestMs <= ? ORDER BY key DESC LIMIT 64";
    return sql.exec<{ key: number }>(query, ...bounds).toArray();
  }

  const query = `SELECT key FROM chunk_terms(?) AS found CROSS JOIN chunks ON key = found.rowid
    WHERE found.rowid >= CAST(? AS INTEGER) AND found.rowid < CAST(? AS INTEGER) AND oldestMs <= ?
    ORDER BY found.rowid DESC LIMIT 64`;
  return sql.exec<{ key: number }>(query, terms.join(" "), ...bounds).toArray();
}

/** `bodies` is the last column, so a query that leaves it out never reads its pages. */
function columns(withBodies: boolean): string {
  return `key, seq, oldestMs, newestMs, heads, ${withBodies ? "bodies" : "'' AS bodies"}`;
}
