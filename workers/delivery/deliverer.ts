import { placeOf } from "../../shared/core/handlers/index.ts";
import { networkFor } from "../../shared/core/network/saved-urls.ts";
import { resolveHook } from "../../shared/core/policy/hooks.ts";
import { ByteBudget, type ByteLimits } from "../../shared/platform/byte-budget.ts";
import { networksOf } from "../../shared/platform/networks.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import {
  CLAIM_WORK_MS,
  type Claim,
  DELIVERER_MS,
  type OutboxApi,
  outboxAt,
  type PendingDelivery,
  type Report,
  type Settlement,
} from "../../shared/platform/objects/outbox.ts";
import { loadTenant } from "../../shared/platform/tenancy/cache.ts";
import { unseal } from "../../shared/platform/tenancy/seal.ts";
import type { TenantView } from "../../shared/platform/tenancy/view.ts";
import type { WakeMessage } from "../../shared/protocol/delivery.ts";
import { batchingOf } from "../../shared/protocol/feed.ts";
import type { Hook, StoredHook } from "../../shared/protocol/hook.ts";
import { MAX_BODY_BYTES } from "../../shared/protocol/limits.ts";
import { Limiter } from "../../shared/util/limiter.ts";
import { logFailure } from "../../shared/util/log.ts";
import { type AttemptContext, attempt, undeliverable } from "./attempt.ts";
import type { Attempted } from "./request.ts";

/** A claim that comes as the deliverer's time ends may still start. */
const GRACE_MS = 500;
/** An attempt that lasts from one check to the next is slow, and the rest of its claim is handed back. */
const PROGRESS_CHECK_MS = 500;
/** Cloudflare allows an invocation 10,000 subrequests, and an attempt may make a few. */
const MAX_ATTEMPTS = 2000;

/**
 * Of 128 MB: a delivery stays in memory until its receiver has answered, and is copied as it arrives.
 * A tenant's share leaves another tenant room for the largest delivery.
 */
const MEMORY_LIMITS: ByteLimits = { totalBytes: 6 * MAX_BODY_BYTES, ownerBytes: 5 * MAX_BODY_BYTES };
/** Hooks whose receivers are failing get no more, so that they hold up only each other. */
const FAILING_LIMITS: ByteLimits = { ...MEMORY_LIMITS, totalBytes: MEMORY_LIMITS.totalBytes / 2 };
/** OTLP holds a payload as a string, whose escapes can double its size. */
const OTLP_GROWTH = 2;
/** No invocation lasts longer. */
const RESERVATION_MS = 30_000;

/** The large deliveries of all this isolate's deliverers. */
const memory = new ByteBudget(MEMORY_LIMITS);

type Outcome = Omit<Settlement, "claimId">;

/**
 * One invocation's work for one lane. The outbox decides what goes out and when. The deliverer claims that, makes the
 * attempts with the hook as it is by then, and settles each claim.
 */
export class Deliverer {
  readonly #outbox: OutboxApi;
  readonly #connections: Limiter;
  readonly #endsAtMs = Date.now() + DELIVERER_MS;
  #attempts = 0;

  constructor(
    private readonly lane: WakeMessage,
    private readonly env: Env,
    private readonly ctx: ExecutionContext,
  ) {
    this.#outbox = outboxAt(env, lane.tenantId, lane.shard);
    this.#connections = new Limiter(env.OUTBOUND_CONNECTIONS);
  }

  /** Claims until the outbox has no more for it. Whatever is not settled stays pending, for a later deliverer. */
  async run(): Promise<void> {
    const id = crypto.randomUUID();
    for (;;) {
      const leftMs = this.#attempts < MAX_ATTEMPTS ? this.#endsAtMs - Date.now() : 0;
      const claims = await this.#outbox.claim(this.lane.hookId, { id, leftMs }).catch(this.#interrupted);
      if (!claims?.length) return;
      for (const claim of claims) this.ctx.waitUntil(this.#serve(claim).catch(this.#interrupted));
    }
  }

  readonly #interrupted = (error: unknown): undefined => void logFailure("delivery.interrupted", this.lane, error);

  async #serve(claim: Claim): Promise<void> {
    const settle = (outcome: Outcome): Promise<void> =>
      this.#outbox.settle(this.lane.hookId, { claimId: claim.id, ...outcome });
    const outcome = await this.#attemptClaim(claim, settle).catch(this.#interrupted);
    await settle(outcome ?? { reports: [], obstacle: "fault" });
  }

