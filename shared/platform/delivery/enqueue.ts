import { skippedRun } from "../../core/engine/step.ts";
import type { Stored } from "../../core/pipeline/ports.ts";
import { GatewayError } from "../../protocol/errors.ts";
import type { Hook } from "../../protocol/hook.ts";
import { newId } from "../../protocol/ids.ts";
import { skipped } from "../../protocol/outcome.ts";
import { DEFAULT_PENDING_BYTES } from "../../protocol/tenant.ts";
import { cached } from "../../util/cached.ts";
import { byDeadline, TIMED_OUT } from "../../util/deadline.ts";
import type { Background } from "../batcher.ts";
import type { Env } from "../objects/env.ts";
import { type HookRef, hookRefOf, type Submission, shardOf } from "../objects/outbox.ts";
import { seal } from "../tenancy/seal.ts";
import type { TenantView } from "../tenancy/view.ts";
import { STORE_TIMEOUT_MS, submit } from "./submit.ts";

export interface FeedEvent extends Pick<Submission, "envelope" | "body" | "idempotencyKey" | "isAlert"> {
  hooks: readonly Hook[];
}

export interface EnqueueContext {
  env: Env;
  ctx: Background;
  tenant: TenantView;
  deadlineAtMs: number;
}

const RETRY_AFTER_SECONDS = 30;
/** When hooks have used up the event's time, storing gets this much of the margin that its deadline leaves. */
const SHORTEST_WAIT_MS = 100;

/** A call carries an object once, however many of its submissions name it. */
const hookRefs = new WeakMap<Hook, HookRef>();

/** Returns once each hook's delivery is on disk, or with a refusal. An event that is not stored counts as a gap. */
export async function enqueue({ hooks, ...event }: FeedEvent, context: EnqueueContext): Promise<Stored> {
  const { env, ctx, tenant, deadlineAtMs } = context;
  const shard = shardOf(env, event.envelope);
  const deliveries = hooks.map((hook) => ({ id: `${newId("dlv")}${shard}`, hook: refTo(hook, context) }));
  const limitBytes = pendingLimitOf(tenant);

  const nowMs = Date.now();
  const waitUntilMs = Math.min(Math.max(deadlineAtMs, nowMs + SHORTEST_WAIT_MS), nowMs + STORE_TIMEOUT_MS);
  const submitted = submit({ ...event, deliveries, limitBytes }, { env, tenantId: tenant.id, shard }, ctx);
  const receipt = await byDeadline(submitted, waitUntilMs);

  if (receipt instanceof GatewayError) return refused(hooks, receipt);
  if (receipt === TIMED_OUT) {
    const message = "The event was not stored in time. It will still be delivered, or else be listed as a gap.";
    return refused(hooks, new GatewayError("unavailable", message, { retryAfterSeconds: 1 }));
  }
  switch (receipt.kind) {
    case "stored":
      return { runs: deliveries.map(({ id, hook }) => ({ hookId: hook.id, outcome: "queued", deliveryId: id })) };
    case "duplicate": {
      const skip = skipped("duplicate", `An event with this Idempotency-Key was accepted as ${receipt.traceId}.`);
      return { runs: hooks.map((hook) => skippedRun(hook, skip)) };
    }
    case "disk_full": {
      const message = "The event was not stored: the gateway's disk is full.";
      return refused(hooks, new GatewayError("unavailable", message, { retryAfterSeconds: RETRY_AFTER_SECONDS }));
    }
    case "refused": {
      const message = `The event was not stored: pending deliveries are at their limit of ${limitBytes} bytes. GET /v1/backlog shows which hook is behind.`;
      return refused(hooks, new GatewayError("pending_limit", message, { retryAfterSeconds: RETRY_AFTER_SECONDS }));
    }
  }
}

function refused(hooks: readonly Hook[], refusal: GatewayError): Stored {
  const { message } = refusal;
  return { refusal, runs: hooks.map(({ id }) => ({ hookId: id, outcome: "failed", cause: "not_stored", message })) };
}

export function pendingLimitOf({ config }: TenantView): number {
  return config.tenant.quotas.pendingBytes ?? DEFAULT_PENDING_BYTES;
}

export function refTo(hook: Hook, { env, tenant }: Pick<EnqueueContext, "env" | "tenant">): HookRef {
  return cached(hookRefs, hook, () =>
    hookRefOf(hook, hook.origin.kind === "device" ? seal(env, tenant.id, JSON.stringify(hook)) : undefined),
  );
}
