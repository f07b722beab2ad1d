import { TRACE_PAYLOAD_CHARS, TRACE_REPLY_CHARS } from "../../protocol/limits.ts";
import type { HookRun, TraceRecord } from "../../protocol/trace.ts";
import { cached } from "../../util/cached.ts";
import { tryParseJson } from "../../util/text.ts";
import type { Translation } from "../agents/agent.ts";
import { AGENTS } from "../agents/index.ts";
import { masksUserText } from "../formats/effects.ts";
import { MAX_PATH_CHARS } from "../match/glob.ts";
import { findEnvValues } from "../privacy/env-values.ts";
import { replyScrubber, type Scrub, scrubbedExcerpt } from "../privacy/scrub.ts";
import type { AcceptedEvent, Judgement } from "./event.ts";

/** An event that was refused may have no payload and no session. */
export type TracedEvent = Pick<AcceptedEvent, "source" | "traceId" | "receivedAtMs" | "policy" | "plan"> &
  Partial<Pick<AcceptedEvent, "headers" | "session" | "payload" | "translation">>;

/** What only the judge knows. */
export interface TraceDetails {
  sender: string;
  durationMs: number;
  configVersion: number;
  scrub: Scrub;
}

const LINE_CHARS = 200;
const MESSAGE_CHARS = 1000;
/** Shared by the hooks of one event, so that a trace fits a row however many of them ran. */
const ALL_RUNS_CHARS = 128_000;
const BLOCKED_STATUS = 403;

/** The trace as it is stored: cut to size, with secrets masked. */
export function traceRecord(event: TracedEvent, judgement: Judgement, details: TraceDetails): TraceRecord {
  const { source, policy, plan, payload } = event;
  const { sender, durationMs, configVersion, scrub } = details;
  const { row } = source;
  const keepsContent = policy.config.settings.retention?.payloads !== false;
  const target = payload && plan.targetOf(payload);
  const scrubReply = replyScrubber(scrub, envPartsOf(event.translation) ?? payload);
  const runChars = Math.floor(ALL_RUNS_CHARS / (4 * Math.max(1, judgement.runs.length)));

  return {
    id: event.traceId,
    at: new Date(event.receivedAtMs).toISOString(),
    agent: source.agent,
    dialect: row.dialect,
    event: row.name,
    sender,
    sessionId: event.session?.sessionId ?? "",
    target: target && scrubbedExcerpt(target, LINE_CHARS, scrub),
    verdict: judgement.verdict,
    byFailure: judgement.byFailure,
    reason: judgement.verdict === "error" ? judgement.reason : undefined,
    status: judgement.verdict === "block" ? BLOCKED_STATUS : (judgement.error?.status ?? 200),
    durationMs,
    configVersion,
    nativeEvent: event.translation && source.name,
    payloadBytes: payload?.bytes.byteLength ?? Number(event.headers?.get("content-length")),
    notes: judgement.notes.slice(0, 50),
    rosterDigest: (judgement.roster ?? plan.roster).digest,
    runs: judgement.runs.map((run) => (keepsContent ? scrubbedRun(run, scrubReply, runChars) : metadataOf(run))),
    facts: keepsContent ? scrubbedFacts(factsOf(event, judgement), scrub) : undefined,
    ...(keepsContent && contentOf(event, judgement, scrub, scrubReply)),
  };
}

/** A trace that a device made, which knew neither the tenant's secrets nor, perhaps, its latest settings. */
export function maskedTrace(trace: TraceRecord, scrub: Scrub, keepsContent: boolean): TraceRecord {
  const kept = keepsContent ? trace : withoutContent(trace);
  const cut = (text: string | undefined, maxChars: number): string | undefined =>
    text && scrubbedExcerpt(text, maxChars, scrub);
  // The device may have cut a payload in the middle of a secret. An ellipsis has `scrub` look for that.
  const masked = (json: string, isCut: boolean): string => scrub(isCut ? `${json}…` : json, TRACE_PAYLOAD_CHARS);
  const { payload, payloadTruncated = false, rewrittenPayload: rewritten, nativePayload: native } = kept;
  const runChars = Math.floor(ALL_RUNS_CHARS / (4 * Math.max(1, kept.runs.length)));
  return {
    ...kept,
    facts: scrubbedFacts(kept.facts, scrub),
    target: cut(kept.target, LINE_CHARS),
    excerpt: cut(kept.excerpt, LINE_CHARS),
    reason: cut(kept.reason, MESSAGE_CHARS),
    payload: payload && masked(payload, payloadTruncated),
    rewrittenPayload: rewritten && masked(rewritten, tryParseJson(rewritten) === undefined),
    nativePayload: native && masked(native, tryParseJson(native) === undefined),
    answer: cut(kept.answer, TRACE_PAYLOAD_CHARS),
    notes: kept.notes.slice(0, 50).map((note) => scrubbedExcerpt(note, MESSAGE_CHARS, scrub)),
    runs: kept.runs.map((run) => scrubbedRun(run, scrub, runChars)),
  };
}

