import type { DeviceEntry } from "../../protocol/device.ts";
import type { StoredHook } from "../../protocol/hook.ts";
import { Lru } from "../../util/lru.ts";
import { callObject } from "../call-object.ts";
import { deviceObject } from "../objects/device.ts";
import type { Env } from "../objects/env.ts";
import { objectName } from "../objects/object.ts";
import { type LookupContext, readDeadline, readDevice } from "./cache.ts";

const CACHE_CHARS = 8_000_000;
const ENTRY_OVERHEAD_CHARS = 200;
const NONE: readonly StoredHook[] = [];

const cache = new Lru<string, { revision: string; hooks: readonly StoredHook[] }>(CACHE_CHARS);

/** The hooks that a device registered. The same array comes back until they change, so its plans are reused. */
export async function loadDeviceHooks(
  tenantId: string,
  device: DeviceEntry | undefined,
  { env, deadlineAtMs }: Omit<LookupContext, "ctx">,
): Promise<readonly StoredHook[]> {
  if (!device) return NONE;

  const key = objectName(tenantId, device.name);
  const known = cache.get(key);
  if (known?.revision === device.revision) return known.hooks;

  // These may be newer than the revision, which does no harm: a revision is never used twice.
  const hooks = await callObject(() => deviceObject(env, tenantId, device.name).hooks(), { deadlineAtMs });
  cache.set(key, { revision: device.revision, hooks }, ENTRY_OVERHEAD_CHARS + JSON.stringify(hooks).length);
  return hooks;
}

/** The same by the device's name, for a caller that holds no lease. */
export async function readDeviceHooks(
  env: Env,
  tenantId: string,
  name: string | undefined,
): Promise<readonly StoredHook[]> {
  const device = name === undefined ? undefined : await readDevice(env, tenantId, name);
  return loadDeviceHooks(tenantId, device, { env, deadlineAtMs: readDeadline() });
}
