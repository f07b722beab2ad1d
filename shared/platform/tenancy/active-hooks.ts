import { resolveHook } from "../../core/formats/hooks.ts";
import type { Hook, StoredHook } from "../../protocol/hook.ts";
import type { TenantView } from "./view.ts";

/** The hooks that are switched on for one sender, on every event. */
export function activeHooks(tenant: TenantView, deviceHooks: readonly StoredHook[]): Hook[] {
  return [...tenant.config.hooks, ...deviceHooks].filter((hook) => !tenant.whyOff(hook)).map(resolveHook);
}
