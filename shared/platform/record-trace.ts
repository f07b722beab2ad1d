import type { TenantConfig } from "../protocol/config.ts";
import type { Roster, TraceRecord } from "../protocol/trace.ts";
import { logFailure } from "../util/log.ts";
import { type Background, type Batch, Batcher } from "./batcher.ts";
import { ByteBudget } from "./byte-budget.ts";
import { callObject } from "./call-object.ts";
import type { Env } from "./objects/env.ts";
import { logOf, MAX_BATCH_DELAY_MS, retentionOf, type TraceBatch } from "./objects/log.ts";
import { charsOf, type PackedTrace, packTrace, toChunks } from "./traces/chunk.ts";

/** Where a trace goes, and the hooks that it names. */
export interface TraceDestination {
  env: Env;
  config: TenantConfig;
  roster: Roster;
}

type WaitingTrace = TraceDestination & { pack(): PackedTrace };

/** An agent sends its events in bursts, and this lets one pass before any work is spent on its traces. */
const SHORTEST_WAIT_MS = 20;
// A batch costs a call and a sync whatever it holds, so the isolate paces them over all its tenants together:
// a burst goes at once, and under load each waits its turn and grows meanwhile.
const BATCH_SPACING_MS = 100;
const BURST_BATCHES = 30;
/** Events are let in between this many traces. */
const PACKED_AT_ONCE = 64;
/** Within the 30 s that Cloudflare gives background work, counting the wait for the batch. */
const STORE_TIMEOUT_MS = 25_000;

const batcher = new Batcher<WaitingTrace>({ waitMs: takeTurn, fullBytes: 512_000, maxWaitingBytes: 6_000_000, send });
/** Batches that were sent and not confirmed. If logs are stuck, traces are dropped to leave memory for verdicts. */
const unconfirmed = new ByteBudget({ totalBytes: 12_000_000, ownerBytes: 5_000_000 });
let nextTurnMs = 0;

/** Stores a trace in the background, together with the others that this isolate takes meanwhile. */
export function recordTrace(record: TraceRecord, to: TraceDestination, ctx: Background): void {
  const trace = packTrace(record);
  batcher.add(to.config.tenant.id, { ...to, pack: () => trace }, charsOf(trace), ctx);
}

/** The same, for a trace that is made only as its batch leaves. `bytes` is about what `make` keeps in memory. */
export function recordTraceLater(make: () => TraceRecord, bytes: number, to: TraceDestination, ctx: Background): void {
  batcher.add(to.config.tenant.id, { ...to, pack: () => packTrace(make()) }, bytes, ctx);
}

function takeTurn(_tenantId: string, nowMs: number): number {
  const turnMs = Math.max(nextTurnMs, nowMs - BURST_BATCHES * BATCH_SPACING_MS);
  nextTurnMs = Math.min(turnMs + BATCH_SPACING_MS, nowMs + MAX_BATCH_DELAY_MS);

  // Tenants that all wait the longest time would otherwise send together, and hold up the events of that moment.
  const longestMs = MAX_BATCH_DELAY_MS * (1 - Math.random() / 3);
  return Math.max(Math.min(turnMs - nowMs, longestMs), SHORTEST_WAIT_MS);
}

async function send({ key: tenantId, items, bytes, dueAtMs }: Batch<WaitingTrace>): Promise<void> {
  const nowMs = Date.now();
  // A batch that leaves early gives its turn back, or one tenant's flood would push back everyone's traces.
  if (dueAtMs > nowMs) nextTurnMs -= BATCH_SPACING_MS;

  const lost = { tenantId, traces: items.length };
  const reservation = { owner: tenantId, bytes, expiresAtMs: nowMs + STORE_TIMEOUT_MS };
  if (!unconfirmed.hasRoom(reservation, nowMs)) return logFailure("trace.lost", lost, "The log is not keeping up.");

  const release = unconfirmed.reserve(reservation);
  await store(items, reservation.expiresAtMs).catch((error: unknown) => logFailure("trace.lost", lost, error));
  release();
}

async function store(waiting: WaitingTrace[], deadlineAtMs: number): Promise<void> {
  const { env, config } = waiting.at(-1) as WaitingTrace;
  const rosters = new Map(waiting.map(({ roster }) => [roster.digest, roster]));
  const chunks = toChunks(await packAll(waiting));
  const batch: TraceBatch = { chunks, digests: [...rosters.keys()], retention: retentionOf(config) };

  // Trying again is safe, because the log knows a chunk that it already has.
  const append = async (): Promise<void> => {
    const log = logOf(env, config.tenant.id);
    const missing = await log.append(batch);
    if (missing.length > 0) await log.append(batch, [...rosters.values()]);
  };
  await callObject(append, { deadlineAtMs });
}

/** Empties the list, which frees the events behind it. */
async function packAll(waiting: WaitingTrace[]): Promise<PackedTrace[]> {
  const traces: PackedTrace[] = [];
  while (waiting.length > 0) {
    // First too: a full batch leaves from within a request, whose answer must not wait for this.
    await scheduler.wait(0);
    for (const { pack } of waiting.splice(0, PACKED_AT_ONCE)) traces.push(pack());
  }
  return traces;
}
