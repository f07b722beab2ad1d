import { GatewayError } from "../../protocol/errors.ts";
import type { StoredKey } from "../../protocol/key.ts";
import { CONFIG_LEASE_MS } from "../../protocol/limits.ts";
import { Lru } from "../../util/lru.ts";
import { type Env, isOverloaded } from "../objects/env.ts";
import { type Lease, type Snapshot, tenantOf } from "../objects/tenant.ts";
import { Bucket } from "./bucket.ts";
import { bearerOf, tenantIdIn, wasIssuedHere } from "./keys.ts";
import { TenantView } from "./view.ts";

interface Entry {
  view: TenantView;
  leasedUntilMs: number;
  renewAtMs: number;
  bucket: Bucket;
  /** Events let in that the Tenant object has not heard of. */
  unreported: number;
}

export interface Caller {
  tenant: TenantView;
  key: StoredKey;
}

type Background = Pick<ExecutionContext, "waitUntil">;

const CACHE_BYTES = 16 * 2 ** 20;
const ENTRY_OVERHEAD_BYTES = 4096;

const entries = new Lru<string, Entry>(CACHE_BYTES);

/**
 * A tenant's configuration under a lease, which a busy isolate renews in the background.
 * Requests never share a pending renewal: a promise dies with the request that made it.
 */
export async function loadTenant(env: Env, tenantId: string, ctx: Background): Promise<TenantView | undefined> {
  const entry = entries.get(tenantId);
  const nowMs = Date.now();
  if (!entry || nowMs >= entry.leasedUntilMs) return renew(env, tenantId, entry);

  if (nowMs >= entry.renewAtMs) {
    entry.renewAtMs = entry.leasedUntilMs;
    // If this fails the lease runs out, and the next event asks for itself.
    ctx.waitUntil(renew(env, tenantId, entry).catch(() => undefined));
  }
  return entry.view;
}

/** The configuration as it is now. It takes no lease, so it makes no write wait. */
export async function readTenant(env: Env, tenantId: string): Promise<TenantView | undefined> {
  const object = tenantOf(env, tenantId);
  const view = entries.get(tenantId)?.view;
  if (view && view.snapshot.revision === (await object.revision())) return view;

  const snapshot = await object.read();
  return snapshot && remember(snapshot).view;
}

/** Finds the caller of a request. `load` is `loadTenant` or `readTenant`. */
export async function authenticate(
  request: Pick<Request, "headers">,
  env: Env,
  load: (tenantId: string) => Promise<TenantView | undefined>,
): Promise<Caller> {
  const token = bearerOf(request);
  const tenantId = tenantIdIn(token);
  const plausible = tenantId && (entries.get(tenantId)?.view.keyFor(token) || wasIssuedHere(env, token));
  const tenant = plausible ? await load(tenantId) : undefined;
  const key = tenant?.keyFor(token);
  if (!tenant || !key)
    throw new GatewayError("unauthorized", "The key is unknown or revoked. Ask an admin for a new one.");
  return { tenant, key };
}

/**
 * Counts an event against the tenant's rate, or throws. Each isolate decides alone and settles up when it renews
 * its lease, so a flood over many isolates overshoots briefly and then pays that back.
 */
export function admitEvent(env: Env, tenant: TenantView): void {
  const perSecond = rateOf(env, tenant);
  const entry = entries.get(tenant.id);
  if (perSecond === undefined || !entry) return;

  const nowMs = Date.now();
  const left = entry.bucket.spend(0, perSecond, nowMs);
  if (left < 1) {
    const retryAfterSeconds = Math.ceil((1 - left) / perSecond);
    throw new GatewayError("rate_limited", `The tenant is over its limit of ${perSecond} events a second.`, {
      retryAfterSeconds,
    });
  }
  entry.bucket.spend(1, perSecond, nowMs);
  entry.unreported++;
}

function rateOf(env: Env, tenant: TenantView): number | undefined {
  return tenant.config.tenant.quotas.eventsPerSecond ?? env.EVENTS_PER_SECOND;
}

async function renew(env: Env, tenantId: string, known: Entry | undefined): Promise<TenantView | undefined> {
  const knownSnapshot = known?.view.snapshot;
  const perSecond = known && rateOf(env, known.view);
  const usage = known && perSecond !== undefined ? { events: known.unreported, perSecond } : undefined;
  if (known) known.unreported = 0;

  // Counted from before the call, so that our lease ends no later than the object believes.
  const askedAtMs = Date.now();
  const request = { knownRevision: knownSnapshot?.revision, usage };
  const ask = (): Promise<Lease | undefined> => tenantOf(env, tenantId).lease(request);
  // A deploy restarts the object and fails the calls in flight. That is no reason to block an agent.
  const lease = await ask().catch((error: unknown) => (isOverloaded(error) ? Promise.reject(error) : ask()));

  const snapshot = lease && (lease.snapshot ?? knownSnapshot);
  if (!snapshot) {
    entries.delete(tenantId);
    return undefined;
  }

  const entry = remember(snapshot);
  entry.leasedUntilMs = Math.max(entry.leasedUntilMs, askedAtMs + CONFIG_LEASE_MS);
  entry.renewAtMs = entry.leasedUntilMs - CONFIG_LEASE_MS / 3;
  // Reports come late, so only a debt shows that the tenant is over its rate.
  if (lease.eventsLeft !== undefined && lease.eventsLeft < 0) entry.bucket.lowerTo(lease.eventsLeft);
  return entry.view;
}

/** Answers can come out of order, so an older revision never replaces a newer. */
function remember(snapshot: Snapshot): Entry {
  const { id } = snapshot.config.tenant;
  const known = entries.get(id);
  if (known && known.view.snapshot.revision >= snapshot.revision) return known;

  const entry = {
    leasedUntilMs: 0,
    renewAtMs: 0,
    bucket: new Bucket(),
    unreported: 0,
    ...known,
    view: new TenantView(snapshot),
  };
  entries.set(id, entry, snapshot.bytes + ENTRY_OVERHEAD_BYTES);
  return entry;
}
