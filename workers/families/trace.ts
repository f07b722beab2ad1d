import type { Scrub } from "../../shared/core/privacy/scrub.ts";
import { recordTrace, recordTraceLater } from "../../shared/platform/traces/batches.ts";
import type { JsonDocument } from "../../shared/protocol/document.ts";
import { TRACE_PAYLOAD_CHARS, TRACE_REPLY_CHARS } from "../../shared/protocol/limits.ts";
import { senderOf } from "../../shared/protocol/session.ts";
import type { HookRun, Roster, TraceRecord } from "../../shared/protocol/trace.ts";
import type { IncomingEvent, Judgement, Known } from "./event.ts";

type Traceable = Known & Pick<IncomingEvent, "tenant" | "key" | "plan">;

const LINE_CHARS = 200;
const MESSAGE_CHARS = 1000;
/** Shared by the hooks of one event, so that a trace fits a row however many of them ran. */
const ALL_RUNS_CHARS = 128_000;
/** An event up to this size is kept until its trace's batch leaves. A timer of its own would cost more than its trace. */
const SMALL_EVENT_BYTES = 16_000;
const TRACE_OVERHEAD_BYTES = 500;
const RUN_OVERHEAD_BYTES = 100;
const BLOCKED_STATUS = 403;

/** Records the event, and its shadow hooks' runs. False if there is no tenant to record it for. */
export function traceEvent(known: Known, judgement: Judgement): boolean {
  const { env, ctx, tenant, key } = known;
  if (!tenant || !key) return false;

  const event = { ...known, tenant, key, plan: known.plan ?? tenant.planFor(known.row) };
  const durationMs = Date.now() - known.receivedAtMs;
  const { roster = event.plan.roster, runShadows } = judgement;
  const destination = { env, config: tenant.config, roster };
  const record = (shadowRuns: HookRun[] = []): TraceRecord =>
    recordOf(event, { ...judgement, runs: [...judgement.runs, ...shadowRuns] }, roster, durationMs);

  const bytes = bytesHeld(known, judgement);
  if (!runShadows && bytes < SMALL_EVENT_BYTES) recordTraceLater(record, bytes, destination, ctx);
  else ctx.waitUntil(scheduler.wait(0).then(async () => recordTrace(record(await runShadows?.()), destination, ctx)));
  return true;
}

/** Roughly the memory that an event and its judgement take. */
function bytesHeld({ payload }: Known, { body, rewritten, runs }: Judgement): number {
  let bytes = TRACE_OVERHEAD_BYTES + body.length + (payload?.text.length ?? 0);
  if (rewritten && rewritten !== payload) bytes += rewritten.text.length;
  for (const { reply = "", stderr = "" } of runs) bytes += RUN_OVERHEAD_BYTES + reply.length + stderr.length;
  return bytes;
}

function recordOf(event: Traceable, judgement: Judgement, roster: Roster, durationMs: number): TraceRecord {
  const { tenant, row, plan, payload } = event;
  const { scrub } = tenant;
  const keepsContent = tenant.config.settings.retention?.payloads !== false;
  const target = payload && plan.targetOf(payload);
  const runChars = Math.floor(ALL_RUNS_CHARS / (4 * Math.max(1, judgement.runs.length)));

  return {
    id: event.traceId,
    at: new Date(event.receivedAtMs).toISOString(),
    dialect: row.dialect,
    event: row.name,
    sender: senderOf(event.key),
    sessionId: event.session?.sessionId ?? "",
    target: target && scrub(target, LINE_CHARS),
    verdict: judgement.verdict,
    byFailure: judgement.byFailure,
    reason: judgement.verdict === "error" ? judgement.reason : undefined,
    status: judgement.verdict === "block" ? BLOCKED_STATUS : (judgement.error?.status ?? 200),
    durationMs,
    configVersion: tenant.snapshot.version,
    payloadBytes: payload?.bytes.byteLength ?? Number(event.request.headers.get("content-length")),
    notes: judgement.notes.slice(0, 50),
    rosterDigest: roster.digest,
    runs: judgement.runs.map((run) => (keepsContent ? scrubbedRun(run, scrub, runChars) : metadataOf(run))),
    ...(keepsContent && contentOf(event, judgement)),
  };
}

/** The parts that can hold what the agent's user wrote. */
function contentOf({ tenant: { scrub }, plan, payload }: Traceable, judgement: Judgement): Partial<TraceRecord> {
  const { reason, rewritten, body } = judgement;
  const excerpt = payload && plan.dialect.excerpt(payload);
  const textOf = ({ text }: JsonDocument): string => scrub(text, TRACE_PAYLOAD_CHARS);
  return {
    excerpt: excerpt && scrub(excerpt, LINE_CHARS),
    reason: reason && scrub(reason, MESSAGE_CHARS),
    payload: payload && textOf(payload),
    payloadTruncated: (payload && payload.text.length > TRACE_PAYLOAD_CHARS) || undefined,
    rewrittenPayload: rewritten && rewritten !== payload ? textOf(rewritten) : undefined,
    answer: scrub(body, TRACE_PAYLOAD_CHARS),
  };
}

function scrubbedRun(run: HookRun, scrub: Scrub, maxChars: number): HookRun {
  const cut = (text: string | undefined, limit: number): string | undefined =>
    text && scrub(text, Math.min(limit, Math.max(maxChars, LINE_CHARS)));
  return {
    ...run,
    message: cut(run.message, MESSAGE_CHARS),
    reply: cut(run.reply, TRACE_REPLY_CHARS),
    stderr: cut(run.stderr, TRACE_REPLY_CHARS),
    notes: run.notes?.slice(0, 10).map((note) => scrub(note, 2 * LINE_CHARS)),
  };
}

function metadataOf({ message: _, reply: __, stderr: ___, notes: ____, ...metadata }: HookRun): HookRun {
  return metadata;
}
