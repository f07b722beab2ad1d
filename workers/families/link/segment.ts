// Stores one segment of a device's spool. Each outbox and the log keep their own place in each run of that spool, and move
// it in the transaction that stores the records. So a segment can come again at any time, and adds only what is missing.
import { createHash } from "node:crypto";
import { AGENTS } from "../../../shared/core/agents/index.ts";
import { rosterWith } from "../../../shared/core/engine/plan.ts";
import { verdictHeaders } from "../../../shared/core/feeds/verdict-headers.ts";
import { rowsOf } from "../../../shared/core/formats/events.ts";
import type { EventRow } from "../../../shared/core/formats/format.ts";
import { maskedTrace } from "../../../shared/core/pipeline/trace-record.ts";
import { resolveHook } from "../../../shared/core/policy/hooks.ts";
import { callObject } from "../../../shared/platform/call-object.ts";
import { pendingLimitOf, refTo } from "../../../shared/platform/delivery/enqueue.ts";
import { storeDeviceGap } from "../../../shared/platform/delivery/gaps.ts";
import { deviceObject } from "../../../shared/platform/objects/device.ts";
import { logOf, retentionOf } from "../../../shared/platform/objects/log.ts";
import { outboxAt, type SpooledSubmission, shardOf } from "../../../shared/platform/objects/outbox.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { readDeadline } from "../../../shared/platform/tenancy/cache.ts";
import { packTrace } from "../../../shared/platform/traces/chunk.ts";
import { registeredHookId } from "../../../shared/protocol/device.ts";
import type { Hook } from "../../../shared/protocol/hook.ts";
import { firstIdAt, RANDOM_DIGITS, timeOfId } from "../../../shared/protocol/ids.ts";
import {
  RECORDS_PER_SEGMENT,
  type Segment,
  type SegmentQuery,
  type SegmentReceipt,
} from "../../../shared/protocol/spool.ts";
import type { Roster } from "../../../shared/protocol/trace.ts";
import { cached } from "../../../shared/util/cached.ts";
import { idempotencyKeyOf } from "../enqueue.ts";
import { checkedTraceContext, type LinkRequest } from "./request.ts";

/** A device's clock is believed if it is this close to ours. A slow upload can look like that much. */
const CLOCK_TOLERANCE_MS = 5 * 60_000;
/** The outboxes and the log remember an erasure for longer than this. For older events, the tenant is asked. */
const RECENT_MS = 30 * 60_000;

interface Upload extends LinkRequest {
  /** Names one run of one device's spool. */
  spool: string;
  positionOf(index: number): number;
  /** A trace's id with its time by our clock. */
  trueId(traceId: string): string;
  wasErased(sessionId: string, traceId: string): boolean;
}

export async function storeSegment(link: LinkRequest, query: SegmentQuery, segment: Segment): Promise<SegmentReceipt> {
  const { env, tenant, name } = link;
  const nowMs = Date.now();
  const trueId = (traceId: string): string => withTrueTime(traceId, nowMs - query.sentAtMs, nowMs);
  const erasedAtMs = await oldErasures(link, segment, (traceId) => timeOfId(trueId(traceId)) < nowMs - RECENT_MS);
  const upload: Upload = {
    ...link,
    spool: `${name}/${query.run}`,
    positionOf: (index) => query.segment * RECORDS_PER_SEGMENT + index,
    trueId,
    wasErased: (sessionId, traceId) => timeOfId(traceId) <= (erasedAtMs.get(sessionId) ?? -1),
  };

  const [complete] = await Promise.all([
    query.only === "traces" ? !segment.records.some(isDelivery) : storeDeliveries(upload, segment),
    storeTraces(upload, segment),
  ]);
  if (complete && segment.damaged > 0) {
    const gap = { events: segment.damaged, cause: "Part of its spool was damaged.", fromMs: nowMs, toMs: nowMs };
    await storeDeviceGap(env, tenant.id, name, { ...gap, id: `${query.run}/${query.segment}` });
  }
  return { complete };
}

function isDelivery({ record }: Segment["records"][number]): boolean {
  return record.type === "deliveries";
}

/** An event cannot be in the future, where it would outlast its retention and its session's erasure. */
function withTrueTime(traceId: string, behindMs: number, nowMs: number): string {
  const statedMs = timeOfId(traceId);
  const correctedMs = Math.abs(behindMs) > CLOCK_TOLERANCE_MS ? Math.max(0, Math.round(statedMs + behindMs)) : statedMs;
  const start = firstIdAt("trc", correctedMs > nowMs + CLOCK_TOLERANCE_MS ? nowMs : correctedMs);
  return start + traceId.slice(start.length);
}

async function oldErasures(
  { env, tenant, name }: LinkRequest,
  { records }: Segment,
  isOld: (traceId: string) => boolean,
): Promise<Map<string, number>> {
  const sessionIds = new Set<string>();
  for (const { record } of records) {
    if (record.type === "trace" && isOld(record.trace.id)) sessionIds.add(record.trace.sessionId);
    if (record.type === "deliveries" && isOld(record.traceId)) sessionIds.add(record.sessionId);
  }
  if (sessionIds.size === 0) return new Map();
  return callObject(() => tenantOf(env, tenant.id).erasures(name, [...sessionIds]), { deadlineAtMs: readDeadline() });
}

