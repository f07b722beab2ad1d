import { createHash } from "node:crypto";
import type { Verdict } from "../../shared/core/formats/format.ts";
import type { Stored } from "../../shared/core/pipeline/ports.ts";
import { enqueue } from "../../shared/platform/delivery/enqueue.ts";
import type { Envelope } from "../../shared/platform/objects/outbox.ts";
import type { JsonDocument } from "../../shared/protocol/document.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import type { Hook } from "../../shared/protocol/hook.ts";
import { readTraceContext } from "../../shared/protocol/trace-context.ts";
import type { IncomingEvent } from "./event.ts";

const VERDICT_REASON_CHARS = 500;

/** Returns once each hook's delivery is on disk, or with a refusal. `verdict` is given for `afterVerdict` hooks. */
export function storeDeliveries(
  event: IncomingEvent,
  hooks: readonly Hook[],
  payload: JsonDocument,
  verdict?: Verdict,
): Promise<Stored> {
  const { source, session, traceId } = event;
  const envelope: Envelope = {
    agent: source.agent,
    dialect: source.row.dialect,
    event: source.row.name,
    sender: session.sender,
    sessionId: session.sessionId,
    traceId,
    ...readTraceContext(event.request.headers),
    headers: verdict && verdictHeaders(verdict, event),
  };
  const idempotencyKey = idempotencyKeyOf(event, verdict !== undefined);
  return enqueue({ envelope, body: payload.bytes, hooks, idempotencyKey }, event);
}

/** The verdict travels beside the payload, which stays as the agent sent it and hooks rewrote it. */
function verdictHeaders({ decision, reasons, failure }: Verdict, { tenant }: IncomingEvent): Record<string, string> {
  const reason = tenant.scrub(reasons.join("\n"), VERDICT_REASON_CHARS);
  return {
    "hookyard-verdict": decision ?? "none",
    // Going through UTF-8 replaces a lone surrogate, which cannot be percent-encoded.
    ...(reason && { "hookyard-verdict-reason": encodeURIComponent(Buffer.from(reason).toString()) }),
    ...(failure && { "hookyard-verdict-failure": failure.code }),
  };
}

/** A key counts within its session and event, so that an agent may use a tool call's id before and after the call. */
function idempotencyKeyOf({ headers, session, source }: IncomingEvent, afterVerdict: boolean): string | undefined {
  const key = headers.get(HEADER.idempotencyKey);
  if (!key) return undefined;
  const scope = JSON.stringify([session.sender, session.sessionId, source.row.name, afterVerdict, key]);
  return createHash("sha256").update(scope).digest("base64url").slice(0, 22);
}
