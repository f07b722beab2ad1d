import type { Env } from "../../shared/platform/objects/env.ts";
import { logOf, retentionOf } from "../../shared/platform/objects/log.ts";
import { outboxesOf } from "../../shared/platform/objects/outbox.ts";
import { tenantOf } from "../../shared/platform/objects/tenant.ts";
import type { TenantConfig } from "../../shared/protocol/config.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { MAX_HOOKS, MAX_KEYS, MAX_SECRETS } from "../../shared/protocol/limits.ts";
import type { Call, OperatorCall } from "./call.ts";

export type Edit = (config: TenantConfig) => TenantConfig;

export type Editor = OperatorCall &
  Partial<Pick<Call, "version" | "expectedVersion">> & { tenant: { id: string }; key: { id: string } };

const COUNT_LIMITS = { hooks: MAX_HOOKS, keys: MAX_KEYS, secrets: MAX_SECRETS } as const;

/**
 * The one way to change a tenant. `edit` gets the latest configuration while other writers wait, and may throw
 * to change nothing. When this returns, the next event sees the result.
 */
export async function editConfig(call: Editor, summary: string, edit: Edit): Promise<TenantConfig> {
  const { env, tenant, expectedVersion } = call;
  // An error thrown across RPC would lose its class, so it is kept on this side.
  let outcome: { before: TenantConfig; config: TenantConfig } | { error: unknown } | undefined;

  const result = await tenantOf(env, tenant.id).edit({ keyId: call.key.id, summary }, ({ config, version }) => {
    try {
      checkVersion(expectedVersion, version);
      outcome = { before: config, config: withinLimits(edit(config)) };
      return outcome.config;
    } catch (error) {
      outcome = { error };
      return undefined;
    }
  });

  if (result.kind === "missing" || !outcome) throw new GatewayError("not_found", "There is no such tenant.");
  if ("error" in outcome) throw outcome.error;
  if (result.kind === "too_large") throw new GatewayError("limit_exceeded", `${result.what}.`);

  call.version = result.version;
  // Keys are of no concern to the other objects.
  if (outcome.before.keys === outcome.config.keys) call.ctx.waitUntil(tellObjects(env, outcome.before, outcome.config));
  return outcome.config;
}

/** A mended URL ends a backoff, and a shorter retention frees space at once. */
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
