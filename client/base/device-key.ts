import { randomBytes } from "node:crypto";
import { hostname, userInfo } from "node:os";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { Api } from "./api.ts";
import { connectionId, readConnection } from "./connections.ts";
import { readFileIfPresent, writePrivateFile } from "./files.ts";
import { homePath, type Profile } from "./profile.ts";

const SavedKeySchema = z.object({ url: z.string(), tenantId: z.string(), name: z.string(), key: z.string() });
export type DeviceKey = z.infer<typeof SavedKeySchema>;

/** The key to run a device with: the current one if it is a device key, else this machine's own. */
export async function deviceProfile(name?: string, profile?: Profile): Promise<Profile> {
  const api = new Api(profile);
  const me = await api.get("/v1/whoami");

  const { scope, device } = me.key;
  if (scope === "admin") return ensureDeviceKey(api, me.tenant.id, name ?? device);
  if (name !== undefined && name !== device) throw new Error(`This key is not for "${name}". Leave out --name.`);
  if (scope === "device") return api.profile;

  const saved = device === undefined ? undefined : findSavedKey(api, me.tenant.id, device);
  if (saved) return saved;
  throw new Error('An ingest key cannot run a device. Set HOOKYARD_KEY to a key of the scope "device" or "admin".');
}

/** This machine's device key. The admin's `api` makes one the first time, and again once it has been revoked. */
export async function ensureDeviceKey(api: Api, tenantId: string, name?: string): Promise<DeviceKey> {
  const saved = findSavedKey(api, tenantId, name);
  if (saved && (await new Api(saved).whoAmI())) return saved;

  const record = findRecord(api, tenantId, name);
  const device = name ?? record?.name ?? newDeviceName();
  const { key } = await api.post("/v1/keys", { json: { scope: "device", device, name: `Device on ${hostname()}` } });
  const made = { url: api.profile.url, tenantId, name: device, key };
  saveKeys([...savedKeys().filter((other) => !isDeepStrictEqual(other, record)), made]);
  return made;
}

/** The device's name stays, so that the machine is the same one if it is connected again. */
export function forgetSavedKey(key: string): void {
  const keys = savedKeys();
  if (keys.some((each) => each.key === key))
    saveKeys(keys.map((each) => (each.key === key ? { ...each, key: "" } : each)));
}

/** The device that an admin key made for this machine. A key that names a device speaks for that one. */
export async function ownDeviceName(api: Api): Promise<string | undefined> {
  if (!savedKeys().some(({ url }) => url === api.profile.url)) return undefined;
  const { tenant, key } = await api.get("/v1/whoami");
  return key.scope === "admin" && !key.device ? findSavedKey(api, tenant.id, undefined)?.name : undefined;
}

/** Two people's machines often share a user and a host name, and one device name would mix their events. */
function newDeviceName(): string {
  const stem = `${userInfo().username}@${hostname().replace(/\..*/, "")}`.replace(/[^\w.@-]+/g, "-");
  return `${stem.replace(/^\W+/, "").slice(0, 100) || "device"}-${randomBytes(2).toString("hex")}`;
}

export function findSavedKey(api: Api, tenantId: string, name: string | undefined): DeviceKey | undefined {
  const record = findRecord(api, tenantId, name);
  if (record?.key) return record;

  // A machine that joined, or was given its keys, has them only in its connection.
  const { url } = api.profile;
  const { name: own, deviceKey: key } = readConnection(connectionId({ url, tenantId })) ?? {};
  return key && own && (name ?? own) === own ? { url, tenantId, name: own, key } : undefined;
}

function findRecord({ profile }: Api, tenantId: string, name: string | undefined): DeviceKey | undefined {
  return savedKeys().findLast(
    (saved) => saved.url === profile.url && saved.tenantId === tenantId && (name ?? saved.name) === saved.name,
  );
}

function savedKeys(): DeviceKey[] {
  const text = readFileIfPresent(keysPath()) ?? "[]";
  try {
    return z.array(SavedKeySchema).parse(JSON.parse(text));
  } catch {
    throw new Error(`${keysPath()} is damaged. Delete it, and an admin key will make a new device key.`);
  }
}

function saveKeys(keys: DeviceKey[]): void {
  writePrivateFile(keysPath(), `${JSON.stringify(keys, null, 2)}\n`);
}

function keysPath(): string {
  return homePath("device-keys.json");
}
