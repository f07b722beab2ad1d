import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { WhoAmI } from "../../../shared/protocol/key.ts";
import { Api } from "../api.ts";
import {
  type Connection,
  connectionFolder,
  connectionId,
  connections,
  readConnection,
  saveConnection,
} from "../connections.ts";
import { findSavedKey, forgetSavedKey } from "../device-key.ts";
import { callDevice, type DeviceStatus, portHolder, ROUTES } from "../front-door.ts";
import { forgetProfile, type Profile, readSavedProfile } from "../profile.ts";
import { stopRestarting } from "../supervisor.ts";
import { forgetPublishers } from "../trusted-publishers.ts";
import { ensureDevice, nextDoor, type ReadyDevice, restartDevice, statusOf } from "./start.ts";

const WAIT_MS = 10_000;
/** A folder may be 50 MB. */
const FOLDERS_WAIT_MS = 120_000;
const POLL_MS = 25;
const GATEWAY_POLL_MS = 250;

/** An ingest key, and whose it is. */
export interface Sender extends Profile {
  tenant: WhoAmI["tenant"];
  device: string | undefined;
  /** A device key that the user gave with it. */
  deviceKey?: string | undefined;
}

/** Gives this machine a device for the sender's tenant. Throws, and leaves no new one, unless it can take events. */
export async function setUpDevice(sender: Sender, programs: string): Promise<ReadyDevice> {
  const { url, key: ingestKey, device: name } = sender;
  const ref = { url, tenantId: sender.tenant.id };
  const before = readConnection(connectionId(ref));
  const deviceKey = await deviceKeyOf(sender, before);
  // Running sessions keep the port and the token that they loaded.
  const { port, token } = before ?? nextDoor(ingestKey);
  saveConnection({ ...ref, name, ingestKey, deviceKey, port, token, paused: false });

  const isOutdated = before && (before.ingestKey !== ingestKey || before.deviceKey !== deviceKey);
  if (isOutdated && (await portHolder(before)) === "device")
    await endDevice(before, () => restartDevice(before, programs));

  try {
    const device = await awaitLink(await ensureDevice(ref, programs));
    if (before?.paused) await callDevice(device.connection, ROUTES.pause, { method: "POST" });
    if (deviceKey === undefined || device.status.policy.kind === "held") return device;
    throw new Error(`The device got no policy from ${url}. Check that the gateway is as new as this command.`);
  } catch (error) {
    if (!before) await removeDevice(readConnection(connectionId(ref)));
    throw error;
  }
}

/** Waits for a device that has just started to reach its gateway, or to fail to. */
export async function awaitLink({ connection, status }: ReadyDevice): Promise<ReadyDevice> {
  const isSettled = ({ link }: DeviceStatus): boolean => connection.deviceKey === undefined || link !== "connecting";
  return { connection, status: (await awaitStatus(connection, isSettled)) ?? status };
}

/** Waits for a new device to take the policy's folders. Returns why it has not, or nothing once their scripts can run. */
export async function awaitFolders(connection: Connection): Promise<string | undefined> {
  const faultIn = ({ policy }: DeviceStatus): string | undefined => (policy.kind === "held" ? policy.fault : undefined);
  const isSettled = (status: DeviceStatus): boolean => status.wholeVersion !== undefined || !!faultIn(status);
  const status = await awaitStatus(connection, isSettled, FOLDERS_WAIT_MS);
  if (status?.wholeVersion !== undefined) return undefined;
  return (status && faultIn(status)) ?? "The policy's files have not arrived from the gateway.";
}

/**
 * Returns whether the spool was empty. If not, the device goes on sending its events and ends by itself, unless they
 * are to be discarded.
 */
export async function tearDownDevice(ref: Connection, programs: string, discard = false): Promise<boolean> {
  saveConnection({ ...ref, leaving: true });
  const { connection } = await ensureDevice(ref, programs).catch(() => ({ connection: ref }));
  const isStuck = ({ link }: DeviceStatus): boolean => link !== "connected" && link !== "connecting";
  const isRunning = (await portHolder(connection)) === "device";
  if (isRunning) await flush(connection);
  const status = isRunning && (await awaitStatus(connection, (each) => isSpoolEmpty(each) || isStuck(each)));

  const isEmpty = status ? isSpoolEmpty(status) : false;
  if (isEmpty || discard) await removeDevice(connection);
  return isEmpty;
}

/**
 * Waits for the device's hooks and then for its spool, each for `timeoutMs` at most, and removes it. Returns false, and
 * leaves it running, if the gateway lacks some of its events.
 */
