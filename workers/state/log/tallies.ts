import type { RecentCounts, Totals } from "../../../shared/platform/objects/log.ts";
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
import type { AgentName } from "../../../shared/protocol/agent.ts";
import { timeOfId } from "../../../shared/protocol/ids.ts";
import { flagsOf } from "../../../shared/protocol/labels.ts";
import { cached } from "../../../shared/util/cached.ts";
import { readStreaks } from "./streaks.ts";

export const TALLIES_SCHEMA = `
  CREATE TABLE tallies (spanMs INTEGER, startMs INTEGER, hookId TEXT, name TEXT NOT NULL, tally TEXT NOT NULL,
    updatedAtMs INTEGER NOT NULL, PRIMARY KEY (spanMs, startMs, hookId)) WITHOUT ROWID;`;

/** The same counts once more, apart for each agent. */
export const AGENT_TALLIES_SCHEMA = `
  CREATE TABLE agent_tallies (spanMs INTEGER, startMs INTEGER, hookId TEXT, agent TEXT, name TEXT NOT NULL,
    tally TEXT NOT NULL, updatedAtMs INTEGER NOT NULL, PRIMARY KEY (spanMs, startMs, hookId, agent)) WITHOUT ROWID;`;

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
  agent?: AgentName;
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
  const steps = Object.values(RANGES).map(({ stepMs }) => stepMs);

  for (const [agent, own] of byAgent(traces)) {
    for (const row of tallyByMinute(own)) {
      for (const spanMs of [EVER, ...steps]) addRow(sql, spanMs, row);
      for (const spanMs of steps) addRow(sql, spanMs, { ...row, agent });
    }
  }
}

function addRow(sql: SqlStorage, spanMs: number, { startMs, hookId, agent, name, tally }: Row): void {
  const [table, ofAgent] = agent ? ["agent_tallies", " AND agent = ?"] : ["tallies", ""];
  const key = [spanMs, spanMs === EVER ? 0 : floorTo(startMs, spanMs), hookId, ...(agent ? [agent] : [])];
  const query = `SELECT tally FROM ${table} WHERE spanMs = ? AND startMs = ? AND hookId = ?${ofAgent}`;
  const [stored] = sql.exec<{ tally: string }>(query, ...key).toArray();
  const values = [...key, name, JSON.stringify(stored ? addTally(parseTally(stored.tally), tally) : tally), Date.now()];
  sql.exec(`INSERT OR REPLACE INTO ${table} VALUES (${values.map(() => "?")})`, ...values);
}

function byAgent<Item extends { agent?: AgentName }>(items: readonly Item[]): Map<AgentName, Item[]> {
  const groups = new Map<AgentName, Item[]>();
  for (const item of items) cached(groups, item.agent as AgentName, () => []).push(item);
  return groups;
}

/** Without storage, every step is empty. */
export function readStats(sql: SqlStorage | undefined, range: StatsRange, nowMs: number, agent?: AgentName): Stats {
  const { stepMs, steps } = RANGES[range];
  const firstMs = floorTo(nowMs, stepMs) - (steps - 1) * stepMs;
  const series = Array.from({ length: steps }, emptyTally);
  const hooks = new Map<string, Row>();
  const ofAgents = sql ? agentRowsOf(sql, stepMs, firstMs, agent) : [];

  for (const row of sql && !agent ? rowsOf(sql, stepMs, firstMs) : ofAgents) {
    if (row.hookId === EVENTS) series[Math.min((row.startMs - firstMs) / stepMs, steps - 1)] = row.tally;
    else hooks.set(row.hookId, { ...row, tally: addTally(row.tally, hooks.get(row.hookId)?.tally ?? emptyTally()) });
  }

  const byHook = Array.from(hooks.values(), ({ hookId, name, tally }) => ({ hookId, name, ...countsOf(tally) }));
  const agents = Array.from(byAgent(ofAgents.filter(({ hookId }) => hookId === EVENTS)), ([name, rows]) => ({
    agent: name,
    ...countsOf(rows.map(({ tally }) => tally).reduce(addTally, emptyTally())),
  }));
  return {
    stepMs,
    total: countsOf(series.reduce(addTally, emptyTally())),
    series: series.map((tally, step) => ({ at: new Date(firstMs + step * stepMs).toISOString(), ...countsOf(tally) })),
    hooks: byHook.sort((a, b) => b.count - a.count),
    agents: agents.sort((a, b) => b.count - a.count),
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

/** Counts are kept by the minute, so a window reaches back to the start of the minute in which it began. */
export function readRecentCounts(sql: SqlStorage, windows: number[], nowMs: number): Map<number, RecentCounts[]> {
  const query = `SELECT hookId, name, max(startMs), total(tally ->> 'blocks') AS blocks,
      total(tally ->> 'failures') - total(tally ->> 'shadowFailures') AS failures
    FROM tallies WHERE spanMs = ? AND startMs >= ? AND hookId != ? GROUP BY hookId HAVING blocks + failures > 0`;
  const streaks = readStreaks(sql);

  const within = (minutes: number): RecentCounts[] =>
    Array.from(
      sql.exec<Omit<RecentCounts, "failures_in_a_row">>(
        query,
        MINUTE_MS,
        floorTo(nowMs - minutes * MINUTE_MS, MINUTE_MS),
        EVENTS,
      ),
      ({ hookId, name, blocks, failures }) => ({
        hookId,
        name,
        blocks,
        failures,
        failures_in_a_row: Math.min(streaks.get(hookId) ?? 0, failures),
      }),
    );
  return new Map(windows.map((minutes) => [minutes, within(minutes)]));
}

/** Deletes the steps that no range shows any longer, and whatever has not been counted into since the cutoff. */
export function trimTallies(sql: SqlStorage, cutoffMs: number, nowMs: number): void {
  for (const table of ["tallies", "agent_tallies"]) {
    for (const { stepMs, steps } of Object.values(RANGES)) {
      sql.exec(`DELETE FROM ${table} WHERE spanMs = ? AND startMs < ?`, stepMs, nowMs - steps * stepMs);
    }
    sql.exec(`DELETE FROM ${table} WHERE updatedAtMs < ?`, cutoffMs);
  }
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
  return selectRows(sql, query, spanMs, firstMs);
}

/** All of one agent's rows, or else each agent's rows of whole events. */
function agentRowsOf(sql: SqlStorage, spanMs: number, firstMs: number, agent: AgentName | undefined): Row[] {
  const query = `SELECT agent, startMs, hookId, name, tally FROM agent_tallies
    WHERE spanMs = ? AND startMs >= ? AND ${agent ? "agent" : "hookId"} = ? ORDER BY startMs`;
  return selectRows(sql, query, spanMs, firstMs, agent ?? EVENTS);
}

function selectRows(sql: SqlStorage, query: string, ...values: (string | number)[]): Row[] {
  const rows = sql.exec<Omit<Row, "tally"> & { tally: string }>(query, ...values);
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
