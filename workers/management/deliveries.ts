import { placeOf } from "../../shared/core/handlers/index.ts";
import { networkFor } from "../../shared/core/network/saved-urls.ts";
import { resolveHook } from "../../shared/core/policy/hooks.ts";
import { addCounts, backlogOf } from "../../shared/platform/delivery/backlog.ts";
import { networksOf } from "../../shared/platform/networks.ts";
import { outboxesOf, outboxOfDelivery } from "../../shared/platform/objects/outbox.ts";
import type { TenantView } from "../../shared/platform/tenancy/view.ts";
import type {
  BacklogView,
  Delivery,
  DeliveryQuery,
  DeliverySummary,
  Hold,
  HookBacklog,
  HookBacklogView,
  Recovered,
  RecoverInput,
  Retried,
} from "../../shared/protocol/delivery.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import type { Page } from "../../shared/protocol/page.ts";
import type { Call } from "./call.ts";
import { found } from "./edit.ts";
import { isConfigurable, readHealth } from "./hooks/health.ts";
import { maskedDelivery, maskedDeliverySummary } from "./masked.ts";

// An outbox knows a hook as it was at its last event. These functions add what the configuration says today.

export async function listDeliveries({ env, tenant }: Call, query: DeliveryQuery): Promise<Page<DeliverySummary>> {
  const { limit } = query;
  const shards = await Promise.all(
    outboxesOf(env, tenant.id).map((outbox) => outbox.list({ ...query, limit: limit + 1 })),
  );
  const all = shards.flat().sort((a, b) => (a.id < b.id ? 1 : -1));
  const data = all.slice(0, limit).map((summary) => current(maskedDeliverySummary(summary, tenant.scrub), tenant));
  return { data, nextCursor: all.length > limit ? all[limit - 1]?.id : undefined };
}

/** A delivery that is held or has already failed may wait for hours, and does not count. */
export async function isDueOnDevice(call: Call, device: string): Promise<boolean> {
  const { env, tenant } = call;
  const { config } = tenant;
  const hooks = config.hooks.filter((hook) => {
    const { allowNetwork } = networkFor(hook.id, { ...networksOf(env), config });
    const isHere = placeOf(hook, allowNetwork) === "device" && (hook.device ?? device) === device;
    return isHere && resolveHook(hook).mode === "non-blocking";
  });

  for (const { id } of hooks) {
    const [newest] = (await listDeliveries(call, { hook: id, sender: device, status: "pending", limit: 1 })).data;
    if (newest && !newest.hold && !newest.nextAttemptAt) return true;
  }
  return false;
}

export async function getDelivery({ env, tenant }: Call, id: string): Promise<Delivery> {
  const delivery = await outboxOfDelivery(env, tenant.id, id).get(id);
  if (!delivery) throw noSuchDelivery(id);
  return current(maskedDelivery(delivery, tenant.scrub), tenant);
}

export async function resendDelivery(call: Call, id: string, idempotencyKey?: string): Promise<DeliverySummary> {
  const { env, tenant } = call;
  const { hookId, hookName } = await getDelivery(call, id);
  if (hookToday(hookId, tenant).hold === "deleted") {
    throw new GatewayError("conflict", `The hook "${hookName}" was deleted. A rollback brings it back.`);
  }

  const result = await outboxOfDelivery(env, tenant.id, id).resend(id, idempotencyKey);
  if (result === "missing") throw noSuchDelivery(id);
  if (result === "command") throw new GatewayError("conflict", "A command never runs twice. Send a new event.");
  if (result === "no_payload") {
    throw new GatewayError("conflict", "This delivery's body is gone, because `retention.payloads` is off.");
  }
  return current(maskedDeliverySummary(result, tenant.scrub), tenant);
}

