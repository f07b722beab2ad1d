import { missingNeeds } from "../../../shared/core/handlers/needs.ts";
import { resolveHook } from "../../../shared/core/policy/hooks.ts";
import { Policy } from "../../../shared/core/policy/policy.ts";
import { callObject } from "../../../shared/platform/call-object.ts";
import { backlogOf } from "../../../shared/platform/delivery/backlog.ts";
import { logOf } from "../../../shared/platform/objects/log.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import type { Backlog } from "../../../shared/protocol/delivery.ts";
import { type Health, healthOf } from "../../../shared/protocol/health.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import type { HookView } from "../../../shared/protocol/hook-input.ts";
import { logFailure } from "../../../shared/util/log.ts";
import type { Call } from "../call.ts";
import { showHook } from "./changes.ts";
import { unapprovedHooks } from "./unapproved.ts";

/** Hooks must stay in reach while storage is stuck, since switching one off may be the cure. */
const READ_MS = 2000;

interface Known {
  /** After a write, the configuration that came of it. */
  config?: TenantConfig;
  backlog?: Backlog;
}

export async function showHooks(call: Call, hooks: StoredHook[], config = call.tenant.config): Promise<HookView[]> {
  const health = await readHealth(
    call,
    hooks.map(({ id }) => id),
    { config },
  );
  return hooks.map((hook) => showHook(hook, health(hook.id)));
}

export async function showOneHook(call: Call, hook: StoredHook, config = call.tenant.config): Promise<HookView> {
  return showHook(hook, (await readHealth(call, [hook.id], { config }))(hook.id));
}

/** Gives rows that name a hook its health, and the name that it has today. */
export async function withHealth<Row extends { hookId: string; name: string }>(
  call: Call,
  rows: Row[],
): Promise<(Row & { health: Health })[]> {
  const health = await readHealth(
    call,
    rows.map(({ hookId }) => hookId),
  );
  const names = new Map(call.tenant.config.hooks.map(({ id, name }) => [id, name]));
  return rows.map((row) => ({ ...row, name: names.get(row.hookId) ?? row.name, health: health(row.hookId) }));
}

/** The health of these hooks. However many they are, it asks each object that knows of them once. */
export async function readHealth(call: Call, ids: string[], known: Known = {}): Promise<(id: string) => Health> {
  const { env, tenant } = call;
  const { config = tenant.config } = known;
  const policy = new Policy(config);
  const wanted = new Set(ids);
  const hooks = new Map(config.hooks.filter(({ id }) => wanted.has(id)).map((hook) => [hook.id, hook]));
  const feeds = new Set([...hooks.values()].filter((hook) => resolveHook(hook).mode === "non-blocking"));

  let isIncomplete = false;
  const ask = <T>(read: () => Promise<T>): Promise<T | undefined> =>
    callObject(read, { deadlineAtMs: Date.now() + READ_MS }).catch((error: unknown): undefined => {
      isIncomplete = true;
      logFailure("hook.health_unknown", { tenantId: tenant.id }, error);
    });
  const [backlog, failedTraces, unapproved] = await Promise.all([
    known.backlog ?? (feeds.size > 0 ? ask(() => backlogOf(env, tenant.id)) : undefined),
    feeds.size < wanted.size ? ask(() => logOf(env, tenant.id).failingHooks()) : undefined,
    ask(() => unapprovedHooks(call, [...hooks.values()], config)),
  ]);
  const backlogs = new Map(backlog?.hooks.map((one) => [one.hookId, one]));

  return (id) => {
    const hook = hooks.get(id);
    if (!hook && isConfigurable(id)) return healthOf({ isDeleted: true });

    const feed = !hook || feeds.has(hook) ? backlogs.get(id) : undefined;
    return healthOf({
      off: hook && policy.whyOff(hook)?.message,
      missing: hook && missingNeeds(hook, config),
      paused: feed?.paused,
      unapproved: unapproved?.found.get(id),
      failingFeed: feed?.isFailing ? feed : undefined,
      failedTrace: hook && feeds.has(hook) ? undefined : failedTraces?.[id],
      isIncomplete: isIncomplete || unapproved?.unknown.has(id),
    });
  };
}

/** A device's own hooks and the inbound pre-processor are never among the tenant's hooks. */
export function isConfigurable(hookId: string): boolean {
  return hookId.startsWith("hook_");
}
