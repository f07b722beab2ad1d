import type { Totals } from "../../../shared/platform/objects/log.ts";
import { addDuration, addTally, countsOf, emptyTally, type Tally } from "../../../shared/platform/traces/tally.ts";
import {
  type ListedRun,
  type ListedTrace,
  SHADOW_FLAGS,
  type ShadowFlag,
  type Stats,
  type StatsRange,
  type TraceFlag,
} from "../../../shared/protocol/activity.ts";
import { timeOfId } from "../../../shared/protocol/ids.ts";
import { flagsOf } from "../../../shared/protocol/labels.ts";
import { cached } from "../../../shared/util/cached.ts";

export const TALLIES_SCHEMA = `
  CREATE TABLE tallies (spanMs INTEGER, startMs INTEGER, hookId TEXT, name TEXT NOT NULL, tally TEXT NOT NULL,
    updatedAtMs INTEGER NOT NULL, PRIMARY KEY (spanMs, startMs, hookId)) WITHOUT ROWID;`;

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
/** The span of the running totals. */
const EVER = 0;
/** The hook id of the tally of whole events. */
const EVENTS = "";

const RANGES: Record<StatsRange, { stepMs: number; steps: number }> = {
  "1h": { stepMs: MINUTE_MS, steps: 60 },
  "24h": { stepMs: HOUR_MS, steps: 24 },
  "7d": { stepMs: 6 * HOUR_MS, steps: 28 },
};

interface Row {
  startMs: number;
  hookId: string;
  name: string;
  tally: Tally;
}

/** An event, or one hook's run. */
interface Occurrence {
  blocks: boolean;
  inShadow: boolean;
  failedInShadow: boolean;
  flags: readonly TraceFlag[];
  durationMs: number | undefined;
}

/** Counts traces into every range's steps and the totals, so that a chart reads no trace. */
export function addToTallies(sql: SqlStorage, traces: readonly ListedTrace[]): void {
  const spans = [EVER, ...Object.values(RANGES).map(({ stepMs }) => stepMs)];

  for (const { startMs: minuteMs, hookId, name, tally } of tallyByMinute(traces)) {
    for (const spanMs of spans) {
      const key = [spanMs, spanMs === EVER ? 0 : floorTo(minuteMs, spanMs), hookId];
      const query = "SELECT tally FROM tallies WHERE spanMs = ? AND startMs = ? AND hookId = ?";
      const [stored] = sql.exec<{ tally: string }>(query, ...key).toArray();
      const sum = JSON.stringify(stored ? addTally(parseTally(stored.tally), tally) : tally);
      sql.exec("INSERT OR REPLACE INTO tallies VALUES (?, ?, ?, ?, ?, ?)", ...key, name, sum, Date.now());
    }
  }
}

/** Without storage, every step is empty. */
export function readStats(sql: SqlStorage | undefined, range: StatsRange, nowMs: number): Stats {
  const { stepMs, steps } = RANGES[range];
  const firstMs = floorTo(nowMs, stepMs) - (steps - 1) * stepMs;
  const series = Array.from({ length: steps }, emptyTally);
  const hooks = new Map<string, Row>();

  for (const row of sql ? rowsOf(sql, stepMs, firstMs) : []) {
    if (row.hookId === EVENTS) series[Math.min((row.startMs - firstMs) / stepMs, steps - 1)] = row.tally;
    else hooks.set(row.hookId, { ...row, tally: addTally(row.tally, hooks.get(row.hookId)?.tally ?? emptyTally()) });
  }

  const byHook = Array.from(hooks.values(), ({ hookId, name, tally }) => ({ hookId, name, ...countsOf(tally) }));
  return {
    stepMs,
    total: countsOf(series.reduce(addTally, emptyTally())),
    series: series.map((tally, step) => ({ at: new Date(firstMs + step * stepMs).toISOString(), ...countsOf(tally) })),
    hooks: byHook.sort((a, b) => b.count - a.count),
  };
}

export function readTotals(sql: SqlStorage | undefined): Totals {
  const rows = sql ? rowsOf(sql, EVER, 0) : [];
  return {
    events: rows.find(({ hookId }) => hookId === EVENTS)?.tally ?? emptyTally(),
    hooks: rows.filter(({ hookId }) => hookId !== EVENTS),
    storedBytes: sql?.databaseSize ?? 0,
  };
}

/** Deletes the steps that no range shows any longer, and whatever has not been counted into since the cutoff. */
export function trimTallies(sql: SqlStorage, cutoffMs: number, nowMs: number): void {
  for (const { stepMs, steps } of Object.values(RANGES)) {
    sql.exec("DELETE FROM tallies WHERE spanMs = ? AND startMs < ?", stepMs, nowMs - steps * stepMs);
  }
  sql.exec("DELETE FROM tallies WHERE updatedAtMs < ?", cutoffMs);
}

function tallyByMinute(traces: readonly ListedTrace[]): Row[] {
  const minutes = new Map<number, Map<string, Row>>();

  for (const trace of traces) {
    const startMs = floorTo(timeOfId(trace.id), MINUTE_MS);
    const rows = cached(minutes, startMs, () => new Map<string, Row>());
    const tallyOf = (hookId: string, name: string): Tally =>
      cached(rows, hookId, () => ({ startMs, hookId, name, tally: emptyTally() })).tally;

    const { verdict, flags, ran, durationMs } = trace;
    const inShadow = ran.some(({ mode }) => mode === "shadow");
    const failedInShadow = ran.some(isShadowFailure);
    count(tallyOf(EVENTS, ""), { blocks: verdict === "block", inShadow, failedInShadow, flags, durationMs });

    for (const run of ran) {
      count(tallyOf(run.hookId, run.name), {
        blocks: run.mode === "blocking" && (run.decision === "block" || run.blocked === true),
        inShadow: run.mode === "shadow",
        failedInShadow: isShadowFailure(run),
        flags: flagsOf(run, verdict),
        durationMs: run.durationMs,
      });
    }
  }
  return [...minutes.values()].flatMap((rows) => [...rows.values()]);
}

function isShadowFailure({ mode, outcome }: ListedRun): boolean {
  return mode === "shadow" && outcome === "failed";
}

function count(tally: Tally, { blocks, inShadow, failedInShadow, flags, durationMs }: Occurrence): void {
  tally.count++;
  if (blocks) tally.blocks++;
  if (inShadow) tally.shadowRuns++;
  if (failedInShadow) tally.shadowFailures++;
  if (flags.includes("failed")) tally.failures++;
  if (flags.includes("let_through")) tally.letThrough++;
  for (const [flag, counter] of Object.entries(SHADOW_FLAGS)) if (flags.includes(flag as ShadowFlag)) tally[counter]++;
  if (durationMs !== undefined) addDuration(tally, durationMs);
}

function rowsOf(sql: SqlStorage, spanMs: number, firstMs: number): Row[] {
  const query = "SELECT startMs, hookId, name, tally FROM tallies WHERE spanMs = ? AND startMs >= ? ORDER BY startMs";
  const rows = sql.exec<Omit<Row, "tally"> & { tally: string }>(query, spanMs, firstMs);
  return Array.from(rows, (row) => ({ ...row, tally: parseTally(row.tally) }));
}

/** A stored tally lacks the counters that are newer than it is. */
function parseTally(json: string): Tally {
  const stored = JSON.parse(json);
  return { ...emptyTally(), shadowFailures: stored.shadowRuns === stored.count ? stored.failures : 0, ...stored };
}

function floorTo(timeMs: number, stepMs: number): number {
  return timeMs - (timeMs % stepMs);
}
