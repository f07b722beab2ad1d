import { type Env, isOverloaded } from "../../shared/platform/objects/env.ts";
import { logOf, MAX_BATCH_DELAY_MS, retentionOf, type TraceBatch } from "../../shared/platform/objects/log.ts";
import { charsOf, type PackedTrace, packTrace, toChunks } from "../../shared/platform/traces/chunk.ts";
import type { TenantConfig } from "../../shared/protocol/config.ts";
import type { Roster, TraceRecord } from "../../shared/protocol/trace.ts";

/** One tenant's traces that this isolate has not sent yet. */
interface Batch {
  config: TenantConfig;
  traces: PackedTrace[];
  rosters: Map<string, Roster>;
  chars: number;
  dueAtMs: number;
}

// A batch costs a call and a sync whatever it holds, so the isolate paces them over all its tenants together:
// a burst goes at once, and under load each waits its turn and grows meanwhile.
const BATCH_SPACING_MS = 100;
const BURST_BATCHES = 30;

const FULL_BATCH_CHARS = 512_000;
/** With more than this waiting in all, batches leave early. */
const MAX_WAITING_CHARS = 6_000_000;
/** With more than this sent and not confirmed, logs are stuck. Traces are then dropped, to leave memory for verdicts. */
const MAX_UNCONFIRMED_CHARS = { tenant: 4_000_000, isolate: 12_000_000 };
const RETRY_WAITS_MS = [100, 1000];

const waiting = new Map<string, Batch>();
const unconfirmed = new Set<Batch>();
let nextTurnMs = 0;
let waitingChars = 0;

/** Stores a trace after the event's answer, together with the others that this isolate takes meanwhile. */
export function recordTrace(
  record: TraceRecord,
  roster: Roster,
  config: TenantConfig,
  env: Env,
  ctx: ExecutionContext,
): void {
  const nowMs = Date.now();
  const open = waiting.get(config.tenant.id);
  const batch: Batch = open ?? { config, traces: [], rosters: new Map(), chars: 0, dueAtMs: takeTurn(nowMs) };
  if (!open) waiting.set(config.tenant.id, batch);

  const trace = packTrace(record);
  batch.config = config;
  batch.traces.push(trace);
  batch.rosters.set(roster.digest, roster);
  batch.chars += charsOf(trace);
  waitingChars += charsOf(trace);

  // A timer belongs to the request that set it and may end with it, so any request sends a batch that is due.
  if (batch.dueAtMs <= nowMs || batch.chars >= FULL_BATCH_CHARS || waitingChars >= MAX_WAITING_CHARS) {
    ctx.waitUntil(send(config.tenant.id, batch.dueAtMs, env));
  } else if (!open) {
    ctx.waitUntil(sendAt(config.tenant.id, batch.dueAtMs, env));
  }
}

function takeTurn(nowMs: number): number {
  const turnMs = Math.max(nextTurnMs, nowMs - BURST_BATCHES * BATCH_SPACING_MS);
  nextTurnMs = Math.min(turnMs + BATCH_SPACING_MS, nowMs + MAX_BATCH_DELAY_MS);

  // Tenants that all wait the longest time would otherwise send together, and hold up the events of that moment.
  return Math.min(turnMs, nowMs + MAX_BATCH_DELAY_MS * (1 - Math.random() / 3));
}

/** Holds no batch while it waits, so that one which left early is freed. */
async function sendAt(tenantId: string, dueAtMs: number, env: Env): Promise<void> {
  await scheduler.wait(dueAtMs - Date.now());
  await send(tenantId, dueAtMs, env);
}

async function send(tenantId: string, dueAtMs: number, env: Env): Promise<void> {
  const batch = waiting.get(tenantId);
  if (batch?.dueAtMs !== dueAtMs) return;
  waiting.delete(tenantId);
  waitingChars -= batch.chars;
  // A batch that leaves early gives its turn back, or one tenant's flood would push back everyone's traces.
  if (dueAtMs > Date.now()) nextTurnMs -= BATCH_SPACING_MS;

  try {
    if (isStuck(tenantId)) throw new Error("The log is not keeping up.");
    unconfirmed.add(batch);
    await store(batch, env);
  } catch (error) {
    console.error(`Lost ${batch.traces.length} traces of tenant ${tenantId}.`, error);
  } finally {
    unconfirmed.delete(batch);
  }
}

function isStuck(tenantId: string): boolean {
  const chars = { tenant: 0, isolate: 0 };
  for (const batch of unconfirmed) {
    // Cloudflare ends background work after 30 s without running its `finally`.
    if (batch.dueAtMs < Date.now() - 30_000) unconfirmed.delete(batch);
    else {
      chars.isolate += batch.chars;
      if (batch.config.tenant.id === tenantId) chars.tenant += batch.chars;
    }
  }
  return chars.tenant > MAX_UNCONFIRMED_CHARS.tenant || chars.isolate > MAX_UNCONFIRMED_CHARS.isolate;
}

/** A deploy restarts the log under a call. Trying again is safe, because the log knows a chunk that it already has. */
async function store({ config, traces, rosters }: Batch, env: Env): Promise<void> {
  const batch: TraceBatch = { chunks: toChunks(traces), digests: [...rosters.keys()], retention: retentionOf(config) };

  for (let attempt = 0; ; attempt++) {
    try {
      const log = logOf(env, config.tenant.id);
      const missing = await log.append(batch);
      if (missing.length > 0) await log.append(batch, [...rosters.values()]);
      return;
    } catch (error) {
      const waitMs = RETRY_WAITS_MS[attempt];
      if (waitMs === undefined || isOverloaded(error)) throw error;
      await scheduler.wait(waitMs);
    }
  }
}
