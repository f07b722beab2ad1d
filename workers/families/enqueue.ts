import { createHash } from "node:crypto";
import { verdictHeaders } from "../../shared/core/feeds/verdict-headers.ts";
import type { Stored } from "../../shared/core/pipeline/ports.ts";
import { enqueue } from "../../shared/platform/delivery/enqueue.ts";
import type { Envelope } from "../../shared/platform/objects/outbox.ts";
import type { JsonDocument } from "../../shared/protocol/document.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import type { Hook } from "../../shared/protocol/hook.ts";
import type { VerdictNote } from "../../shared/protocol/spool.ts";
import { readTraceContext } from "../../shared/protocol/trace-context.ts";
import type { IncomingEvent } from "./event.ts";

/** Returns once each hook's delivery is on disk, or with a refusal. `verdict` is given for `afterVerdict` hooks. */
export function storeDeliveries(
  event: IncomingEvent,
  hooks: readonly Hook[],
  payload: JsonDocument,
  verdict?: VerdictNote,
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
    headers: verdict && verdictHeaders(verdict, event.tenant.scrub),
  };
  const idempotencyKey = idempotencyKeyOf(event.headers.get(HEADER.idempotencyKey), envelope, verdict !== undefined);
  return enqueue({ envelope, body: payload.bytes, hooks, idempotencyKey }, event);
}

/** A key counts within its session and event, so that an agent may use a tool call's id before and after the call. */
export function idempotencyKeyOf(
  key: string | null | undefined,
  envelope: Envelope,
  afterVerdict: boolean,
): string | undefined {
  if (!key) return undefined;
  const scope = JSON.stringify([envelope.sender, envelope.sessionId, envelope.event, afterVerdict, key]);
  return createHash("sha256").update(scope).digest("base64url").slice(0, 22);
}
