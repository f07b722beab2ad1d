import { digestOf } from "../../protocol/device-digest.ts";
import type { DevicePolicy, PolicyChange } from "../../protocol/device-link.ts";
import type { HandlerOf } from "../../protocol/handler.ts";
import type { StoredHook } from "../../protocol/hook.ts";
import { variablesIn } from "../handlers/http/headers.ts";
import { placeOf } from "../handlers/index.ts";
import { Policy } from "./policy.ts";

/** What a device gets in place of a URL that it has no need to know. The name can never resolve. */
export const HIDDEN_URL = "https://gateway.invalid/";

/** Ends the hidden URL of an imported hook, so that a device which finds the real one in a plugin can tell. */
export function urlMark(tenantId: string, url: string): string {
  return `#${digestOf([tenantId, url])}`;
}

/** Give its `planFor` the device policy's `ownerHooks`. */
export function policyOf({ settings, hooks, sources, inbound }: DevicePolicy): Policy {
  return new Policy({ settings, hooks, sources, inbound });
}

/** Whether a judging device has to ask the gateway to run this hook of its policy. */
export function runsOnGateway(
  hook: Pick<StoredHook, "handler" | "origin" | "device">,
  { device }: Pick<DevicePolicy, "device">,
): boolean {
  const { handler } = hook;
  // A callback lives in the process that holds the lease.
  if (handler.type === "callback" || (hook.device ?? device) !== device) return true;
  if (handler.type === "http") return handler.url.startsWith(HIDDEN_URL);
  return placeOf(hook, undefined) === "gateway";
}

/** Whether an http hook on the device is signed or has secrets in its headers. Any other works without the gateway. */
export function needsGatewayHeaders({ handler }: { handler: HandlerOf<"http"> }): boolean {
  return handler.secret !== undefined || Object.values(handler.headers ?? {}).flatMap(variablesIn).length > 0;
}

export function changeBetween(before: DevicePolicy, after: DevicePolicy): PolicyChange {
  const [old, now] = [before, after].map(({ hooks }) => hooks.map((hook) => JSON.stringify(hook))) as [
    string[],
    string[],
  ];
  const shorter = Math.min(old.length, now.length);
  let start = 0;
  while (start < shorter && old[start] === now[start]) start++;
  let kept = 0;
  while (start + kept < shorter && old.at(-1 - kept) === now.at(-1 - kept)) kept++;

  const oldIndexes = new Map(old.map((text, index) => [text, index]));
  const items = after.hooks
    .slice(start, now.length - kept)
    .map((hook, offset) => oldIndexes.get(now[start + offset] as string) ?? hook);
  const members = Object.entries(after).filter(
    ([name, value]) => name !== "hooks" && JSON.stringify(value) !== JSON.stringify(before[name as keyof DevicePolicy]),
  );
  return {
    fromRevision: before.revision,
    hooks: { start, deleteCount: old.length - start - kept, items },
    members: Object.fromEntries(members),
  };
}

/** Nothing if the change starts from another revision, or names a hook that the policy lacks. */
export function withChange(policy: DevicePolicy, change: PolicyChange): DevicePolicy | undefined {
  if (change.fromRevision !== policy.revision) return undefined;
  const { start, deleteCount } = change.hooks;
  const items = change.hooks.items.map((item) => (typeof item === "number" ? policy.hooks[item] : item));
  if (!items.every((hook) => hook !== undefined)) return undefined;
  return Object.assign({ ...policy, hooks: policy.hooks.toSpliced(start, deleteCount, ...items) }, change.members);
}