/** Returns false if an outbox is full. */
async function storeDeliveries(upload: Upload, segment: Segment): Promise<boolean> {
  const { env, tenant, name: sender, spool } = upload;
  const feeds = await feedsOf(upload, segment);
  const byShard = new Map<number, SpooledSubmission[]>();

  for (const { index, record, payload } of segment.records) {
    if (record.type !== "deliveries") continue;
    const { agent, sessionId, verdict } = record;
    const traceId = upload.trueId(record.traceId);
    const row = AGENTS[AGENTS[agent].dialect].events.get(record.event)?.row;
    // A feed that has been deleted meanwhile loses these as it lost its pending deliveries.
    const hooks = [...new Set(record.hookIds)].flatMap((id) => {
      const feed = feeds.get(id);
      return row && feed?.rows.has(row) ? feed.hook : [];
    });
    if (!row || hooks.length === 0 || upload.wasErased(sessionId, traceId)) continue;

    const envelope = {
      agent,
      dialect: row.dialect,
      event: row.name,
      sender,
      sessionId,
      traceId,
      ...checkedTraceContext(record),
      headers: verdict && verdictHeaders(verdict, tenant.scrub),
      uploadedAtMs: Date.now(),
    };
    cached(byShard, shardOf(env, envelope), () => []).push({
      position: upload.positionOf(index),
      envelope,
      // A view would take the whole segment along on the call.
      body: new Uint8Array(payload),
      deliveries: hooks.map((hook) => ({ id: deliveryId(upload, envelope, hook.id), hook: refTo(hook, upload) })),
      idempotencyKey: idempotencyKeyOf(record.idempotencyKey, envelope, verdict !== undefined),
      limitBytes: pendingLimitOf(tenant),
    });
  }

  const limits = { deadlineAtMs: readDeadline() };
  const stored = Array.from(byShard, ([shard, submissions]) =>
    callObject(() => outboxAt(env, tenant.id, shard).acceptSpooled(spool, submissions), limits),
  );
  return (await Promise.all(stored)).every(Boolean);
}

/** By id. An owner's feeds count even if their lease has lapsed, as it will have in a long outage. */
async function feedsOf(
  link: LinkRequest,
  { records }: Segment,
): Promise<Map<string, { hook: Hook; rows: Set<EventRow> }>> {
  const { env, tenant, name } = link;
  const named = new Set(records.flatMap(({ record }) => (record.type === "deliveries" ? record.hookIds : [])));
  const hasOwners = [...named].some((id) => id.startsWith(registeredHookId(name, "")));
  const owners = hasOwners ? await callObject(() => deviceObject(env, tenant.id, name).registeredHooks(), link) : [];

  const hooks = [...tenant.config.hooks, ...owners].filter(({ id }) => named.has(id));
  const feeds = hooks.map((stored) => ({ hook: resolveHook(stored), rows: new Set(rowsOf(stored)) }));
  return new Map(feeds.filter(({ hook }) => hook.mode === "non-blocking").map((feed) => [feed.hook.id, feed]));
}

/** It follows from the event, so that the trace can name it though the two may come in different segments. */
function deliveryId({ env, name }: Upload, event: { traceId: string; sessionId: string }, hookId: string): string {
  const { traceId, sessionId } = event;
  const timeAndCounter = traceId.slice("trc_".length, -RANDOM_DIGITS);
  const digest = createHash("sha256").update(`${name}\n${traceId}\n${hookId}`).digest("hex");
  return `dlv_${timeAndCounter}${digest.slice(0, RANDOM_DIGITS)}${shardOf(env, { sender: name, sessionId })}`;
}

async function storeTraces(upload: Upload, { records }: Segment): Promise<void> {
  const { env, tenant, name: sender, spool } = upload;
  // By the device's digest. Ours is worked out again, or one device could store false hooks under another's.
  const rosters = new Map<string, Roster>();
  const keepsContent = tenant.config.settings.retention?.payloads !== false;

  const traces = records.flatMap(({ index, record }) => {
    if (record.type === "roster") rosters.set(record.digest, rosterWith(record.hooks));
    if (record.type !== "trace") return [];

    const { sessionId, rosterDigest, runs } = record.trace;
    const id = upload.trueId(record.trace.id);
    if (upload.wasErased(sessionId, id)) return [];
    const trace = {
      ...record.trace,
      id,
      at: new Date(timeOfId(id)).toISOString(),
      sender,
      judgedBy: "device" as const,
      rosterDigest: cached(rosters, rosterDigest, () => rosterWith([])).digest,
      runs: runs.map((run) =>
        run.deliveryId ? { ...run, deliveryId: deliveryId(upload, { traceId: id, sessionId }, run.hookId) } : run,
      ),
    };
    return { position: upload.positionOf(index), ...packTrace(maskedTrace(trace, tenant.scrub, keepsContent)) };
  });
  if (traces.length === 0) return;

  const batch = { spool, traces, rosters: [...rosters.values()], retention: retentionOf(tenant.config) };
  await callObject(() => logOf(env, tenant.id).appendSpooled(batch), { deadlineAtMs: readDeadline() });
}
