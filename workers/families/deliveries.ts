import { createHash } from "node:crypto";
import { skippedRun } from "../../shared/core/engine/step.ts";
import type { Verdict } from "../../shared/core/formats/dialect.ts";
import { addresseeOf, newDeliveryId, submit } from "../../shared/platform/delivery/submit.ts";
import { type Addressee, type Envelope, outboxAt, shardCount, shardOf } from "../../shared/platform/objects/outbox.ts";
import { seal } from "../../shared/platform/tenancy/seal.ts";
import type { JsonDocument } from "../../shared/protocol/document.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import type { Hook } from "../../shared/protocol/hook.ts";
import { skipped } from "../../shared/protocol/outcome.ts";
import { DEFAULT_PENDING_BYTES } from "../../shared/protocol/tenant.ts";
import type { HookRun } from "../../shared/protocol/trace.ts";
import { cached } from "../../shared/util/cached.ts";
import { type Arrival, type IncomingEvent, traceparentOf } from "./event.ts";

export interface Stored {
  /** One for each hook. */
  runs: HookRun[];
  /** Why nothing was stored. */
  refusal?: GatewayError | undefined;
}

const VERDICT_REASON_CHARS = 500;
const RETRY_AFTER_SECONDS = 30;
const MISSED_REPORT_MS = 1000;

/** A call carries an object once, however many of its submissions name it. */
const addressees = new WeakMap<Hook, Addressee>();
/** By tenant: events that this isolate turned away and has not reported yet. */
const missed = new Map<string, { events: number; reportAtMs: number }>();

/** Returns once each hook's delivery is on disk. `verdict` is given for `afterVerdict` hooks. */
export async function storeDeliveries(
  event: IncomingEvent,
  hooks: readonly Hook[],
  payload: JsonDocument,
  verdict?: Verdict,
): Promise<Stored> {
  const { env, ctx, tenant, row, session, traceId } = event;
  const envelope: Envelope = {
    dialect: row.dialect,
    event: row.name,
    sender: session.sender,
    sessionId: session.sessionId,
    traceId,
    traceparent: traceparentOf(event.request),
    headers: verdict && verdictHeaders(verdict, event),
  };
  const shard = shardOf(env, session);
  const deliveries = hooks.map((hook) => ({ id: newDeliveryId(shard), hook: addressee(hook, event) }));
  const limitBytes = tenant.config.tenant.quotas.pendingBytes ?? DEFAULT_PENDING_BYTES;
  const idempotencyKey = idempotencyKeyOf(event, verdict !== undefined);

  const submission = { envelope, body: payload.bytes, deliveries, idempotencyKey, limitBytes };
  const receipt = await submit(submission, tenant.id, env, ctx).catch((error: unknown) => {
    noteMissedEvent(event, tenant.id, "The outbox could not store the event.");
    throw error;
  });
  switch (receipt.kind) {
    case "stored":
      return { runs: deliveries.map(({ id, hook }) => ({ hookId: hook.id, outcome: "queued", deliveryId: id })) };
    case "duplicate": {
      const skip = skipped("duplicate", `An event with this Idempotency-Key was accepted as ${receipt.traceId}.`);
      return { runs: hooks.map((hook) => skippedRun(hook, skip)) };
    }
    case "refused": {
      const message = `The event was not stored: pending deliveries are at their limit of ${limitBytes} bytes. GET /v1/backlog shows which hook is behind.`;
      return {
        runs: hooks.map(({ id }) => ({ hookId: id, outcome: "failed", cause: "not_stored", message })),
        refusal: new GatewayError("pending_limit", message, { retryAfterSeconds: RETRY_AFTER_SECONDS }),
      };
    }
  }
}

/** Counts a gap in the feed for an event that never reached the outbox. A flood costs one call a second. */
export function noteMissedEvent({ env, ctx }: Arrival, tenantId: string, cause: string): void {
  const nowMs = Date.now();
  const known = missed.get(tenantId);
  // An entry that is long overdue has lost the request that would have reported it.
  if (known && nowMs < known.reportAtMs + MISSED_REPORT_MS) {
    known.events++;
    return;
  }

  const entry = { events: (known?.events ?? 0) + 1, reportAtMs: nowMs + MISSED_REPORT_MS };
  const report = async (): Promise<void> => {
    await scheduler.wait(MISSED_REPORT_MS);
    if (missed.get(tenantId) !== entry) return;
    missed.delete(tenantId);
    await outboxAt(env, tenantId, nowMs % shardCount(env)).noteMissed(entry.events, cause);
  };
  missed.set(tenantId, entry);
  ctx.waitUntil(report());
}

/** The verdict travels beside the payload, which stays as the agent sent it and hooks rewrote it. */
function verdictHeaders({ decision, reasons, trouble }: Verdict, { tenant }: IncomingEvent): Record<string, string> {
  const reason = tenant.scrub(reasons.join("\n"), VERDICT_REASON_CHARS);
  return {
    "hookyard-verdict": decision ?? "none",
    // Going through UTF-8 replaces a lone surrogate, which cannot be percent-encoded.
    ...(reason && { "hookyard-verdict-reason": encodeURIComponent(Buffer.from(reason).toString()) }),
    ...(trouble && { "hookyard-verdict-failure": trouble.code }),
  };
}

function addressee(hook: Hook, { env, tenant }: IncomingEvent): Addressee {
  return cached(addressees, hook, () =>
    addresseeOf(hook, hook.origin.kind === "device" ? seal(env, tenant.id, JSON.stringify(hook)) : undefined),
  );
}

/** A key counts within its session and event, so that an agent may use a tool call's id before and after the call. */
function idempotencyKeyOf({ request, session, row }: IncomingEvent, afterVerdict: boolean): string | undefined {
  const key = request.headers.get(HEADER.idempotencyKey);
  if (!key) return undefined;
  const scope = JSON.stringify([session.sender, session.sessionId, row.name, afterVerdict, key]);
  return createHash("sha256").update(scope).digest("base64url").slice(0, 22);
}
