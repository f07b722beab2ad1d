import type { Scrub } from "../../shared/core/privacy/scrub.ts";
import type { JsonDocument } from "../../shared/protocol/document.ts";
import { TRACE_PAYLOAD_CHARS, TRACE_REPLY_CHARS } from "../../shared/protocol/limits.ts";
import { senderOf } from "../../shared/protocol/session.ts";
import type { HookRun, Roster, TraceRecord } from "../../shared/protocol/trace.ts";
import type { IncomingEvent, Judgement, Known } from "./event.ts";
import { recordTrace } from "./trace-batches.ts";

type Traceable = Known & Pick<IncomingEvent, "tenant" | "key" | "plan">;

const LINE_CHARS = 200;
const MESSAGE_CHARS = 1000;
/** Shared by the hooks of one event, so that a trace fits a row however many of them ran. */
const ALL_RUNS_CHARS = 128_000;
const QUICK_BYTES = 16_000;
/** An agent sends its events in bursts, and this lets one pass. */
const GATHER_MS = 20;
const ABANDONED_MS = 1000;
const BLOCKED_STATUS = 403;

/** It gets the context of whichever request runs it. */
type Task = (background: ExecutionContext) => void;

const gathered: Task[] = [];
let gatheringSinceMs = 0;

/** Records the event, and its shadow hooks' runs. False if there is no tenant to record it for. */
export function traceEvent(known: Known, judgement: Judgement): boolean {
  const { env, ctx, tenant, key } = known;
  if (!tenant || !key) return false;

  const event = { ...known, tenant, key, plan: known.plan ?? tenant.planFor(known.row) };
  const durationMs = Date.now() - known.receivedAtMs;
  const { roster = event.plan.roster, runShadows } = judgement;
  const record = (shadowRuns: HookRun[], background: ExecutionContext): void => {
    const runs = [...judgement.runs, ...shadowRuns];
    recordTrace(recordOf(event, { ...judgement, runs }, roster, durationMs), roster, tenant.config, env, background);
  };

  const isQuick = !runShadows && (known.payload?.bytes.length ?? 0) < QUICK_BYTES;
  if (isQuick) gather((background) => record([], background), ctx);
  else ctx.waitUntil(scheduler.wait(0).then(async () => record((await runShadows?.()) ?? [], ctx)));
  return true;
}

/** Small traces are made together, a moment after their answers. A timer for each would cost more than the trace. */
function gather(task: Task, ctx: ExecutionContext): void {
  gathered.push(task);
  const nowMs = Date.now();
  // If the request that holds the timer was ended, a later one takes over.
  if (gathered.length > 1 && nowMs < gatheringSinceMs + ABANDONED_MS) return;

  gatheringSinceMs = nowMs;
  const runAll = (): unknown => Promise.all(gathered.splice(0).map(async (next) => next(ctx)));
  ctx.waitUntil(scheduler.wait(GATHER_MS).then(runAll));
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
