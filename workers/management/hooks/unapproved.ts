import { type ApprovalGroup, tenantOf } from "../../../shared/platform/objects/tenant.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import type { ApprovalRequest, PendingApproval } from "../../../shared/protocol/device.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import type { Unapproved } from "../../../shared/protocol/health.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import { MAX_HOOKS } from "../../../shared/protocol/limits.ts";
import { cached } from "../../../shared/util/cached.ts";
import { Lru } from "../../../shared/util/lru.ts";
import type { Call } from "../call.ts";
import { pendingOf, requestFor, requestsAt } from "./approvals.ts";

/** A fleet has far fewer sets of approvals than devices. If it has more than this, the most common are counted. */
const GROUPS_ASKED = 50;
const HOOKS_ASKED_AT_ONCE = 1000;
/** After this long, a read starts no further question. */
const ASKING_MS = 500;
/** Room for every group of the largest tenant, or each of its reads would push out what the next needs. */
const MAX_CACHED_ANSWERS = GROUPS_ASKED * (MAX_HOOKS + 1);

/** What a group has yet to approve. That changes only with the hooks or the approvals, and both are in the key. */
const answers = new Lru<string, PendingApproval[]>(MAX_CACHED_ANSWERS);

interface FleetApprovals {
  /** By hook, the devices that have not approved it. */
  found: Map<string, Unapproved>;
  /** The hooks that were approved on the devices that there was time to ask. */
  unknown: Set<string>;
}

/** One device answers for all that are like it. */
export async function unapprovedHooks(call: Call, hooks: StoredHook[], config: TenantConfig): Promise<FleetApprovals> {
  const found = new Map<string, Unapproved>();
  const unknown = new Set<string>();
  const requests = hooks.flatMap((hook) => requestFor(hook, config, call.env) ?? []);
  if (requests.length === 0) return { found, unknown };

  const byDevice = new Map<string | undefined, ApprovalRequest[]>();
  for (const request of requests) cached(byDevice, request.definition.device, () => []).push(request);
  const query = { named: [...byDevice.keys()].filter((name) => name !== undefined), limit: GROUPS_ASKED + 1 };
  const { groups, named } = await tenantOf(call.env, call.tenant.id).approvalGroups(query);

  async function count(asked: ApprovalGroup[], requests: ApprovalRequest[] = [], isAll = true): Promise<void> {
    const lists = await pendingInGroups(call, asked, requests);
    const isAnswered = !lists.includes(undefined);
    const isComplete = isAll && isAnswered;
    for (const [index, { devices, example }] of asked.entries()) {
      for (const { hookId, runsEarlierVersion } of lists[index] ?? []) {
        const sum = cached(found, hookId, () => ({ devices: 0, runningEarlier: 0, example, isComplete }));
        sum.devices += devices;
        if (runsEarlierVersion) sum.runningEarlier += devices;
      }
    }
    if (!isAnswered) for (const { hookId } of requests) if (!found.has(hookId)) unknown.add(hookId);
  }

  await Promise.all([
    count(groups.slice(0, GROUPS_ASKED), byDevice.get(undefined), groups.length <= GROUPS_ASKED),
    ...named.map((device) => count([device], byDevice.get(device.example))),
  ]);
  return { found, unknown };
}

/** It asks a few groups at a time, so that storage stays free for events. Those that are left wait for the next read. */
async function pendingInGroups(
  call: Call,
  groups: ApprovalGroup[],
  requests: ApprovalRequest[],
): Promise<(PendingApproval[] | undefined)[]> {
  const subject = `${call.tenant.id} ${digestOf(requests.map(({ hookId, digest }) => hookId + digest))}`;
  const keyOf = ({ approvalsDigest }: ApprovalGroup): string => `${subject} ${approvalsDigest}`;
  const lists = new Map(groups.map((group) => [group, answers.get(keyOf(group))]));

  async function ask(group: ApprovalGroup): Promise<void> {
    const pending = (await requestsAt(call, group.example, requests)).flatMap((one) => pendingOf(one) ?? []);
    answers.set(keyOf(group), pending, pending.length + 1);
    lists.set(group, pending);
  }

  const waiting = groups.filter((group) => !lists.get(group));
  const endAtMs = Date.now() + ASKING_MS;
  while (waiting.length > 0 && Date.now() < endAtMs) {
    await Promise.all(waiting.splice(0, Math.ceil(HOOKS_ASKED_AT_ONCE / requests.length)).map(ask));
  }
  return [...lists.values()];
}