export async function drainAndRemoveDevice(ref: Connection, programs: string, timeoutMs: number): Promise<boolean> {
  const { connection } = await ensureDevice(ref, programs);
  await awaitHooks(connection, Date.now() + timeoutMs);
  await flush(connection);
  const status = await awaitStatus(connection, (each) => isSpoolEmpty(each) || each.link === "revoked", timeoutMs);
  if (!status || !isSpoolEmpty(status)) return false;

  await removeDevice(connection);
  return true;
}

/** Deletes the connection's keys, policy, spool and publishers. Its supervisor's script goes too, which ends that. */
export function forgetConnection({ ingestKey, deviceKey, ...ref }: Connection): void {
  if (deviceKey) forgetSavedKey(deviceKey);
  rmSync(connectionFolder(ref), { recursive: true, force: true, maxRetries: 3 });
  if (!connections().some(({ tenantId }) => tenantId === ref.tenantId)) forgetPublishers(ref.tenantId);
  const saved = readSavedProfile();
  if (saved?.savedBy === "install" && saved.key === ingestKey) forgetProfile();
}

/** The tenant hears of it from the device, now or when that next starts. */
export async function reportPause(ref: Connection, paused: boolean, programs: string): Promise<void> {
  saveConnection({ ...ref, paused });
  await callDevice((await ensureDevice(ref, programs)).connection, ROUTES.pause, { method: "POST" });
}

/** A gateway that judges an event queues its non-blocking hooks, and only later sends this machine those that run here. */
async function awaitHooks(connection: Connection, untilMs: number): Promise<void> {
  const { url, deviceKey: key } = connection;
  const awaitIdle = (): Promise<DeviceStatus | undefined> =>
    awaitStatus(connection, ({ isBusy }) => !isBusy, untilMs - Date.now());
  const status = await awaitIdle();
  if (status?.judge !== "gateway" || status.link === "revoked" || key === undefined) return;

  for (; Date.now() < untilMs; await sleep(GATEWAY_POLL_MS)) {
    const asking = new Api({ url, key }).get("/v1/device/due", { timeoutMs: WAIT_MS });
    if (!(await asking.catch(() => ({ isDue: true }))).isDue) break;
  }
  await awaitIdle();
}

/** The status tells whether it worked. */
async function flush(connection: Connection): Promise<void> {
  await callDevice(connection, ROUTES.flush, { method: "POST" }).catch(() => {});
}

function isSpoolEmpty({ spool }: DeviceStatus): boolean {
  return spool.bytes === 0 && spool.gaps === 0;
}

/** The first of this machine's device keys that the gateway takes for the sender's name. */
async function deviceKeyOf(sender: Sender, before: Connection | undefined): Promise<string | undefined> {
  const { url, tenant, device } = sender;
  if (device === undefined) return undefined;

  for (const key of new Set([
    sender.deviceKey,
    before?.deviceKey,
    findSavedKey(new Api(sender), tenant.id, device)?.key,
  ])) {
    const me = key && (await new Api({ url, key }).whoAmI());
    if (me && me.tenant.id === tenant.id && me.key.scope === "device" && me.key.device === device) return key;
    if (key && key === sender.deviceKey) throw new Error(`HOOKYARD_DEVICE_KEY is not a device key of "${device}".`);
  }
  return undefined;
}

async function removeDevice(connection: Connection | undefined): Promise<void> {
  if (!connection) return;
  stopRestarting({ folder: connectionFolder(connection), port: connection.port });
  if ((await portHolder(connection)) === "device") {
    await endDevice(connection, () => callDevice(connection, ROUTES.stop, { method: "POST" }));
  }
  forgetConnection(connection);
}

/** Returns once the process that held the port has stopped answering. */
async function endDevice(connection: Connection, end: () => Promise<unknown>): Promise<void> {
  const pid = (await statusOf(connection))?.pid;
  await end();
  await awaitStatus(connection, (status) => status.pid !== pid);
}

/** Returns the last status, whether or not it is the wanted one, and nothing once the device is gone. */
async function awaitStatus(
  connection: Connection,
  isWanted: (status: DeviceStatus) => boolean,
  timeoutMs = WAIT_MS,
): Promise<DeviceStatus | undefined> {
  for (const untilMs = Date.now() + timeoutMs; ; await sleep(POLL_MS)) {
    const status = await statusOf(connection);
    if (!status || isWanted(status) || Date.now() > untilMs) return status;
  }
}
