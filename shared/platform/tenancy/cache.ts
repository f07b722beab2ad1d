import type { DeviceEntry } from "../../protocol/device.ts";
import { GatewayError } from "../../protocol/errors.ts";
import type { StoredKey } from "../../protocol/key.ts";
import { hasExpired } from "../../protocol/key-format.ts";
import { CONFIG_LEASE_MS, KEY_USE_INTERVAL_MS } from "../../protocol/limits.ts";
import { Lru } from "../../util/lru.ts";
import { callObject } from "../call-object.ts";
import type { Env } from "../objects/env.ts";
import { type IdentityQuery, type Snapshot, type TenantAnswer, tenantOf } from "../objects/tenant.ts";
import { Bucket } from "./bucket.ts";
import { IdentityCache } from "./identity-cache.ts";
import { bearerOf, lookupFor } from "./keys.ts";
import { TenantView } from "./view.ts";

interface Entry {
  view: TenantView;
  identities: IdentityCache;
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

/** What a lookup needs of the request that it serves. */
export interface LookupContext {
  env: Env;
  ctx: Background;
  deadlineAtMs: number;
}

type Found = Pick<TenantAnswer, "key" | "device"> & { tenant?: TenantView };

const CACHE_BYTES = 16 * 2 ** 20;
const ENTRY_OVERHEAD_BYTES = 4096;
/** For callers that have no deadline of their own. */
const READ_TIMEOUT_MS = 20_000;

const entries = new Lru<string, Entry>(CACHE_BYTES);

// The `load` functions answer from this isolate's cache while its lease lasts, and are for events.
// The `read` functions always ask the Tenant object. They take no lease, so they make no write wait.

export async function loadTenant(env: Env, tenantId: string, ctx: Background): Promise<TenantView | undefined> {
  return leasedEntry(env, tenantId, ctx)?.view ?? (await renew(env, tenantId, {}, readDeadline())).tenant;
}

/** The tenant and key of a request, or a 401. The same call fetches the key's device, for `loadDevice`. */
export async function loadCaller(request: Pick<Request, "headers">, context: LookupContext): Promise<Caller> {
  const { env, ctx, deadlineAtMs } = context;
  const { tenantId, keyHash } = lookupFor(env, bearerOf(request)) ?? refuseKey();
  const entry = leasedEntry(env, tenantId, ctx);
  const cached = entry?.identities.get("key", keyHash);
  if (!cached) return toCaller(await renew(env, tenantId, { keyHash }, deadlineAtMs));

  const caller = toCaller({ tenant: entry?.view, key: cached.value });
  // Being asked for a key is how the Tenant object learns that it is in use.
  if (Date.now() - cached.askedAtMs >= KEY_USE_INTERVAL_MS) {
    cached.askedAtMs = Date.now();
    ctx.waitUntil(renew(env, tenantId, { keyHash }, readDeadline()).catch(() => undefined));
  }
  return caller;
}

/** None for a device that holds no lease. */
export async function loadDevice(
  tenantId: string,
  device: string | undefined,
  { env, ctx, deadlineAtMs }: LookupContext,
): Promise<DeviceEntry | undefined> {
  if (device === undefined) return undefined;
  const cached = leasedEntry(env, tenantId, ctx)?.identities.get("device", device);
  return cached ? cached.value : (await renew(env, tenantId, { device }, deadlineAtMs)).device;
}

export async function readTenant(env: Env, tenantId: string): Promise<TenantView | undefined> {
  return (await read(env, tenantId, {})).tenant;
}

export async function readCaller(request: Pick<Request, "headers">, env: Env): Promise<Caller> {
  const { tenantId, keyHash } = lookupFor(env, bearerOf(request)) ?? refuseKey();
  return toCaller(await read(env, tenantId, { keyHash }));
}

export async function readDevice(env: Env, tenantId: string, device: string): Promise<DeviceEntry | undefined> {
  return (await read(env, tenantId, { device })).device;
}

/**
 * Counts an event against the tenant's rate, or throws. Each isolate decides alone and reports its count when it
 * renews its lease. So a flood over many isolates passes the rate briefly, and is then held below it to make up.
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

export function readDeadline(): number {
  return Date.now() + READ_TIMEOUT_MS;
}

function rateOf(env: Env, tenant: TenantView): number | undefined {
  return tenant.config.tenant.quotas.eventsPerSecond ?? env.EVENTS_PER_SECOND;
}

function toCaller({ tenant, key }: Found): Caller {
  const hasEnded = key?.signInEndsAtMs !== undefined && key.signInEndsAtMs <= Date.now();
  if (!tenant || !key || hasEnded) refuseKey();
  if (hasExpired(key, Date.now())) {
    throw new GatewayError("unauthorized", `The key expired at ${key.expiresAt}. Ask an admin for a new one.`);
  }
  return { tenant, key };
}

function refuseKey(): never {
  throw new GatewayError("unauthorized", "The key is unknown or revoked. Ask an admin for a new one.");
}

/**
 * The tenant's entry while its lease lasts. Near the end, one request renews it in the background.
 * Other requests never await that renewal, because the runtime drops a promise when the request that made it ends.
 */
function leasedEntry(env: Env, tenantId: string, ctx: Background): Entry | undefined {
  const entry = entries.get(tenantId);
  const nowMs = Date.now();
  if (!entry || nowMs >= entry.leasedUntilMs) return undefined;

  if (nowMs >= entry.renewAtMs) {
    entry.renewAtMs = entry.leasedUntilMs;
    // If this fails the lease runs out, and the next event asks for itself.
    ctx.waitUntil(renew(env, tenantId, {}, readDeadline()).catch(() => undefined));
  }
  return entry;
}

async function renew(env: Env, tenantId: string, query: IdentityQuery, deadlineAtMs: number): Promise<Found> {
  const known = entries.get(tenantId);
  const knownSnapshot = known?.view.snapshot;
  const perSecond = known && rateOf(env, known.view);
  const usage = known && perSecond !== undefined ? { events: known.unreported, perSecond } : undefined;
  if (known) known.unreported = 0;

  // Counted from before the call, so that our lease ends no later than the object believes.
  const askedAtMs = Date.now();
  const knownIdentityRevision = known?.identities.revision;
  const request = { ...query, knownRevision: knownSnapshot?.revision, knownIdentityRevision, usage };
  const lease = await callObject(() => tenantOf(env, tenantId).lease(request), { deadlineAtMs });

  const snapshot = lease && (lease.snapshot ?? knownSnapshot);
  if (!snapshot) {
    entries.delete(tenantId);
    return {};
  }

  const entry = remember(snapshot);
  entry.identities.update(query, lease);
  entry.leasedUntilMs = Math.max(entry.leasedUntilMs, askedAtMs + CONFIG_LEASE_MS);
  entry.renewAtMs = entry.leasedUntilMs - CONFIG_LEASE_MS / 3;
  // The tenant-wide count lags behind our own, so it only matters once it is below zero.
  if (lease.eventsLeft !== undefined && lease.eventsLeft < 0) entry.bucket.lowerTo(lease.eventsLeft);
  return { tenant: entry.view, key: lease.key, device: lease.device };
}

async function read(env: Env, tenantId: string, query: IdentityQuery): Promise<Found> {
  const knownSnapshot = entries.get(tenantId)?.view.snapshot;
  const request = { ...query, knownRevision: knownSnapshot?.revision };
  const answer = await callObject(() => tenantOf(env, tenantId).read(request), { deadlineAtMs: readDeadline() });

  const snapshot = answer && (answer.snapshot ?? knownSnapshot);
  return snapshot ? { tenant: remember(snapshot).view, key: answer.key, device: answer.device } : {};
}

/** Answers can come out of order, so an older revision never replaces a newer. */
function remember(snapshot: Snapshot): Entry {
  const { id } = snapshot.config.tenant;
  const known = entries.get(id);
  if (known && known.view.snapshot.revision >= snapshot.revision) return known;

  const view = new TenantView(snapshot);
  const entry = known
    ? { ...known, view }
    : { view, identities: new IdentityCache(), leasedUntilMs: 0, renewAtMs: 0, bucket: new Bucket(), unreported: 0 };
  entries.set(id, entry, snapshot.bytes + ENTRY_OVERHEAD_BYTES);
  return entry;
}