  async #attemptClaim(claim: Claim, settlePart: (outcome: Outcome) => Promise<void>): Promise<Outcome> {
    const { env, ctx, lane } = this;
    const { deliveries, large } = claim;
    const tenant = await loadTenant(env, lane.tenantId, ctx);
    const hook = tenant && this.#hookIn(tenant, claim.sealedHook);
    if (!tenant || !hook) return { reports: [undeliverable(large ? 1 : deliveries.length, "The hook was deleted.")] };
    if (tenant.whyOff(hook)) return { reports: [], obstacle: "hook_off" };

    const context = { hook, tenant, env, ctx, connections: this.#connections };
    if (!large) return this.#attemptInOrder(deliveries, context, settlePart);

    const bytes = large.bytes * (hook.format === "otlp" ? OTLP_GROWTH : 1);
    const wanted = { owner: tenant.id, bytes, expiresAtMs: Date.now() + RESERVATION_MS };
    if (!memory.hasRoom(wanted, Date.now(), large.isFailing ? FAILING_LIMITS : MEMORY_LIMITS)) {
      return { reports: [], obstacle: "no_memory" };
    }
    const release = memory.reserve(wanted);
    try {
      return await this.#attemptInOrder(await this.#outbox.readClaim(hook.id, claim.id), context, settlePart);
    } finally {
      release();
    }
  }

  #hookIn(tenant: TenantView, sealed: string | undefined): Hook | undefined {
    const stored =
      sealed === undefined
        ? tenant.config.hooks.find(({ id }) => id === this.lane.hookId)
        : (JSON.parse(unseal(this.env, tenant.id, sealed)) as StoredHook);
    return stored && resolveHook(stored);
  }

  /** One request after another, up to the first that fails or is slow. */
  async #attemptInOrder(
    deliveries: PendingDelivery[],
    context: AttemptContext,
    settlePart: (outcome: Outcome) => Promise<void>,
  ): Promise<Outcome> {
    const reports: Report[] = [];
    const lastStartMs = Math.min(Date.now() + CLAIM_WORK_MS, this.#endsAtMs + GRACE_MS);
    const { stalled, stop } = watchProgress(() => reports.length);
    try {
      for (const attempted of inRequests(deliveries, context)) {
        if (Date.now() > lastStartMs) break;
        this.#attempts++;
        const reporting = attempt(attempted, context);
        const report = await Promise.race([reporting, stalled]);
        if (!report) {
          await settlePart({ reports, stillAttempting: attempted.length });
          return { reports: [await reporting] };
        }
        reports.push(report);
        if (report.attempt.outcome === "failed") break;
      }
      return { reports };
    } finally {
      stop();
    }
  }
}

/** Deliveries share a request only if they have fared alike so far, and will fare alike in it. */
function* inRequests(deliveries: PendingDelivery[], { hook, tenant, env }: AttemptContext): Generator<Attempted> {
  const maxEvents = batchingOf(hook)?.maxEvents ?? 1;
  // Each event then goes to the machine that it came from.
  const { allowNetwork } = networkFor(hook.id, { ...networksOf(env), config: tenant.config });
  const isBySender = placeOf(hook, allowNetwork) === "device";

  for (let start = 0, end = 1; start < deliveries.length; start = end++) {
    const first = deliveries[start] as PendingDelivery;
    const isAlike = (other: PendingDelivery | undefined): boolean =>
      other?.retries === first.retries &&
      other.batchLimit === first.batchLimit &&
      (!isBySender || other.envelope.sender === first.envelope.sender);
    while (end - start < Math.min(maxEvents, first.batchLimit ?? maxEvents) && isAlike(deliveries[end])) end++;
    yield [first, ...deliveries.slice(start + 1, end)];
  }
}

/** `stalled` resolves once `progress` has stood still between two checks. One timer serves a whole claim. */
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
