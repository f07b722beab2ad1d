import { PREPROCESSOR_ID, preprocessorHook } from "../../../shared/core/inbound/preprocessor.ts";
import { resolveHook } from "../../../shared/core/policy/hooks.ts";
import { definitionToApprove } from "../../../shared/protocol/device.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import type { HookDefinition, StoredHook } from "../../../shared/protocol/hook.ts";
import type { TenantStore } from "./store.ts";

/** A hook's earlier definitions that have one of these digests, newest first. */
export function findHookVersions(store: TenantStore, hookId: string, digests: Set<string>): HookDefinition[] {
  const earlier: StoredHook[] =
    hookId === PREPROCESSOR_ID
      ? store.earlierValuesOf("inbound").flatMap((json) => preprocessorHook({ inbound: JSON.parse(json) }) ?? [])
      : store.earlierValuesOf(`hooks/${hookId}`).map((json) => JSON.parse(json));

  const definitions = earlier.map((hook) => definitionToApprove(resolveHook(hook)));
  // Each digest is taken once, however often the hook has come back to it.
  return definitions.filter((definition) => digests.delete(digestOf(definition)));
}
