import { callHook, type HandlerResult } from "../../shared/core/engine/call.ts";
import { rejectedIn } from "../../shared/core/feeds/index.ts";
import { rowOf } from "../../shared/core/formats/events.ts";
import { FORMATS } from "../../shared/core/formats/index.ts";
import type { HandlerContext } from "../../shared/core/handlers/handler.ts";
import { runHandler } from "../../shared/core/handlers/index.ts";
import { replyScrubber, scrubbedExcerpt } from "../../shared/core/privacy/scrub.ts";
import { notStartedResult } from "../../shared/core/session/held-results.ts";
import { callObject } from "../../shared/platform/call-object.ts";
import { handlerPorts } from "../../shared/platform/handler-ports.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import type { Envelope, Report } from "../../shared/platform/objects/outbox.ts";
import { sessionOf } from "../../shared/platform/objects/session.ts";
import type { TenantView } from "../../shared/platform/tenancy/view.ts";
import { type Attempt, RESPONSE_EXCERPT_CHARS } from "../../shared/protocol/delivery.ts";
import type { JsonDocument } from "../../shared/protocol/document.ts";
import type { Hook } from "../../shared/protocol/hook.ts";
import { BACKGROUND_TIMEOUT_MS } from "../../shared/protocol/limits.ts";
import { failed } from "../../shared/protocol/outcome.ts";
import type { SessionRef } from "../../shared/protocol/session.ts";
import type { Limiter } from "../../shared/util/limiter.ts";
import { logFailure } from "../../shared/util/log.ts";
import { type Attempted, requestFor } from "./request.ts";
import { afterFailure, callsForSplit } from "./schedule.ts";

const NOTICE_TIMEOUT_MS = 2000;
const NO_BODY = new Uint8Array();
const TOO_SLOW = failed("timeout", `No answer within the ${BACKGROUND_TIMEOUT_MS / 1000} s that an attempt may take.`);

export interface AttemptContext {
  hook: Hook;
  tenant: TenantView;
  env: Env;
  ctx: ExecutionContext;
  connections: Limiter;
}

/** Makes one attempt, and says what should follow from it. */
export async function attempt(deliveries: Attempted, attemptContext: AttemptContext): Promise<Report> {
  const { hook, tenant } = attemptContext;
  const [{ envelope, retries }] = deliveries;
  const count = deliveries.length;
  const startMs = Date.now();
  const { payload, delivery } = requestFor(deliveries, hook, tenant);
  // Only the request's body stays in memory while the receiver takes its time.
  for (const each of deliveries) each.body = NO_BODY;
  const context = contextOf(envelope, delivery, attemptContext);
  const deadlineAtMs = startMs + BACKGROUND_TIMEOUT_MS;
  const limits = { clock: context.clock, deadlineAtMs };
  const called = await callHook(hook, payload, (call) => runHandler(call, context), limits);
  const result = called.kind === "failed" && called.cause === "deadline" ? TOO_SLOW : called;

  const nowMs = Date.now();
  const made: Attempt = {
    at: new Date(startMs).toISOString(),
    durationMs: nowMs - startMs,
    ...describe(result, payload, tenant),
  };
  const rejected = result.kind === "body" ? rejectedIn(hook.format ?? "raw", result.text) : 0;
  if (rejected > 0) return partlyRejected(made, rejected, count);
  if (result.kind !== "failed" || made.outcome !== "failed") return { attempt: made, count };
  if (result.notice && retries === 0) {
    await tellUser(result.notice, context.session, attemptContext).catch((error: unknown) =>
      logFailure("delivery.notice_lost", { tenantId: tenant.id, hookId: hook.id }, error),
    );
  }
  const next = afterFailure(result, hook, retries, { nowMs, random: Math.random() });
  if (count > 1 && callsForSplit(result, retries))
    return { attempt: made, count, splits: true, receiver: next.receiver };
  return { attempt: made, count, ...next };
}

/** OTLP neither says which events were rejected nor allows a retry. So all are listed as dead, for someone to see. */
function partlyRejected(made: Attempt, rejected: number, count: number): Report {
  const message = `The receiver rejected ${rejected} of the ${count} in this request, and does not say which.`;
  return { count, attempt: { ...made, outcome: "failed", cause: "bad_reply", message } };
}

/** The event's answer has left, so the notice waits for the session's next prompt. */
async function tellUser(notice: string, session: SessionRef, { env, hook }: AttemptContext): Promise<void> {
  if (!FORMATS[hook.dialect].background || session.sessionId === "") return;
  const hold = (): Promise<unknown> => sessionOf(env, session).hold(notice, notStartedResult(hook, notice));
  await callObject(hold, { deadlineAtMs: Date.now() + NOTICE_TIMEOUT_MS });
}

/** The report on deliveries that have nowhere to go. */
export function undeliverable(count: number, message: string): Report {
  return {
    count,
    attempt: { at: new Date().toISOString(), durationMs: 0, outcome: "failed", cause: "not_configured", message },
  };
}

function contextOf(
  envelope: Envelope,
  delivery: HandlerContext["delivery"],
  { tenant, env, ctx, connections }: AttemptContext,
): HandlerContext {
  const { sender, sessionId, traceId, traceparent, tracestate } = envelope;
  const session = { tenantId: tenant.id, sender, sessionId };
  return Object.assign(handlerPorts({ env, ctx, tenant, session }, connections), {
    config: tenant.config,
    session,
    agent: envelope.agent ?? envelope.dialect,
    row: rowOf(envelope),
    traceId,
    traceparent,
    tracestate,
    delivery,
  });
}

/** A receiver that answered 2xx has the event, whatever became of the rest of its response. */
function outcomeOf({ kind, httpStatus = 0 }: HandlerResult): Attempt["outcome"] {
  if (kind === "failed") return httpStatus >= 200 && httpStatus < 300 ? "succeeded" : "failed";
  return kind === "skipped" ? "skipped" : "succeeded";
}

function describe(
  result: HandlerResult,
  payload: JsonDocument,
  tenant: TenantView,
): Omit<Attempt, "at" | "durationMs"> {
  const scrub = replyScrubber(tenant.scrub, payload);
  const outcome = outcomeOf(result);
  const excerpt = (text: string | undefined): string | undefined =>
    text ? scrubbedExcerpt(text, RESPONSE_EXCERPT_CHARS, scrub) : undefined;
  return {
    outcome,
    cause: result.kind === "failed" && outcome === "failed" ? result.cause : undefined,
    message: excerpt("message" in result ? result.message : undefined),
    httpStatus: result.httpStatus,
    response: tenant.config.settings.retention?.payloads === false ? undefined : excerpt(responseOf(result)),
  };
}

function responseOf(result: HandlerResult): string | undefined {
  switch (result.kind) {
    case "body":
      return result.text;
    case "process":
      return result.stdout;
    case "ruling":
      return JSON.stringify({ ok: result.ok, reason: result.reason });
    case "verdict":
      return JSON.stringify({ decision: result.decision, reason: result.reason });
    default:
      return result.excerpt;
  }
}
