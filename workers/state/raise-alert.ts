import { skippedRun } from "../../shared/core/engine/step.ts";
import { findEvent } from "../../shared/core/formats/events.ts";
import type { Background } from "../../shared/platform/batcher.ts";
import { enqueue, type Stored } from "../../shared/platform/delivery/enqueue.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import type { Envelope } from "../../shared/platform/objects/outbox.ts";
import { readTenant } from "../../shared/platform/tenancy/cache.ts";
import type { TenantView } from "../../shared/platform/tenancy/view.ts";
import { recordTrace } from "../../shared/platform/traces/batches.ts";
import { JsonDocument } from "../../shared/protocol/document.ts";
import type { Hook } from "../../shared/protocol/hook.ts";
import { newId, timeOfId } from "../../shared/protocol/ids.ts";
import { TRACE_PAYLOAD_CHARS } from "../../shared/protocol/limits.ts";
import type { HookRun, Roster, TraceRecord } from "../../shared/protocol/trace.ts";

export const ALERT_EVENT = "on_alert";

/** No device or key has this name. */
const ALERT_SESSION = { sender: "hookyard/alerts", sessionId: "" };

/** Trouble with a tenant's deliveries. `deliveryId` and `cause` are those of the latest that `count` covers. */
export interface Alert {
  kind: "delivery_dead" | "hook_paused" | "deliveries_refused";
  count: number;
  hookId?: string;
  hookName?: string;
  deliveryId?: string;
  cause?: string | undefined;
}

/** Stores the alert for the tenant's own `on_alert` hooks. The pending limit does not apply to it. */
export async function raiseAlert(env: Env, tenantId: string, alert: Alert, ctx: Background): Promise<void> {
  const tenant = await readTenant(env, tenantId);
  const row = findEvent(ALERT_EVENT);
  if (!tenant || !row) return;

  const nowMs = Date.now();
  const plan = tenant.planFor(row);
  const payload = plan.dialect.accept(JsonDocument.parse(JSON.stringify(payloadOf(alert))), row, nowMs);
  const selection = plan.select(undefined);
  if (selection.deliveries.length === 0) return;

  const envelope: Envelope = { dialect: row.dialect, event: row.name, traceId: newId("trc", nowMs), ...ALERT_SESSION };
  const hooks: Hook[] = [];
  const skippedRuns: HookRun[] = [];
  for (const { hook, matches } of selection.deliveries) {
    const match = matches(payload, {});
    if (match.kind === "skipped") skippedRuns.push(skippedRun(hook, match));
    else hooks.push(hook);
  }

  // Several outboxes may meet the same 410 at once.
  const idempotencyKey = alert.kind === "hook_paused" ? `${alert.hookId}/${Math.floor(nowMs / 60_000)}` : undefined;
  const event = { envelope, body: payload.bytes, hooks, idempotencyKey, isAlert: true };
  const context = { env, ctx, tenant, deadlineAtMs: Number.POSITIVE_INFINITY };
  const { runs, refusal }: Stored = hooks.length > 0 ? await enqueue(event, context) : { runs: [] };
  if (refusal) throw refusal;
  if (runs[0]?.skipReason === "duplicate") return;

  const { roster } = selection;
  const record = traceOfAlert(tenant, envelope, payload, [...runs, ...skippedRuns], roster);
  recordTrace(record, { env, config: tenant.config, roster }, ctx);
}

function traceOfAlert(
  { config, snapshot, scrub }: TenantView,
  { traceId, dialect, event }: Envelope,
  { text, bytes }: JsonDocument,
  runs: HookRun[],
  roster: Roster,
): TraceRecord {
  return {
    id: traceId,
    at: new Date(timeOfId(traceId)).toISOString(),
    dialect,
    event,
    ...ALERT_SESSION,
    verdict: "none",
    status: 200,
    durationMs: 0,
    configVersion: snapshot.version,
    payload: config.settings.retention?.payloads === false ? undefined : scrub(text, TRACE_PAYLOAD_CHARS),
    payloadBytes: bytes.length,
    notes: ["Hookyard raised this alert itself."],
    rosterDigest: roster.digest,
    runs,
  };
}

function payloadOf(alert: Alert): Record<string, unknown> {
  const { kind, count, hookId, hookName, deliveryId, cause } = alert;
  return {
    source: "hookyard",
    alert: kind,
    severity: kind === "delivery_dead" ? "warning" : "critical",
    message: describe(alert),
    count,
    hook_id: hookId,
    hook_name: hookName,
    delivery_id: deliveryId,
    cause,
  };
}

function describe({ kind, count, hookId, hookName }: Alert): string {
  switch (kind) {
    case "delivery_dead":
      return `Hookyard gave up on ${count} ${count === 1 ? "delivery" : "deliveries"} to "${hookName}". See \`hookyard deliveries list --status dead\`.`;
    case "hook_paused":
      return `"${hookName}" is paused, because its receiver answered 410. Its events are kept until \`hookyard deliveries resume ${hookId}\`.`;
    case "deliveries_refused":
      return `${count} ${count === 1 ? "event was" : "events were"} refused, and will be missing from the feed. See \`hookyard deliveries status\`.`;
  }
}
