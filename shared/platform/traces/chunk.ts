import type { ListedRun } from "../../protocol/activity.ts";
import { timeOfId } from "../../protocol/ids.ts";
import type { HookRun, TraceRecord, TraceSummary } from "../../protocol/trace.ts";
import { ellipsize } from "../../util/text.ts";

/**
 * Traces travel and rest in chunks, as lines of JSON. A row, with its index entries and its share of a sync, costs
 * far more than its bytes, and nothing between the Worker and the disk has to parse a line.
 */
export interface Chunk {
  oldestMs: number;
  newestMs: number;
  /** One `TraceHead` a line: all that lists, filters and statistics read. */
  heads: string;
  /** The rest of each trace, in the same order. */
  bodies: string;
}

export interface TraceHead extends TraceSummary {
  rosterDigest: string;
  ran: Omit<ListedRun, "name" | "mode">[];
}

export type TraceBody = Omit<TraceRecord, keyof TraceHead>;

export interface PackedTrace {
  atMs: number;
  head: string;
  body: string;
}

/** No chunk covers a longer time, which tells a reader how far around a moment to look. */
export const CHUNK_SPAN_MS = 30_000;

const CHUNK_TRACES = 32;
const CHUNK_CHARS = 128_000;
/** A row holds 2 MB, and a character takes up to three bytes. */
const MAX_TRACE_CHARS = 600_000;
const LISTED_MESSAGE_CHARS = 200;

export function packTrace(record: TraceRecord): PackedTrace {
  const whole = pack(record);
  if (charsOf(whole) <= MAX_TRACE_CHARS) return whole;

  const notes = [...record.notes, "The hooks' replies were too long to keep."];
  const runs = record.runs.map(({ reply: _reply, stderr: _stderr, notes: _notes, message: _message, ...run }) => run);
  const withoutReplies = pack({ ...record, notes, runs });
  if (charsOf(withoutReplies) <= MAX_TRACE_CHARS) return withoutReplies;

  const texts = {
    payload: undefined,
    nativePayload: undefined,
    rewrittenPayload: undefined,
    answer: undefined,
    payloadTruncated: true,
  };
  return pack({ ...record, ...texts, notes, runs });
}

export function unpackTrace({ ran: _, ...head }: TraceHead, body: string): TraceRecord {
  return { ...head, ...(JSON.parse(body) as TraceBody) };
}

export function charsOf({ head, body }: PackedTrace): number {
  return head.length + body.length;
}

export function toChunks(traces: readonly PackedTrace[]): Chunk[] {
  const groups: { oldestMs: number; chars: number; traces: PackedTrace[] }[] = [];

  for (const trace of traces.toSorted((a, b) => a.atMs - b.atMs)) {
    const last = groups.at(-1);
    const chars = charsOf(trace);
    if (
      last &&
      last.traces.length < CHUNK_TRACES &&
      last.chars + chars <= CHUNK_CHARS &&
      trace.atMs - last.oldestMs <= CHUNK_SPAN_MS
    ) {
      last.traces.push(trace);
      last.chars += chars;
    } else groups.push({ oldestMs: trace.atMs, chars, traces: [trace] });
  }

  return groups.map(({ oldestMs, traces }) => ({
    oldestMs,
    newestMs: Math.max(...traces.map(({ atMs }) => atMs)),
    heads: traces.map(({ head }) => head).join("\n"),
    bodies: traces.map(({ body }) => body).join("\n"),
  }));
}

export function headsOf({ heads }: Pick<Chunk, "heads">): TraceHead[] {
  return heads.split("\n").map(parseHead);
}

export function parseHead(line: string): TraceHead {
  const head: TraceHead = JSON.parse(line);
  // Format 1 stored no agent, and had one for each format.
  head.agent ??= head.dialect;
  head.judgedBy ??= "gateway";
  return head;
}

/** The chunk with only the traces that pass, or nothing if none does. */
export function filterChunk(chunk: Chunk, keep: (head: TraceHead) => boolean): Chunk | undefined {
  const kept = headsOf(chunk).map(keep);
  if (!kept.includes(true)) return undefined;

  const keepLines = (text: string): string =>
    text
      .split("\n")
      .filter((_, index) => kept[index])
      .join("\n");
  return { ...chunk, heads: keepLines(chunk.heads), bodies: keepLines(chunk.bodies) };
}

function pack(record: TraceRecord): PackedTrace {
  const {
    configVersion,
    payload,
    nativeEvent,
    nativePayload,
    payloadBytes,
    payloadTruncated,
    facts,
    rewrittenPayload,
    answer,
    notes,
    runs,
    ...summary
  } = record;
  const head: TraceHead = Object.assign(summary, { ran: runs.filter((run) => run.outcome !== "skipped").map(brief) });
  const body: TraceBody = {
    configVersion,
    payload,
    nativeEvent,
    nativePayload,
    payloadBytes,
    payloadTruncated,
    facts,
    rewrittenPayload,
    answer,
    notes,
    runs,
  };
  return { atMs: timeOfId(record.id), head: JSON.stringify(head), body: JSON.stringify(body) };
}

function brief({
  hookId,
  outcome,
  decision,
  rewrote,
  cause,
  blocked,
  durationMs,
  message,
}: HookRun): TraceHead["ran"][number] {
  return {
    hookId,
    outcome,
    decision,
    rewrote,
    cause,
    blocked,
    durationMs,
    message: message && ellipsize(message, LISTED_MESSAGE_CHARS),
  };
}
