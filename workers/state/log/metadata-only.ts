import { withoutContent } from "../../../shared/core/pipeline/trace-record.ts";
import { headsOf, packTrace, unpackTrace } from "../../../shared/platform/traces/chunk.ts";
import { chunksAfter, rewriteChunk, wipeChunk } from "./chunks.ts";

/** The last chunk, in the order of storing, that holds only metadata. It is set while the tenant keeps no more. */
export const STRIPPED_KEY = "strippedSeq";

const CHUNKS_PER_TURN = 20;

/** Drops the payloads and replies of the traces that still have any. Returns whether any chunk was rewritten. */
export async function stripContent({ sql, kv }: DurableObjectStorage): Promise<boolean> {
  let read = 0;
  let changedAny = false;
  for (const chunk of chunksAfter(sql, kv.get<number>(STRIPPED_KEY) ?? 0, true)) {
    const lines = chunk.bodies.split("\n");
    const traces = headsOf(chunk).map((head, index) =>
      packTrace(withoutContent(unpackTrace(head, lines[index] ?? ""))),
    );
    const bodies = traces.map(({ body }) => body).join("\n");
    if (bodies.length < chunk.bodies.length) {
      wipeChunk(sql, chunk.key);
      rewriteChunk(sql, chunk.key, { ...chunk, heads: traces.map(({ head }) => head).join("\n"), bodies });
      changedAny = true;
    }
    kv.put(STRIPPED_KEY, chunk.seq);
    if (++read % CHUNKS_PER_TURN === 0) await scheduler.wait(1);
  }
  return changedAny;
}
