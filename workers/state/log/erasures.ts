import { type Chunk, filterChunk, type TraceHead } from "../../../shared/platform/traces/chunk.ts";
import { timeOfId } from "../../../shared/protocol/ids.ts";
import { MAX_HOOK_TIMEOUT_MS } from "../../../shared/protocol/limits.ts";
import { chunksIn, deleteChunk, rewriteChunk, wipeChunk } from "./chunks.ts";
import { termsOfFilter } from "./filter.ts";

/** Sessions that were erased lately, whose last traces may still be on their way. */
export const ERASURES_SCHEMA = "CREATE TABLE erasures (sessionId TEXT NOT NULL, sender TEXT, atMs INTEGER NOT NULL);";

export type Erasure = { sessionId: string; sender: string | null; atMs: number };

const CHUNKS_PER_TURN = 20;

/** Returns whether any chunk had to be rewritten. */
export async function eraseTraces(sql: SqlStorage, erasure: Erasure): Promise<boolean> {
  sql.exec("INSERT INTO erasures VALUES (?, ?, ?)", erasure.sessionId, erasure.sender, erasure.atMs);

  const terms = termsOfFilter({ session: erasure.sessionId });
  let rewritten = 0;
  for (const chunk of chunksIn(sql, { sinceMs: 0, untilMs: erasure.atMs, terms, withBodies: true })) {
    const rest = filterChunk(chunk, (head) => !covers(erasure, head));
    wipeChunk(sql, chunk.key);
    if (rest) rewriteChunk(sql, chunk.key, rest);
    else deleteChunk(sql, chunk.key);
    if (++rewritten % CHUNKS_PER_TURN === 0) await scheduler.wait(1);
  }
  return rewritten > 0;
}

export function withoutErased(sql: SqlStorage, chunks: Chunk[]): Chunk[] {
  const oldestMs = Math.min(...chunks.map((chunk) => chunk.oldestMs));
  const erasures = sql.exec<Erasure>("SELECT * FROM erasures WHERE atMs >= ?", oldestMs).toArray();
  if (erasures.length === 0) return chunks;
  return chunks.flatMap((chunk) => filterChunk(chunk, (head) => !erasures.some((one) => covers(one, head))) ?? []);
}

/** Forgets the erasures that no event can have outlasted, and says whether any is left. */
export function trimErasures(sql: SqlStorage, nowMs: number): boolean {
  sql.exec("DELETE FROM erasures WHERE atMs < ?", nowMs - MAX_HOOK_TIMEOUT_MS);
  return sql.exec("SELECT 1 FROM erasures LIMIT 1").toArray().length > 0;
}

function covers({ sessionId, sender, atMs }: Erasure, head: TraceHead): boolean {
  return head.sessionId === sessionId && (sender ?? head.sender) === head.sender && timeOfId(head.id) <= atMs;
}
