import { callObject } from "../../../shared/platform/call-object.ts";
import {
  type BacktestJob,
  type LogApi,
  type RecentCounts,
  retentionOf,
  type SpooledTraces,
  type Totals,
  type TraceBatch,
} from "../../../shared/platform/objects/log.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { readDeadline, readTenant } from "../../../shared/platform/tenancy/cache.ts";
import { toChunks } from "../../../shared/platform/traces/chunk.ts";
import type {
  LastSeen,
  LivePage,
  Seen,
  Stats,
  StatsRange,
  TraceFilter,
  TracePage,
} from "../../../shared/protocol/activity.ts";
import type { AgentName } from "../../../shared/protocol/agent.ts";
import type { BacktestPage } from "../../../shared/protocol/backtest.ts";
import type { SessionSelector } from "../../../shared/protocol/session.ts";
import type { Roster, Trace, TracedFacts } from "../../../shared/protocol/trace.ts";
import { overwriteRemains, sweepRemains } from "../remains.ts";
import { setAlarmAhead } from "../set-alarm.ts";
import { SpoolPositions } from "../spool-positions.ts";
import { StoredObject } from "../stored-object.ts";
import { Waiters } from "../waiters.ts";
import { backtestPage } from "./backtest.ts";
import { CHUNKS_SCHEMA, insertChunk, lastSeq, oldestChunks } from "./chunks.ts";
import { ERASURES_SCHEMA, eraseTraces, trimErasures, withoutErased } from "./erasures.ts";
import { LAST_SEEN_SCHEMA, RENAME_LAST_SEEN, readFailingHooks, readLastEvents, readLastSeen } from "./last-seen.ts";
import { STRIPPED_KEY, stripContent } from "./metadata-only.ts";
import { ROSTERS_SCHEMA, Rosters } from "./rosters.ts";
import { RuleTrigger } from "./rule-trigger.ts";
import { findTrace, listTraces, type Store, tracesStoredAfter } from "./search.ts";
import { SessionFactsReader } from "./session-facts.ts";
import { STREAKS_SCHEMA } from "./streaks.ts";
import { AGENT_TALLIES_SCHEMA, readRecentCounts, readStats, readTotals, TALLIES_SCHEMA } from "./tallies.ts";
import { catchUp, charsBehind, trim, trimSummaries, UPKEEP_SCHEMA } from "./upkeep.ts";

/** About 250 traces: enough to share the cost of a catch-up, few enough to keep it to milliseconds. */
const CATCH_UP_CHARS = 100_000;

const SHORTEST_SWEEP_WAIT_MS = 1000;
const USUAL_SWEEP_WAIT_MS = 60_000;
const LONGEST_SWEEP_WAIT_MS = 3_600_000;

/** One tenant's traces, with the index, counts and last-seen lists that are drawn from them. */
export class Log extends StoredObject implements LogApi {
  protected readonly kind = "LOG";
  protected readonly migrations = [
    CHUNKS_SCHEMA + ROSTERS_SCHEMA + TALLIES_SCHEMA + LAST_SEEN_SCHEMA + ERASURES_SCHEMA + UPKEEP_SCHEMA,
    RENAME_LAST_SEEN,
    AGENT_TALLIES_SCHEMA,
    STREAKS_SCHEMA,
  ];