/** A deleted hook's deliveries stay dead, since they would only die again. */
export async function recoverDeliveries(
  { env, tenant }: Call,
  { hookId, ...period }: RecoverInput,
): Promise<Recovered> {
  const before = (await backlogOf(env, tenant.id)).hooks.filter((hook) => hook.hookId === (hookId ?? hook.hookId));
  const ids = before.map((hook) => hook.hookId).filter((id) => hookToday(id, tenant).hold !== "deleted");
  const shards = await Promise.all(outboxesOf(env, tenant.id).map((outbox) => outbox.recover(period, ids)));

  const recovered = shards.flatMap(Object.values<number>).reduce((total, count) => total + count, 0);
  const held = (await backlogOf(env, tenant.id)).hooks
    .filter((hook) => shards.some((counts) => hook.hookId in counts))
    .map((hook) => currentBacklog(hook, tenant))
    .flatMap(({ hookId, hookName, hold }) => (hold ? { hookId, hookName, hold } : []));
  const stillDead = addCounts(before).dead - recovered;
  return { recovered, held: held.length > 0 ? held : undefined, stillDead: stillDead > 0 ? stillDead : undefined };
}

export async function retryDeliveries(call: Call, hookId: string): Promise<Retried> {
  const counts = await Promise.all(outboxesOf(call.env, call.tenant.id).map((outbox) => outbox.retryNow(hookId)));
  const { hold } = await showHookBacklog(call, hookId);
  return { retried: hold ? 0 : counts.reduce((total, count) => total + count), hold };
}

/** It lists the feeds that have had no event too, so that one can be paused before its first. */
export async function showBacklog(call: Call): Promise<BacklogView> {
  const { env, tenant } = call;
  const backlog = await backlogOf(env, tenant.id);
  const listed = new Set(backlog.hooks.map(({ hookId }) => hookId));
  const unused = tenant.config.hooks.filter(
    (hook) => !listed.has(hook.id) && resolveHook(hook).mode === "non-blocking",
  );

  const hooks = [...backlog.hooks, ...unused.map(({ id, name }) => emptyBacklog(id, name))]
    .map((hook) => currentBacklog(hook, tenant))
    .sort((a, b) => a.hookId.localeCompare(b.hookId));
  const health = await readHealth(
    call,
    hooks.map(({ hookId }) => hookId),
    { backlog },
  );
  return { ...backlog, hooks: hooks.map((hook) => ({ ...hook, health: health(hook.hookId) })) };
}

/** The outboxes are asked first, since a hook that a device registered is known only to them. */
export async function showHookBacklog(call: Call, id: string): Promise<HookBacklogView> {
  const { env, tenant } = call;
  const backlog = await backlogOf(env, tenant.id);
  const hook =
    backlog.hooks.find(({ hookId }) => hookId === id) ?? emptyBacklog(id, found(tenant.config.hooks, id, "hook").name);
  return { ...currentBacklog(hook, tenant), health: (await readHealth(call, [id], { backlog }))(id) };
}

function emptyBacklog(hookId: string, hookName: string): HookBacklog {
  return { hookId, hookName, ...addCounts([]) };
}

function hookToday(hookId: string, tenant: TenantView): { name?: string; hold?: Hold } {
  const hook = tenant.config.hooks.find(({ id }) => id === hookId);
  if (!hook) return isConfigurable(hookId) ? { hold: "deleted" } : {};
  return { name: hook.name, hold: tenant.whyOff(hook) && "off" };
}

function current<T extends DeliverySummary>(delivery: T, tenant: TenantView): T {
  const { name = delivery.hookName, hold = delivery.hold } = hookToday(delivery.hookId, tenant);
  return { ...delivery, hookName: name, hold: delivery.status === "pending" ? hold : undefined };
}

function currentBacklog(backlog: HookBacklog, tenant: TenantView): Omit<HookBacklogView, "health"> {
  const { name: hookName = backlog.hookName, hold } = hookToday(backlog.hookId, tenant);
  // An outbox also backs off from a hook that is switched off, which says nothing of its receiver.
  if (hold) return { ...backlog, hookName, hold, isFailing: undefined };
  return { ...backlog, hookName, hold: backlog.paused ? "paused" : backlog.backoffUntil ? "backoff" : undefined };
}

function noSuchDelivery(id: string): GatewayError {
  return new GatewayError("not_found", `There is no delivery ${JSON.stringify(id)}. Retention may have removed it.`);
}
