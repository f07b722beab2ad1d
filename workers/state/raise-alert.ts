import { agentEvent } from "../../shared/core/agents/index.ts";
import { skippedRun } from "../../shared/core/engine/step.ts";
import { ALERT_ROW } from "../../shared/core/formats/events.ts";
import { acceptPayload } from "../../shared/core/pipeline/event.ts";
import type { Stored } from "../../shared/core/pipeline/ports.ts";
import { traceRecord } from "../../shared/core/pipeline/trace-record.ts";
import type { Background } from "../../shared/platform/batcher.ts";
import { enqueue } from "../../shared/platform/delivery/enqueue.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import type { Envelope } from "../../shared/platform/objects/outbox.ts";
import { recordTrace } from "../../shared/platform/record-trace.ts";
import { readTenant } from "../../shared/platform/tenancy/cache.ts";
import { JsonDocument } from "../../shared/protocol/document.ts";
import type { Hook } from "../../shared/protocol/hook.ts";
import { newId } from "../../shared/protocol/ids.ts";
import type { HookRun } from "../../shared/protocol/trace.ts";

const SOURCE = agentEvent(ALERT_ROW.dialect, ALERT_ROW.name);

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

export function raiseAlert(env: Env, tenantId: string, alert: Alert, ctx: Background): Promise<void> {
  // Several outboxes may meet the same 410 at once.
  const key = alert.kind === "hook_paused" ? `${alert.hookId}/${Math.floor(Date.now() / 60_000)}` : undefined;
  return sendAlert(env, tenantId, payloadOf(alert), ctx, key);
}

/** Stores an alert for the tenant's own `on_alert` hooks. The pending limit does not apply to it. */
export async function sendAlert(
  env: Env,
  tenantId: string,
  fields: Record<string, unknown>,
  ctx: Background,
  idempotencyKey?: string,
): Promise<void> {
  const tenant = await readTenant(env, tenantId);
  if (!tenant) return;

  const nowMs = Date.now();
  const plan = tenant.planFor(ALERT_ROW);
  const { payload } = acceptPayload(
    JsonDocument.parse(JSON.stringify({ source: "hookyard", ...fields })),
    SOURCE,
    nowMs,
  );
  const selection = plan.select(undefined);
  if (selection.deliveries.length === 0) return;

  const traceId = newId("trc", nowMs);
  const envelope: Envelope = {
    agent: SOURCE.agent,
    dialect: ALERT_ROW.dialect,
    event: ALERT_ROW.name,
    traceId,
    ...ALERT_SESSION,
  };
  const hooks: Hook[] = [];
  const skippedRuns: HookRun[] = [];
  for (const { hook, matches } of selection.deliveries) {
    const match = matches(payload, {});
    if (match.kind === "skipped") skippedRuns.push(skippedRun(hook, match));
    else hooks.push(hook);
  }

  const event = { envelope, body: payload.bytes, hooks, idempotencyKey, isAlert: true };
  const context = { env, ctx, tenant, deadlineAtMs: Number.POSITIVE_INFINITY };
  const { runs, refusal }: Stored = hooks.length > 0 ? await enqueue(event, context) : { runs: [] };
  if (refusal) throw refusal;
  if (runs[0]?.skipReason === "duplicate") return;

  const { roster } = selection;
  const notes = ["Hookyard raised this alert itself."];
  const record = traceRecord(
    { source: SOURCE, traceId, receivedAtMs: nowMs, policy: tenant, plan, payload },
    { body: "", verdict: "none", roster, runs: [...runs, ...skippedRuns], notes },
    { sender: ALERT_SESSION.sender, durationMs: 0, configVersion: tenant.snapshot.version, scrub: tenant.scrub },
  );
  recordTrace(record, { env, config: tenant.config, roster }, ctx);
}

function payloadOf(alert: Alert): Record<string, unknown> {
  const { kind, count, hookId, hookName, deliveryId, cause } = alert;
  return {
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
