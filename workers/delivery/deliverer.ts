import { resolveHook } from "../../shared/core/policy/hooks.ts";
import { ByteBudget, type ByteLimits, type Release } from "../../shared/platform/byte-budget.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import {
  BATCH_MS,
  type BatchResult,
  DELIVERER_LEASE_MS,
  type Deliverer,
  type LargeDelivery,
  type PendingDelivery,
  type Report,
} from "../../shared/platform/objects/outbox.ts";
import { loadTenant } from "../../shared/platform/tenancy/cache.ts";
import { unseal } from "../../shared/platform/tenancy/seal.ts";
import type { TenantView } from "../../shared/platform/tenancy/view.ts";
import type { WakeMessage } from "../../shared/protocol/delivery.ts";
import type { Hook, StoredHook } from "../../shared/protocol/hook.ts";
import { MAX_BODY_BYTES } from "../../shared/protocol/limits.ts";
import { Limiter } from "../../shared/util/limiter.ts";
import { attempt, undeliverable } from "./attempt.ts";

/** A batch that is handed over as the lease ends may still start. */
const GRACE_MS = 500;
/** An attempt that lasts from one check to the next is slow, and the rest of its batch is handed back. */
const PROGRESS_CHECK_MS = 500;
/** Cloudflare allows an invocation 10,000 subrequests, and an attempt may make a few. */
const MAX_ATTEMPTS = 3000;

/**
 * Of 128 MB: a delivery stays in memory until its receiver has answered, and is copied as it arrives.
 * A tenant's share leaves another tenant room for the largest delivery.
 */
const MEMORY_LIMITS: ByteLimits = { totalBytes: 6 * MAX_BODY_BYTES, ownerBytes: 5 * MAX_BODY_BYTES };
/** Hooks whose receivers are failing get no more, so that they hold up only each other. */
const FAILING_LIMITS: ByteLimits = { ...MEMORY_LIMITS, totalBytes: MEMORY_LIMITS.totalBytes / 2 };
/** No invocation lasts longer. */
const RESERVATION_MS = 30_000;

/** The large deliveries of all this isolate's deliverers. */
const memory = new ByteBudget(MEMORY_LIMITS);

/** The outbox decides what goes out and when. A deliverer makes the attempts, with the hook as it is by then. */
export function delivererFor({ tenantId, hookId }: WakeMessage, env: Env, ctx: ExecutionContext): Deliverer {
  const connections = new Limiter(env.OUTBOUND_CONNECTIONS);
  const slowAttempts = new Map<string, Promise<Report>>();
  const reserved = new Map<string, Release>();
  const lastStartMs = Date.now() + DELIVERER_LEASE_MS + GRACE_MS;
  let attemptsLeft = MAX_ATTEMPTS;

  function hookOf(tenant: TenantView, sealed: string | undefined): Hook | undefined {
    const stored =
      sealed === undefined
        ? tenant.config.hooks.find(({ id }) => id === hookId)
        : (JSON.parse(unseal(env, tenantId, sealed)) as StoredHook);
    return stored && resolveHook(stored);
  }

  async function reserveMemory({ id, bytes, isFailing }: LargeDelivery): Promise<boolean> {
    releaseMemory(id);
    const nowMs = Date.now();
    const wanted = { owner: tenantId, bytes, expiresAtMs: nowMs + RESERVATION_MS };
    if (!memory.hasRoom(wanted, nowMs, isFailing ? FAILING_LIMITS : MEMORY_LIMITS)) return false;
    reserved.set(id, memory.reserve(wanted));
    return true;
  }

  function releaseMemory(deliveryId: string): void {
    reserved.get(deliveryId)?.();
    reserved.delete(deliveryId);
  }

  async function attemptBatch(
    deliveries: PendingDelivery[],
    sealed: string | undefined,
  ): Promise<BatchResult | "disabled"> {
    try {
      return await attemptInOrder(deliveries, sealed);
    } finally {
      for (const { id } of deliveries) if (!slowAttempts.has(id)) releaseMemory(id);
    }
  }

  async function attemptInOrder(
    deliveries: PendingDelivery[],
    sealed: string | undefined,
  ): Promise<BatchResult | "disabled"> {
    const tenant = await loadTenant(env, tenantId, ctx);
    const hook = tenant && hookOf(tenant, sealed);
    if (!tenant || !hook)
      return { reports: deliveries.map(() => undeliverable("The hook was deleted.")), hasSlowAttempt: false };
    if (tenant.whyOff(hook)) return "disabled";

    const reports: Report[] = [];
    const endMs = Math.min(Date.now() + BATCH_MS, lastStartMs);
    const { stalled, stop } = watchProgress(() => reports.length);
    try {
      for (const delivery of deliveries) {
        if (Date.now() > endMs || attemptsLeft-- <= 0) break;
        const attempted = attempt(delivery, { hook, tenant, env, ctx, connections });
        const report = await Promise.race([attempted, stalled]);
        if (!report) {
          slowAttempts.set(
            delivery.id,
            attempted.finally(() => releaseMemory(delivery.id)),
          );
          return { reports, hasSlowAttempt: true };
        }
        reports.push(report);
        if (report.attempt.outcome === "failed") break;
      }
      return { reports, hasSlowAttempt: false };
    } finally {
      stop();
    }
  }

  async function awaitSlowAttempt(deliveryId: string): Promise<Report> {
    const attempted = slowAttempts.get(deliveryId);
    slowAttempts.delete(deliveryId);
    if (!attempted) throw new Error(`This deliverer is not attempting ${deliveryId}.`);
    return attempted;
  }

  return { reserveMemory, attemptBatch, awaitSlowAttempt };
}

/** `stalled` resolves once `progress` has stood still between two checks. One timer serves a whole batch. */
function watchProgress(progress: () => number): { stalled: Promise<undefined>; stop(): void } {
  let timer: ReturnType<typeof setInterval>;
  let last = progress();
  const stalled = new Promise<undefined>((resolve) => {
    timer = setInterval(() => {
      if (progress() === last) resolve(undefined);
      last = progress();
    }, PROGRESS_CHECK_MS);
  });
  return { stalled, stop: () => clearInterval(timer) };
}
