import { mkdtempSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { Api } from "../api.ts";
import type { Connection } from "../connections.ts";
import { readFileIfPresent, writePrivateFile } from "../files.ts";
import { isAlive } from "../is-alive.ts";
import { homePath } from "../profile.ts";

// A job of `hookyard run` has a folder that is laid out like a home, so the rules that guard a home's Hookyard files and
// agent settings guard it too. Jobs that share a machine then share nothing else.

/** Short, because the path of the device's socket is limited. */
const FOLDER_PREFIX = ".hy-job-";
const PIDS_FILE = "job-pids";
const REMOVAL_TIMEOUT_MS = 15_000;

/** Returns the job's folder, and moves this process's Hookyard home into it. */
export function beginJob(): string {
  // Not among the temporary files, which an agent's sandbox lets it write.
  const folder = mkdtempSync(join(homedir(), FOLDER_PREFIX));
  process.env.HOOKYARD_HOME = join(folder, ".hookyard");
  noteJobProcesses(process.pid);
  return folder;
}

/** The job lasts while any of them does, so a command that outlives a killed `run` stays guarded. */
export function noteJobProcesses(...pids: number[]): void {
  writePrivateFile(homePath(PIDS_FILE), pids.join(" "));
}

export function isJob(): boolean {
  return basename(dirname(homePath())).startsWith(FOLDER_PREFIX);
}

/** Whether this is the device of a job that has ended, with no event left that the gateway would take. */
export async function isAbandoned({ url, ingestKey }: Connection, isSpoolEmpty: boolean): Promise<boolean> {
  const pids = isJob() && readFileIfPresent(homePath(PIDS_FILE));
  if (!pids || pids.split(" ").map(Number).some(isAlive)) return false;
  return isSpoolEmpty || !(await new Api({ url, key: ingestKey }).whoAmI());
}

/** Deletes the job's folder and its device. If the gateway does not hear of that, it removes the device later. */
export async function endJob(device?: Pick<Connection, "url" | "name" | "deviceKey">): Promise<void> {
  if (isJob()) rmSync(dirname(homePath()), { recursive: true, force: true, maxRetries: 3 });
  if (!device?.name || !device.deviceKey) return;
  await new Api({ url: device.url, key: device.deviceKey })
    .delete("/v1/devices/:name", { param: { name: device.name }, timeoutMs: REMOVAL_TIMEOUT_MS })
    .catch(() => {});
}
