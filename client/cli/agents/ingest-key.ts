import type { KeyRequest } from "../../agents/agent.ts";
import { Api } from "../../base/api.ts";
import type { Sender } from "../../base/device-control/set-up.ts";
import { ensureDeviceKey } from "../../base/device-key.ts";
import { currentProfile, type Profile, readSavedProfile } from "../../base/profile.ts";
import { askForKey } from "../prompt.ts";

export interface KeyOptions {
  /** The device's name, if an admin key is to make its keys. */
  name?: string | undefined;
  /** A gateway to use without logging in. */
  url?: string | undefined;
}

/** The key to send events with. It stays on the machine, so it is never more than an ingest key. */
export async function senderFor(
  { label, earlier, fallback }: KeyRequest,
  { name, url: address }: KeyOptions,
): Promise<Sender> {
  // Installing again needs no login, since the first time left a key.
  const isLoggedIn =
    process.env.HOOKYARD_KEY || process.env.HOOKYARD_URL || (readSavedProfile()?.savedBy ?? "install") !== "install";
  const profile =
    address !== undefined ? await askForKey(address) : fallback && !isLoggedIn ? fallback : currentProfile();
  const api = new Api(profile);
  const { url } = profile;
  const { tenant, key } = await api.get("/v1/whoami");

  if (key.scope !== "ingest" && key.scope !== "admin") {
    throw new Error(`A ${key.scope} key cannot send events. Use an "ingest" or "admin" key.`);
  }
  if (key.scope === "ingest") {
    if (name !== undefined && name !== key.device) throw new Error(`This key is not for "${name}". Leave out --name.`);
    return { url, key: profile.key, tenant, device: key.device, deviceKey: process.env.HOOKYARD_DEVICE_KEY?.trim() };
  }

  const { name: device } = await ensureDeviceKey(api, tenant.id, name ?? key.device);
  for (const each of earlier) {
    const isReusable = each.url === url && each.tenantId === tenant.id && (await isKeyOf(device, each));
    if (isReusable) return { url, key: each.key, tenant, device };
  }

  const made = await api.post("/v1/keys", { json: { scope: "ingest", device, name: label } });
  return { url, key: made.key, tenant, device };
}

async function isKeyOf(device: string, profile: Profile): Promise<boolean> {
  return (await new Api(profile).whoAmI())?.key.device === device;
}
