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
/** Room for every group of the largest tenant, or each of its reads would push out what the next needs. */
const MAX_CACHED_ANSWERS = GROUPS_ASKED * (MAX_HOOKS + 1);

/** What a group has yet to approve. That changes only with the hooks or the approvals, and both are in the key. */
const answers = new Lru<string, PendingApproval[]>(MAX_CACHED_ANSWERS);

/** By hook, the devices that hold a lease and have not approved it. One device answers for all that are like it. */
export async function unapprovedHooks(
  call: Call,
  hooks: StoredHook[],
  config: TenantConfig,
): Promise<Map<string, Unapproved>> {
  const found = new Map<string, Unapproved>();
  const requests = hooks.flatMap((hook) => requestFor(hook, config, call.env) ?? []);
  if (requests.length === 0) return found;

  const byDevice = new Map<string | undefined, ApprovalRequest[]>();
  for (const request of requests) cached(byDevice, request.definition.device, () => []).push(request);
  const query = { named: [...byDevice.keys()].filter((name) => name !== undefined), limit: GROUPS_ASKED + 1 };
  const { groups, named } = await tenantOf(call.env, call.tenant.id).approvalGroups(query);

  async function count(asked: ApprovalGroup[], requests: ApprovalRequest[] = [], isComplete = true): Promise<void> {
    const subject = `${call.tenant.id} ${digestOf(requests.map(({ hookId, digest }) => hookId + digest))}`;
    const lists = await Promise.all(asked.map((group) => pendingIn(call, group, requests, subject)));
    for (const [index, { devices, example }] of asked.entries()) {
      for (const { hookId, runsEarlierVersion } of lists[index] ?? []) {
        const sum = cached(found, hookId, () => ({ devices: 0, runningEarlier: 0, example, isComplete }));
        sum.devices += devices;
        if (runsEarlierVersion) sum.runningEarlier += devices;
      }
    }
  }

  await Promise.all([
    count(groups.slice(0, GROUPS_ASKED), byDevice.get(undefined), groups.length <= GROUPS_ASKED),
    ...named.map((device) => count([device], byDevice.get(device.example))),
  ]);
  return found;
}

async function pendingIn(
  call: Call,
  { approvalsDigest, example }: ApprovalGroup,
  requests: ApprovalRequest[],
  subject: string,
): Promise<PendingApproval[]> {
  const key = `${subject} ${approvalsDigest}`;
  const pending =
    answers.get(key) ?? (await requestsAt(call, example, requests)).flatMap((one) => pendingOf(one) ?? []);
  answers.set(key, pending, pending.length + 1);
  return pending;
}
