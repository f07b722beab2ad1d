import type { Candidate } from "../../core/backtest/backtester.ts";
import type {
  LastSeen,
  LivePage,
  Seen,
  Stats,
  StatsRange,
  TraceFilter,
  TracePage,
  TraceQuery,
} from "../../protocol/activity.ts";
import type { AgentName } from "../../protocol/agent.ts";
import type { AlertMetric } from "../../protocol/alert-labels.ts";
import type { BacktestPage } from "../../protocol/backtest.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import { DEFAULT_RETENTION_DAYS } from "../../protocol/limits.ts";
import type { SessionSelector } from "../../protocol/session.ts";
import { DEFAULT_TRACE_BYTES } from "../../protocol/tenant.ts";
import type { Roster, Trace, TracedFacts } from "../../protocol/trace.ts";
import type { Chunk, PackedTrace } from "../traces/chunk.ts";
import type { Tally } from "../traces/tally.ts";
import { type Erasable, type Namespace, objectName } from "./object.ts";

/** The longest that a Worker holds a trace back to send it with others. */
export const MAX_BATCH_DELAY_MS = 3000;

/**
 * An object holds 10 GB, and a full one refuses every write. Trimming has to start before that.
 * @limit Tenants: Traces, whatever the quota
 */
const MAX_LOG_BYTES = 9_000_000_000;

export interface Retention {
  keepMs: number;
  maxBytes: number;
  payloads: boolean;
}

export interface TraceBatch {
  chunks: Chunk[];
  /** Every roster that the traces name. */
  digests: string[];
  retention: Retention;
}

export interface SpooledTraces {
  /** Names one run of one device's spool, within which `position` rises. */
  spool: string;
  traces: (PackedTrace & { position: number })[];
  rosters: Roster[];
  retention: Retention;
}

/** Everything since the log began, for counters that only rise. */
export interface Totals {
  events: Tally;
  hooks: { hookId: string; name: string; tally: Tally }[];
  storedBytes: number;
}

export interface BacktestJob {
  tenantId: string;
  candidates: Candidate[];
  sinceMs: number;
  /** The `nextCursor` of the page before. */
  cursor: string | undefined;
}

/** What one hook has done within a window. */
export type RecentCounts = { hookId: string; name: string } & Record<AlertMetric, number>;

export interface LogBinding {
  LOG: Namespace<LogApi>;
}

export interface LogApi extends Erasable {
  /** Returns the digests of the rosters that it lacks. If there are any, it stored nothing: send again with them. */
  append(batch: TraceBatch, rosters?: Roster[]): Promise<string[]>;
  /** Stores those that it has not had. */
  appendSpooled(batch: SpooledTraces): Promise<void>;

  /** Waits that long for a trace that is still on its way. */
  get(id: string, waitMs: number): Promise<Trace | undefined>;

  /** Newest first. One call does a bounded amount of work, so a page that has a `nextCursor` may be short or empty. */
  list(filter: TraceFilter, page: Omit<TraceQuery, keyof TraceFilter>): Promise<TracePage>;

  /** What was stored after the cursor, as soon as there is any or the wait is over. */
  follow(filter: TraceFilter, cursor: string | undefined, waitMs: number): Promise<LivePage>;
  /** Makes every `follow` return now, so that its caller's key is checked again. */
  interruptFollowers(): Promise<void>;

  /** Runs hooks over the traces, newest first. One call does a bounded amount of work, and changes nothing. */
  backtest(job: BacktestJob): Promise<BacktestPage>;
  /** What a hook would have been told of the session at a trace's event. */
  factsOf(traceId: string): Promise<TracedFacts>;

  stats(range: StatsRange, agent?: AgentName): Promise<Stats>;
  totals(): Promise<Totals>;
  seen(): Promise<Seen>;
  /** For those of these senders that have a trace. */
  lastEvents(senders: string[]): Promise<LastSeen[]>;
  /** For each window, in minutes, the hooks that have failed or blocked within it. */
  recentCounts(windows: number[]): Promise<Map<number, RecentCounts[]>>;
  /** The hooks whose last run failed, each with the id of that trace. */
  failingHooks(): Promise<Record<string, string>>;

  /** Applies the tenant's retention and quota as they stand now. */
  sweep(): Promise<void>;

  /** Also drops the session's earlier traces that are still on their way. */
  eraseSession(session: SessionSelector): Promise<void>;
}

export function logOf(env: LogBinding, tenantId: string): LogApi {
  return env.LOG.getByName(objectName(tenantId));
}

export function retentionOf({ settings, tenant }: TenantConfig): Retention {
  return {
    keepMs: (settings.retention?.days ?? DEFAULT_RETENTION_DAYS) * 86_400_000,
    maxBytes: Math.min(tenant.quotas.traceBytes ?? DEFAULT_TRACE_BYTES, MAX_LOG_BYTES),
    payloads: settings.retention?.payloads ?? true,
  };
}
