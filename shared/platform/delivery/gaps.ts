// Events that never reached an outbox are counted here, in the isolate's memory, until the outbox has stored the count.
// That may be a long time: what kept the events out, such as a full disk, keeps the count out too.
import type { DeviceGap } from "../../protocol/spool.ts";
import { logFailure } from "../../util/log.ts";
import { type Background, type Batch, Batcher } from "../batcher.ts";
import { callObject } from "../call-object.ts";
import type { Env } from "../objects/env.ts";
import {
  type GapReport,
  type MissedEvents,
  type OutboxRef,
  outboxAt,
  outboxKey,
  type Submission,
} from "../objects/outbox.ts";

/** Once it has been sent it has an id and never changes, since a call that failed may have stored it. */
type Unreported = { outbox: OutboxRef } & ({ missed: MissedEvents } | { report: GapReport });

/** A flood costs one call in this time. */
const REPORT_WAIT_MS = 1000;
const REPORT_TIMEOUT_MS = 5000;
/** More than this are counted without asking whether they were stored after all, which bounds the memory. */
const MAX_UNCONFIRMED = 10_000;

const batcher = new Batcher<Unreported>({ waitMs: () => REPORT_WAIT_MS, send });

/** Counts an event that was refused before it could be submitted. */
export function noteMissedEvent({ env, ctx }: { env: Env; ctx: Background }, tenantId: string, cause: string): void {
  note({ events: 1, unconfirmed: [], cause }, { env, tenantId, shard: 0 }, ctx);
}

/** Counts an event whose call failed, unless the outbox turns out to have it. */
export function noteUnconfirmed({ envelope, deliveries }: Submission, outbox: OutboxRef, ctx: Background): void {
  const unconfirmed = deliveries.slice(0, 1).map(({ id }) => ({ traceId: envelope.traceId, deliveryId: id }));
  note({ events: 0, unconfirmed, cause: "The outbox could not store the event." }, outbox, ctx);
}

/** Stores a count that a device kept. The device sends it until this returns, so it needs no place in memory here. */
export function storeDeviceGap(env: Env, tenantId: string, sender: string, gap: DeviceGap): Promise<void> {
  const nowMs = Date.now();
  const report = {
    id: `${sender}/${gap.id}`,
    events: gap.events,
    unconfirmed: [],
    cause: `The device ${sender} could not keep them. ${gap.cause}`,
    fromMs: Math.min(gap.fromMs, nowMs),
    toMs: Math.min(gap.toMs, nowMs),
  };
  return callObject(() => outboxAt(env, tenantId, 0).reportGaps([report]), { deadlineAtMs: nowMs + REPORT_TIMEOUT_MS });
}

/** Cloudflare ends the request that keeps trying to report after 30 s, so a later one has to take over. */
export function reportOverdueGaps(outbox: OutboxRef, ctx: Background): void {
  batcher.sendIfOverdue(outboxKey(outbox), ctx);
}

function note(missed: Omit<MissedEvents, "fromMs" | "toMs">, outbox: OutboxRef, ctx: Background): void {
  const nowMs = Date.now();
  batcher.add(outboxKey(outbox), { outbox, missed: { ...missed, fromMs: nowMs, toMs: nowMs } }, 0, ctx);
}

async function send({ key, items }: Batch<Unreported>, ctx: Background): Promise<void> {
  const { outbox } = items[0] as Unreported;
  const { env, tenantId, shard } = outbox;
  const reports = items.flatMap((item) => ("report" in item ? item.report : []));
  const isRepeat = reports.length > 0;

  // While earlier reports keep failing, what is new grows as one count and does not become a report a second.
  const missed = merge(items.flatMap((item) => ("missed" in item ? item.missed : [])));
  if (missed && isRepeat) batcher.add(key, { outbox, missed }, 0, ctx);
  else if (missed) reports.push({ ...missed, id: crypto.randomUUID() });

  try {
    const limits = { deadlineAtMs: Date.now() + REPORT_TIMEOUT_MS, retries: false } as const;
    await callObject(() => outboxAt(env, tenantId, shard).reportGaps(reports), limits);
  } catch (error) {
    if (!isRepeat) logFailure("gap.not_stored", { tenantId, shard }, error);
    for (const report of reports) batcher.add(key, { outbox, report }, 0, ctx);
  }
}

function merge(parts: MissedEvents[]): MissedEvents | undefined {
  const last = parts.at(-1);
  if (!last) return undefined;

  const unconfirmed = parts.flatMap((part) => part.unconfirmed);
  const uncheckedEvents = unconfirmed.splice(MAX_UNCONFIRMED).length;
  return {
    events: parts.reduce((total, { events }) => total + events, uncheckedEvents),
    unconfirmed,
    cause: last.cause,
    fromMs: parts.reduce((first, { fromMs }) => Math.min(first, fromMs), last.fromMs),
    toMs: last.toMs,
  };
}
