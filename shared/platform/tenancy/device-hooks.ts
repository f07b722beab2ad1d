import type { StoredHook } from "../../protocol/hook.ts";
import { Lru } from "../../util/lru.ts";
import { deviceEntry, deviceObject } from "../objects/device.ts";
import { type Env, objectName } from "../objects/env.ts";
import type { TenantView } from "./view.ts";

const CACHE_CHARS = 8_000_000;
const NONE: readonly StoredHook[] = [];

const cache = new Lru<string, { revision: string; hooks: readonly StoredHook[] }>(CACHE_CHARS);

/** The hooks that a sender's device registered. The same array comes back until they change, so its plans are reused. */
export async function deviceHooksOf(
  env: Env,
  tenant: Pick<TenantView, "id" | "config">,
  device: string | undefined,
): Promise<readonly StoredHook[]> {
  const entry = deviceEntry(tenant.config, device);
  if (!entry || device === undefined) return NONE;

  const key = objectName(tenant.id, device);
  const known = cache.get(key);
  if (known?.revision === entry.revision) return known.hooks;

  // These may be newer than the revision, which does no harm: a revision is never used twice.
  const hooks = await deviceObject(env, tenant.id, device).hooks();
  cache.set(key, { revision: entry.revision, hooks }, key.length + JSON.stringify(hooks).length);
  return hooks;
}
