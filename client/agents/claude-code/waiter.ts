import { readdirSync, rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readFileIfPresent } from "../../base/files.ts";
import { callDevice, portHolder, ROUTES } from "../../base/front-door.ts";
import { isAlive } from "../../base/is-alive.ts";
import { connectionOf, type Installation, installationIn, waiterFilePrefix } from "./installations.ts";

const CHECK_EVERY_MS = 1000;
const RETRY_MS = 1000;

export interface Terminal {
  sessionId: string;
  clientPid: number;
}

/**
 * Waits until a hook wakes the session, and returns the text for the model. Returns nothing once a newer waiter has
 * taken over, or the client has ended or shows another session.
 */
export async function waitForWake(
  { sessionId, clientPid }: Terminal,
  installation: Installation,
): Promise<string | undefined> {
  const filePrefix = waiterFilePrefix(installation);
  removeFilesOfEndedClients(filePrefix);
  const parentPid = process.ppid;
  const isWanted = (): boolean =>
    process.ppid === parentPid && isAlive(clientPid) && readFileIfPresent(filePrefix + clientPid)?.trim() === sessionId;

  const unwanted = new AbortController();
  const { signal } = unwanted;
  setInterval(() => isWanted() || unwanted.abort(), CHECK_EVERY_MS).unref();

  const path = `${ROUTES.wake}?session=${encodeURIComponent(sessionId)}`;
  while (isWanted() && installationIn(installation.file)?.paused === false) {
    const connection = connectionOf(installation);
    const isUp = connection && (await portHolder(connection)) === "device";
    const answer = isUp ? await callDevice(connection, path, { signal }).catch(() => undefined) : undefined;
    if (answer?.status === 204) return undefined;
    if (answer?.status === 200) return isWanted() ? answer.body : undefined;
    await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
  }
  return undefined;
}

function removeFilesOfEndedClients(prefix: string): void {
  for (const name of readdirSync(dirname(prefix))) {
    const pid = name.startsWith(basename(prefix)) && Number(name.slice(basename(prefix).length));
    if (pid && !isAlive(pid)) rmSync(prefix + pid, { force: true });
  }
}
