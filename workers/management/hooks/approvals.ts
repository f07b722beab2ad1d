import { placeOf } from "../../../shared/core/handlers/index.ts";
import { preprocessorHook } from "../../../shared/core/inbound/preprocessor.ts";
import { networkFor } from "../../../shared/core/network/saved-urls.ts";
import { resolveHook } from "../../../shared/core/policy/hooks.ts";
import { callObject } from "../../../shared/platform/call-object.ts";
import { networksOf } from "../../../shared/platform/networks.ts";
import { deviceObject } from "../../../shared/platform/objects/device.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { readDeadline } from "../../../shared/platform/tenancy/cache.ts";
import { runsTheSame } from "../../../shared/protocol/approval.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import {
  type ApprovalRequest,
  type AwaitedApproval,
  definitionToApprove,
  type PendingApproval,
} from "../../../shared/protocol/device.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { eventText } from "../../../shared/protocol/feed.ts";
import { publicationOf, type StoredHook } from "../../../shared/protocol/hook.ts";
import { logFailure } from "../../../shared/util/log.ts";
import type { Call } from "../call.ts";

/** Each is a call to an object of its own, and a write must not cost more as a fleet grows. */
const DEVICES_ASKED = 50;

/** Hooks that are switched off are included, so that one can be approved before it is switched on. */
export function approvalRequests({ env, tenant: { config } }: Call): ApprovalRequest[] {
  return [preprocessorHook(config) ?? [], config.hooks].flat().flatMap((hook) => requestFor(hook, config, env) ?? []);
}

/** Those of the requests that concern a device, each with the version that its owner approved, if any. */
export async function requestsAt(call: Call, name: string, all: ApprovalRequest[]): Promise<ApprovalRequest[]> {
  const requests = all.filter(({ definition }) => (definition.device ?? name) === name);
  if (requests.length === 0) return [];

  const device = () => deviceObject(call.env, call.tenant.id, name).approvedVersions(requests);
  const versions = await callObject(device, { deadlineAtMs: readDeadline() });
  return requests.map((request, index) => ({ ...request, approved: versions[index] }));
}

export function pendingOf({ hookId, digest, definition, approved }: ApprovalRequest): PendingApproval | undefined {
  if (approved && runsTheSame(approved, definition)) return undefined;
  const { name, event } = definition;
  return { hookId, name, event: eventText(event), digest, runsEarlierVersion: approved !== undefined };
}

/** Which devices have yet to approve a hook that was just saved. */
export async function awaitedApproval(
  call: Call,
  hook: StoredHook,
  config: TenantConfig,
): Promise<AwaitedApproval | undefined> {
  return (await awaitedApprovals(call, [hook], config))?.[0];
}

/** The same for several hooks, if any device has to approve any. The write stands, so this never throws. */
export async function awaitedApprovals(
  call: Call,
  hooks: StoredHook[],
  config: TenantConfig,
): Promise<AwaitedApproval[] | undefined> {
  const requests = hooks.flatMap((hook) => requestFor(hook, config, call.env) ?? []);
  if (requests.length === 0) return undefined;

  const unknown = (error: unknown): undefined => {
    logFailure("device.approvals_unknown", { tenantId: call.tenant.id }, error);
  };
  const fleet = requests.every(({ definition }) => definition.device)
    ? []
    : await tenantOf(call.env, call.tenant.id)
        .deviceNames({ limit: DEVICES_ASKED + 1 })
        .catch(unknown);
  const names = new Set([...requests.flatMap(({ definition }) => definition.device ?? []), ...(fleet ?? [])]);
  const asked = [...names].slice(0, DEVICES_ASKED).map(async (name) => {
    const answers = await requestsAt(call, name, requests).catch(unknown);
    return [name, answers && new Map(answers.map((answer) => [answer.hookId, pendingOf(answer)]))] as const;
  });
  const pendingByDevice = new Map(await Promise.all(asked));

  const awaited = requests.flatMap(({ hookId, digest, definition }) => {
    const concerned = definition.device ? [definition.device] : fleet;
    const devices = (concerned ?? []).flatMap((name) => {
      const pending = pendingByDevice.get(name)?.get(hookId);
      return pending ? { name, runsEarlierVersion: pending.runsEarlierVersion } : [];
    });
    const isComplete = concerned?.every((name) => pendingByDevice.get(name)) ?? false;
    return devices.length === 0 && isComplete ? [] : { hookId, name: definition.name, digest, devices, isComplete };
  });
  return awaited.length > 0 ? awaited : undefined;
}

export function requestFor(hook: StoredHook, config: TenantConfig, env: Env): ApprovalRequest | undefined {
  const { allowNetwork } = networkFor(hook.id, { ...networksOf(env), config });
  if (placeOf(hook, allowNetwork) !== "device" || publicationOf(hook)) return undefined;
  const definition = definitionToApprove(resolveHook(hook));
  return { hookId: hook.id, digest: digestOf(definition), definition };
}
