import type { Env } from "../../shared/platform/objects/env.ts";
import { logOf, retentionOf } from "../../shared/platform/objects/log.ts";
import { outboxesOf } from "../../shared/platform/objects/outbox.ts";
import { tenantOf } from "../../shared/platform/objects/tenant.ts";
import { readTenant } from "../../shared/platform/tenancy/cache.ts";
import { diffEntries, toEntries } from "../../shared/platform/tenancy/entries.ts";
import { withRetiredSecrets } from "../../shared/platform/tenancy/retired-secrets.ts";
import type { TenantConfig } from "../../shared/protocol/config.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { MAX_HOOKS, MAX_SECRETS } from "../../shared/protocol/limits.ts";
import type { Call, OperatorCall } from "./call.ts";
import { withProxyMarks } from "./reverse-proxy.ts";

export type Edit = (config: TenantConfig) => TenantConfig;

export type Editor = OperatorCall &
  Partial<Pick<Call, "version" | "expectedVersion">> & { tenant: { id: string }; key: { id: string } };

const COUNT_LIMITS = { hooks: MAX_HOOKS, secrets: MAX_SECRETS } as const;

/** How long a write keeps trying while others get in first. */
const EDIT_TIMEOUT_MS = 60_000;
const FIRST_BACKOFF_MS = 10;
const MAX_BACKOFF_MS = 1000;

/**
 * The one way to change a tenant's policy. `edit` gets the latest, and may throw to change nothing. If another write
 * comes first, it runs again on that one's result. When this returns, the next event sees the change.
 */
export async function editConfig(call: Editor, summary: string, edit: Edit, pieces?: string[]): Promise<TenantConfig> {
  const { env, tenant, expectedVersion } = call;
  const author = { keyId: call.key.id, summary };
  const giveUpAtMs = Date.now() + EDIT_TIMEOUT_MS;

  for (let tries = 0; Date.now() < giveUpAtMs; tries++) {
    const before = (await readTenant(env, tenant.id))?.snapshot;
    if (!before) throw noSuchTenant();
    checkVersion(expectedVersion, before.version);

    const edited = withProxyMarks(before.config, withinLimits(edit(before.config)), call.isProxied);
    const config = withRetiredSecrets(before.config, edited, Date.now());
    const changes = diffEntries(toEntries(before.config), toEntries(config)).map(({ key, after }) => ({ key, after }));
    const result = await tenantOf(env, tenant.id).commit(changes, before.revision, author, pieces);
    if (result.kind === "missing") throw noSuchTenant();
    if (result.kind === "too_large") throw new GatewayError("limit_exceeded", `${result.what}.`);
    if (result.kind === "done") {
      call.version = result.version;
      call.ctx.waitUntil(tellObjects(env, before.config, config));
      return config;
    }
    await scheduler.wait(Math.random() * Math.min(FIRST_BACKOFF_MS * 2 ** tries, MAX_BACKOFF_MS));
  }
  const message = "Too many changes are being made at once, and this one was not. Try again.";
  throw new GatewayError("unavailable", message, { retryAfterSeconds: 1 });
}

export function noSuchTenant(): GatewayError {
  return new GatewayError("not_found", "There is no such tenant.");
}

/** So that deliveries to a corrected URL do not wait out their backoff, and a shorter retention frees space at once. */
function tellObjects(env: Env, before: TenantConfig, after: TenantConfig): Promise<unknown> {
  const { id } = after.tenant;
  const retentionChanged = JSON.stringify(retentionOf(before)) !== JSON.stringify(retentionOf(after));
  return Promise.allSettled([
    retentionChanged && logOf(env, id).sweep(),
    ...outboxesOf(env, id).map((outbox) => outbox.reconfigure()),
  ]);
}

function checkVersion(expected: number | undefined, actual: number): void {
  if (expected === undefined || expected === actual) return;
  const message = `Someone else changed the configuration: it is at version ${actual}, not ${expected}. Reload and try again.`;
  throw new GatewayError("version_conflict", message);
}

export function withinLimits(config: TenantConfig): TenantConfig {
  for (const [part, limit] of Object.entries(COUNT_LIMITS)) {
    if (config[part as keyof typeof COUNT_LIMITS].length > limit) {
      throw new GatewayError("limit_exceeded", `A tenant can have ${limit} ${part}. Delete some first.`);
    }
  }
  return config;
}

/** The item with this id, or a 404 that names it. */
export function found<T extends { id: string }>(items: readonly T[], id: string, what: string): T {
  const item = items.find((candidate) => candidate.id === id);
  if (!item) throw new GatewayError("not_found", `There is no ${what} ${JSON.stringify(id)}.`);
  return item;
}
