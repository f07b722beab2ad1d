import type { Judgement } from "../../shared/core/pipeline/event.ts";
import { traceRecord } from "../../shared/core/pipeline/trace-record.ts";
import { recordTrace, recordTraceLater } from "../../shared/platform/record-trace.ts";
import { senderOf } from "../../shared/protocol/session.ts";
import type { HookRun, TraceRecord } from "../../shared/protocol/trace.ts";
import type { PartialRequest } from "./event.ts";

/** An event up to this size is kept until its trace's batch leaves. A timer of its own would cost more than its trace. */
const SMALL_EVENT_BYTES = 16_000;
const TRACE_OVERHEAD_BYTES = 500;
const RUN_OVERHEAD_BYTES = 100;

/** Records the event, and its shadow hooks' runs. False if there is no tenant to record it for. */
export function traceEvent(partial: PartialRequest, judgement: Judgement): boolean {
  const { env, ctx, tenant, key } = partial;
  if (!tenant || !key) return false;
  for (const part of judgement.laterParts ?? []) traceEvent({ ...partial, ...part.event }, part.judgement);

  const event = { ...partial, policy: tenant, plan: partial.plan ?? tenant.planFor(partial.source.row) };
  const durationMs = Date.now() - partial.receivedAtMs;
  const { roster = event.plan.roster, runShadows } = judgement;
  const destination = { env, config: tenant.config, roster };
  const record = (shadowRuns: HookRun[] = []): TraceRecord =>
    traceRecord(
      event,
      { ...judgement, runs: [...judgement.runs, ...shadowRuns] },
      { sender: senderOf(key), durationMs, configVersion: tenant.snapshot.version, scrub: tenant.scrub },
    );

  const bytes = bytesHeld(partial, judgement);
  if (!runShadows && bytes < SMALL_EVENT_BYTES) recordTraceLater(record, bytes, destination, ctx);
  else ctx.waitUntil(scheduler.wait(0).then(async () => recordTrace(record(await runShadows?.()), destination, ctx)));
  return true;
}

/** Roughly the memory that an event and its judgement take. */
function bytesHeld({ payload }: PartialRequest, { body, rewritten, native, runs }: Judgement): number {
  let bytes = TRACE_OVERHEAD_BYTES + body.length + (payload?.text.length ?? 0) + (native?.text.length ?? 0);
  if (rewritten && rewritten !== payload) bytes += rewritten.text.length;
  for (const { reply = "", stderr = "" } of runs) bytes += RUN_OVERHEAD_BYTES + reply.length + stderr.length;
  return bytes;
}
