import { headsOf, parseHead, unpackTrace } from "../../../shared/platform/traces/chunk.ts";
import type { ListedTrace, LivePage, TraceFilter, TraceQuery } from "../../../shared/protocol/activity.ts";
import { firstIdAt, timeOfId } from "../../../shared/protocol/ids.ts";
import type { Page } from "../../../shared/protocol/page.ts";
import { expandTrace, type Trace } from "../../../shared/protocol/trace.ts";
import { bodiesOf, chunksAfter, chunksIn, type StoredChunk } from "./chunks.ts";
import { headTest, listedTrace, passes, termsOfFilter, textTest } from "./filter.ts";
import type { Rosters } from "./rosters.ts";

export interface Store {
  sql: SqlStorage;
  rosters: Rosters;
}

/** What one call may read, counting each chunk as at least a page. Locally, events wait while it does. */
const SCAN_CHARS = 2_000_000;
const PAGE_CHARS = 4096;
const MAX_LIVE_TRACES = 500;
/** The year 2200. Chunk keys are exact up to here. */
const END_OF_TIME_MS = 7_258_118_400_000;

export function findTrace({ sql, rosters }: Store, id: string): Trace | undefined {
  const atMs = timeOfId(id);
  const range = { sinceMs: atMs, untilMs: atMs, terms: [], withBodies: false };

  for (const chunk of chunksIn(sql, range)) {
    if (!chunk.heads.includes(id)) continue;
    const heads = headsOf(chunk);
    const index = heads.findIndex((head) => head.id === id);
    const [head, body] = [heads[index], bodiesOf(sql, chunk.key).split("\n")[index]];
    if (!head || !body) continue;

    const digest = head.rosterDigest;
    return expandTrace(unpackTrace(head, body), { digest, hooks: [...rosters.hooksOf(digest).values()] });
  }
  return undefined;
}

/** The cursor is a trace's id, or the start of one: the page holds what sorts before it. */
export function listTraces(
  store: Store,
  filter: TraceFilter,
  { cursor, limit, include }: Omit<TraceQuery, keyof TraceFilter>,
): Page<ListedTrace> {
  const withPayloads = include === "payload";
  const select = selector(store, filter, withPayloads);
  const { sinceMs, untilMs } = timesOf(filter);
  const startMs = Math.min(untilMs - 1, cursor === undefined ? END_OF_TIME_MS : timeOfId(cursor));
  const withBodies = withPayloads || filter.text !== undefined;
  const range = { sinceMs, untilMs: startMs, terms: termsOfFilter(filter), withBodies };

  let found: ListedTrace[] = [];
  let scannedChars = 0;
  for (const chunk of chunksIn(store.sql, range)) {
    // Chunks overlap in time, so a trace's place is certain only once it is newer than all that are left to read.
    const isSettled = ({ id }: ListedTrace): boolean => timeOfId(id) > chunk.newestMs;
    const beyondPage = found[limit];
    if (beyondPage && isSettled(beyondPage)) break;
    if (scannedChars > SCAN_CHARS && chunk.newestMs + 1 < startMs) {
      return { data: found.filter(isSettled), nextCursor: firstIdAt("", chunk.newestMs + 1) };
    }

    const matches = select(chunk).filter(({ id }) => cursor === undefined || position(id) < position(cursor));
    if (matches.length > 0) found = [...found, ...matches].sort(newestFirst).slice(0, limit + 1);
    scannedChars += costOf(chunk);
  }

  const data = found.slice(0, limit);
  return { data, nextCursor: found.length > limit ? data.at(-1)?.id : undefined };
}

/** Stops at a chunk's end when it has done enough work, so the cursor may be short of the last chunk. */
export function tracesStoredAfter(store: Store, filter: TraceFilter, cursor: string): LivePage {
  const select = selector(store, filter);
  const page: LivePage = { data: [], liveCursor: cursor };
  let scannedChars = 0;

  for (const chunk of chunksAfter(store.sql, Number(cursor), filter.text !== undefined)) {
    page.data.push(...select(chunk));
    page.liveCursor = String(chunk.seq);
    scannedChars += costOf(chunk);
    if (scannedChars > SCAN_CHARS || page.data.length >= MAX_LIVE_TRACES) break;
  }
  page.data.sort((a, b) => newestFirst(b, a));
  return page;
}

function selector(
  { rosters }: Store,
  filter: TraceFilter,
  withPayloads = false,
): (chunk: StoredChunk) => ListedTrace[] {
  const { sinceMs, untilMs } = timesOf(filter);
  const mayPass = headTest(filter);
  const holdsText = filter.text === undefined ? undefined : textTest(filter.text);

  return (chunk) => {
    const bodies = chunk.bodies.split("\n");
    return chunk.heads.split("\n").flatMap((line, index) => {
      const body = bodies[index] ?? "";
      if (!mayPass(line) || (holdsText && !holdsText(line, body))) return [];
      const head = parseHead(line);
      if (timeOfId(head.id) < sinceMs || timeOfId(head.id) >= untilMs) return [];
      const trace = listedTrace(head, rosters.hooksOf(head.rosterDigest));
      if (!passes(trace, filter)) return [];
      if (!withPayloads) return trace;

      const { payload, payloadTruncated } = unpackTrace(head, body);
      return { ...trace, payload, payloadTruncated };
    });
  };
}

function timesOf({ since, until }: TraceFilter): { sinceMs: number; untilMs: number } {
  return { sinceMs: since ? Date.parse(since) : 0, untilMs: until ? Date.parse(until) : END_OF_TIME_MS };
}

function costOf({ heads, bodies }: StoredChunk): number {
  return Math.max(heads.length + bodies.length, PAGE_CHARS);
}

function position(id: string): string {
  return id.slice(id.indexOf("_"));
}

function newestFirst(a: ListedTrace, b: ListedTrace): number {
  return a.id < b.id ? 1 : -1;
}