/** For backtests. If no hook wanted the facts, they are what the request said, without what its session announced. */
function factsOf({ source, headers, translation }: TracedEvent, { facts }: Judgement): TraceRecord["facts"] {
  return facts?.projectRoot ? facts : headers && AGENTS[source.agent].factsIn(headers, translation?.native);
}

function scrubbedFacts({ projectRoot, home }: TraceRecord["facts"] = {}, scrub: Scrub): TraceRecord["facts"] {
  const masked = (path: string | undefined): string | undefined => path && scrub(path, MAX_PATH_CHARS);
  return (projectRoot ?? home) ? { projectRoot: masked(projectRoot), home: masked(home) } : undefined;
}

/** The parts that can hold what the agent's user wrote. */
function contentOf(
  { plan, payload: sent, translation }: TracedEvent,
  judgement: Judgement,
  scrub: Scrub,
  scrubReply: Scrub,
): Partial<TraceRecord> {
  const { reason, rewritten, native, body } = judgement;
  const payload = masksUserText(plan.row.effects) ? (rewritten ?? sent) : sent;
  const excerpt = payload && plan.format.excerpt(payload);
  return {
    excerpt: excerpt && scrubbedExcerpt(excerpt, LINE_CHARS, scrub),
    reason: reason && scrubbedExcerpt(reason, MESSAGE_CHARS, scrubReply),
    payload: payload && scrub(payload.text, TRACE_PAYLOAD_CHARS),
    nativePayload: native && !envPartsOf(translation) ? scrub(native.text, TRACE_PAYLOAD_CHARS) : undefined,
    payloadTruncated: (payload && payload.text.length > TRACE_PAYLOAD_CHARS) || undefined,
    rewrittenPayload: rewritten && rewritten !== payload ? scrubReply(rewritten.text, TRACE_PAYLOAD_CHARS) : undefined,
    answer: scrubbedExcerpt(body, TRACE_PAYLOAD_CHARS, scrubReply),
  };
}

const envParts = new WeakMap<Translation, string[]>();

/**
 * The parts of a call that hold values of an environment file, as one text. Those values are found by the shape of
 * Claude Code's tools, and could be missed in the agent's own payload, so that is then left out of the trace.
 */
export function envPartsOf(translation: Translation | undefined): { text: string } | undefined {
  if (!translation) return undefined;
  const texts = cached(envParts, translation, () =>
    translation.parts
      .map(({ payload }) => payload.text)
      .filter((text) => findEnvValues(text, TRACE_PAYLOAD_CHARS).length > 0),
  );
  return texts.length > 0 ? { text: `[${texts.join(",")}]` } : undefined;
}

function scrubbedRun(run: HookRun, scrub: Scrub, maxChars: number): HookRun {
  const cut = (text: string | undefined, limit: number): string | undefined =>
    text && scrubbedExcerpt(text, Math.min(limit, Math.max(maxChars, LINE_CHARS)), scrub);
  return Object.assign({}, run, {
    message: cut(run.message, MESSAGE_CHARS),
    reply: cut(run.reply, TRACE_REPLY_CHARS),
    stderr: cut(run.stderr, TRACE_REPLY_CHARS),
    notes: run.notes?.slice(0, 30).map((note) => scrubbedExcerpt(note, 2 * LINE_CHARS, scrub)),
  });
}

/** A stored trace as it would have been if its tenant had kept only metadata. */
export function withoutContent(record: TraceRecord): TraceRecord {
  const { excerpt: _e, reason, payload: _p, payloadTruncated: _t, rewrittenPayload: _r, answer: _a, ...rest } = record;
  return {
    ...rest,
    nativePayload: undefined,
    facts: undefined,
    reason: rest.verdict === "error" ? reason : undefined,
    runs: rest.runs.map(metadataOf),
  };
}

function metadataOf({ message: _, reply: __, stderr: ___, notes: ____, ...metadata }: HookRun): HookRun {
  return metadata;
}