  #rosters: Rosters | undefined;
  /** Unknown after a start. */
  #charsBehind: number | undefined;
  #sweepIsSet = false;
  #interruptions = 0;
  readonly #waiters = new Waiters();
  readonly #ruleTrigger = new RuleTrigger((mark) =>
    callObject(() => tenantOf(this.env, this.tenantId).checkRulesSoon(mark), { deadlineAtMs: readDeadline() }),
  );

  async append(batch: TraceBatch, rosters: Roster[] = []): Promise<string[]> {
    await this.room.require();
    return this.#append(batch, rosters);
  }

  async #append({ chunks, digests, retention }: TraceBatch, rosters: Roster[]): Promise<string[]> {
    const store = this.#store;
    for (const roster of rosters) store.rosters.add(roster);
    const missing = digests.filter((digest) => !store.rosters.has(digest));
    if (missing.length > 0) return missing;

    this.#charsBehind ??= charsBehind(store);
    for (const chunk of withoutErased(store.sql, chunks)) {
      insertChunk(store.sql, chunk);
      this.#charsBehind += chunk.heads.length;
    }
    if (this.#charsBehind > CATCH_UP_CHARS || store.sql.databaseSize > retention.maxBytes) {
      trim(this.#caughtUp(), retention, Date.now());
    }

    this.#waiters.wakeAll();
    this.#ruleTrigger.notice(chunks);
    await this.#ensureSweep(retention.keepMs);
    // These were judged before the tenant chose to keep only metadata.
    if (retention.payloads && this.ctx.storage.kv.get(STRIPPED_KEY)) await this.sweep();
    return [];
  }

  async appendSpooled({ spool, traces, rosters, retention }: SpooledTraces): Promise<void> {
    await this.room.require();
    const positions = new SpoolPositions(this.ctx.storage.kv);
    const unseen = positions.unseen(spool, traces);
    if (unseen.length === 0) return;
    const appended = this.#append({ chunks: toChunks(unseen), digests: [], retention }, rosters);
    positions.advance(spool, unseen.at(-1));
    await appended;
  }

  async get(id: string, waitMs: number): Promise<Trace | undefined> {
    const endMs = Date.now() + waitMs;
    for (;;) {
      const trace = this.isEmpty ? undefined : findTrace(this.#store, id);
      if (trace || Date.now() >= endMs) return trace;
      await this.#waiters.wait(endMs - Date.now());
    }
  }

  async list(filter: TraceFilter, wanted: Parameters<LogApi["list"]>[1]): Promise<TracePage> {
    const page = this.isEmpty ? { data: [] } : listTraces(this.#caughtUp(), filter, wanted);
    return { ...page, liveCursor: String(this.#lastSeq) };
  }

  async follow(filter: TraceFilter, cursor: string | undefined, waitMs: number): Promise<LivePage> {
    const endMs = Date.now() + waitMs;
    const interruptions = this.#interruptions;
    let page: LivePage = { data: [], liveCursor: cursor ?? String(this.#lastSeq) };
    for (;;) {
      if (!this.isEmpty) page = tracesStoredAfter(this.#store, filter, page.liveCursor);
      if (page.data.length > 0 || Date.now() >= endMs || Number(page.liveCursor) < this.#lastSeq) return page;
      await this.#waiters.wait(endMs - Date.now());
      if (this.#interruptions !== interruptions) return page;
    }
  }

  async interruptFollowers(): Promise<void> {
    this.#interruptions++;
    this.#waiters.wakeAll();
  }

  backtest(job: BacktestJob): Promise<BacktestPage> {
    return backtestPage(this.#summaries, job, () => this.isEmpty);
  }

  async factsOf(traceId: string): Promise<TracedFacts> {
    const trace = this.isEmpty ? undefined : findTrace(this.#caughtUp(), traceId);
    return trace ? new SessionFactsReader(this.sql).factsOf(trace) : {};
  }

  async stats(range: StatsRange, agent?: AgentName): Promise<Stats> {
    return readStats(this.#summaries, range, Date.now(), agent);
  }

  async totals(): Promise<Totals> {
    return readTotals(this.#summaries);
  }

  async seen(): Promise<Seen> {
    return readLastSeen(this.#summaries);
  }

  async lastEvents(senders: string[]): Promise<LastSeen[]> {
    return readLastEvents(this.#summaries, senders);
  }

  async recentCounts(windows: number[]): Promise<Map<number, RecentCounts[]>> {
    const sql = this.#summaries;
    return sql ? readRecentCounts(sql, windows, Date.now()) : new Map();
  }

  async failingHooks(): Promise<Record<string, string>> {
    return readFailingHooks(this.#summaries);
  }

  async eraseSession({ sessionId, sender }: SessionSelector): Promise<void> {
    const { sql } = this.#caughtUp();
    const bytesBefore = sql.databaseSize;
    const foundAny = await eraseTraces(sql, { sessionId, sender: sender ?? null, atMs: Date.now() });
    if (foundAny) overwriteRemains(this.ctx.storage, { tables: ["chunks"], bytesBefore });
    await this.#ensureSweep(USUAL_SWEEP_WAIT_MS);
  }

  async sweep(): Promise<void> {
    const tenant = await readTenant(this.env, this.tenantId);
    // A batch that was on its way when its tenant was deleted brings the log back, and this removes it again.
    if (!tenant || this.isEmpty) return this.erase();

    const retention = retentionOf(tenant.config);
    if (retention.payloads) this.ctx.storage.kv.delete(STRIPPED_KEY);
    else await this.#stripContent();

    const nowMs = Date.now();
    const store = this.#caughtUp();
    const bytesBefore = store.sql.databaseSize;
    const [oldestBefore] = oldestChunks(store.sql, 1);
    if (trim(store, retention, nowMs)) return setAlarmAhead(this.ctx.storage, nowMs + 10);
    trimSummaries(store.sql, nowMs - retention.keepMs, nowMs);

    // SQLite reuses the pages that it frees. Only deleting the database gives them back.
    const awaitsErased = trimErasures(store.sql, nowMs);
    const [oldest] = oldestChunks(store.sql, 1);
    if (!oldest && !awaitsErased) return this.erase();
    const removedAny = oldest?.key !== oldestBefore?.key;
    const rebuildAtMs = sweepRemains(this.ctx.storage, this.env, { tables: ["chunks"], bytesBefore, removedAny });

    const expiresInMs = (oldest?.newestMs ?? nowMs) + retention.keepMs - nowMs;
    const waitMs = Math.max(expiresInMs, Math.min(retention.keepMs, USUAL_SWEEP_WAIT_MS), SHORTEST_SWEEP_WAIT_MS);
    await setAlarmAhead(this.ctx.storage, Math.min(nowMs + waitMs, nowMs + LONGEST_SWEEP_WAIT_MS, rebuildAtMs));
  }

  override alarm(): Promise<void> {
    return this.sweep();
  }

  override erase(): Promise<void> {
    this.#rosters = undefined;
    this.#sweepIsSet = false;
    return super.erase();
  }

  async #stripContent(): Promise<void> {
    const bytesBefore = this.sql.databaseSize;
    if (!(await stripContent(this.ctx.storage))) return;
    overwriteRemains(this.ctx.storage, { tables: ["chunks"], bytesBefore });
  }

  get #store(): Store {
    const { sql } = this;
    this.#rosters ??= new Rosters(sql);
    return { sql, rosters: this.#rosters };
  }

  get #summaries(): SqlStorage | undefined {
    return this.isEmpty ? undefined : this.#caughtUp().sql;
  }

  get #lastSeq(): number {
    return this.isEmpty ? 0 : lastSeq(this.sql);
  }

  #caughtUp(): Store {
    const store = this.#store;
    if (this.#charsBehind !== 0) this.ctx.storage.transactionSync(() => catchUp(store));
    this.#charsBehind = 0;
    return store;
  }

  async #ensureSweep(withinMs: number): Promise<void> {
    if (this.#sweepIsSet) return;
    this.#sweepIsSet = true;
    if ((await this.ctx.storage.getAlarm()) !== null) return;
    await setAlarmAhead(this.ctx.storage, Date.now() + Math.min(withinMs, USUAL_SWEEP_WAIT_MS));
  }
}
