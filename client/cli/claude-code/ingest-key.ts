import { hostname } from "node:os";
import type { NewKey, WhoAmI } from "../../../shared/protocol/key.ts";
import { installations } from "../../agents/claude-code/installations.ts";
import { Api } from "../../base/api.ts";
import type { Profile } from "../../base/profile.ts";
import { ensureDeviceKey } from "../../device/device-key.ts";

export interface Sender extends Profile {
  tenant: WhoAmI["tenant"];
  device: string | undefined;
}

/** The key for forwarders to send with. The agent can read it, so it is never more than an ingest key. */
export async function senderFor(profile: Profile, options: { cloud: boolean; name?: string }): Promise<Sender> {
  const { cloud, name } = options;
  const api = new Api(profile);
  const { url } = profile;
  const { tenant, key } = await api.get<WhoAmI>("/v1/whoami");

  if (key.scope === "device") throw new Error('A device key cannot send events. Use an "ingest" or "admin" key.');
  if (key.scope === "ingest") {
    if (name !== undefined && name !== key.device) throw new Error(`This key is not for "${name}". Leave out --name.`);
    return { url, key: profile.key, tenant, device: key.device };
  }

  const { name: device } = await ensureDeviceKey(api, tenant.id, name ?? key.device);
  // Cloud sessions get a key of their own, which can be revoked without locking this machine out.
  const earlier = installations().filter(
    (each) => each.url === url && each.tenantId === tenant.id && each.cloud === cloud,
  );
  for (const each of earlier) if (await isKeyOf(device, each)) return { url, key: each.key, tenant, device };

  const label = cloud ? "Claude Code in the cloud" : `Claude Code on ${hostname()}`;
  const made = await api.post<NewKey>("/v1/keys", { scope: "ingest", device, name: label });
  return { url, key: made.key, tenant, device };
}

async function isKeyOf(device: string, profile: Profile): Promise<boolean> {
  const { status, text } = await new Api(profile).exchange("GET", "/v1/whoami");
  return status === 200 && JSON.parse(text).key.device === device;
}
