import { PREPROCESSOR_ID, preprocessorHook } from "../../../shared/core/inbound/preprocessor.ts";
import { resolveHook } from "../../../shared/core/policy/hooks.ts";
import { definitionToApprove } from "../../../shared/protocol/device.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import type { HookDefinition, StoredHook } from "../../../shared/protocol/hook.ts";
import { cached } from "../../../shared/util/cached.ts";
import type { TenantStore } from "./store.ts";

/** By hook, its earlier definitions that have one of these digests, newest first. It reads the history once. */
export function findHookVersions(
  store: TenantStore,
  hookIds: string[],
  digests: Set<string>,
): Map<string, HookDefinition[]> {
  const found = new Map<string, HookDefinition[]>();
  const taken = new Set<string>();
  const keys = hookIds.map((id) => (id === PREPROCESSOR_ID ? "inbound" : `hooks/${id}`));

  for (const [key, json] of store.earlierValuesOf(keys)) {
    const hook: StoredHook | undefined =
      key === "inbound" ? preprocessorHook({ inbound: JSON.parse(json) }) : JSON.parse(json);
    if (!hook) continue;
    const definition = definitionToApprove(resolveHook(hook));
    const digest = digestOf(definition);
    // Each digest is taken once, however often the hook has come back to it.
    if (!digests.has(digest) || taken.has(key + digest)) continue;
    taken.add(key + digest);
    cached(found, hook.id, () => []).push(definition);
  }
  return found;
}
