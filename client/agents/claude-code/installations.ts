import { existsSync, readdirSync, rmSync } from "node:fs";
import type { ForwardingPlan } from "../../../shared/protocol/claude-code.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import { homePath } from "../../base/profile.ts";

const FOLDER = "claude-code";

/** One settings file that holds forwarders, and all that it takes to write them again with the gateway down. */
export interface Installation {
  file: string;
  url: string;
  tenantId: string;
  /** An ingest key. */
  key: string;
  plan: ForwardingPlan;
  /** Node and the script that command forwarders run. */
  program: string[];
  cloud: boolean;
  /** Whether another tenant of the same gateway had forwarders on this machine first. */
  sharesGateway?: boolean;
  failClosed: boolean;
  paused: boolean;
  /** The file as it would be without forwarders, if anything, and the digest of the text that we made of that. */
  restore?: { text?: string | undefined; mode?: number | undefined; writtenDigest: string } | undefined;
}

export function installations(): Installation[] {
  const names = existsSync(homePath(FOLDER)) ? readdirSync(homePath(FOLDER)) : [];
  return names.filter((name) => name.endsWith(".json")).flatMap((name) => read(homePath(FOLDER, name)) ?? []);
}

/** Those that follow the hooks and can be paused. A repository's file is changed only when its user asks. */
export function localInstallations(): Installation[] {
  return installations().filter(({ cloud }) => !cloud);
}

export function installationIn(file: string): Installation | undefined {
  return read(recordPath(file));
}

export function saveInstallation(installation: Installation): void {
  writePrivateFile(recordPath(installation.file), JSON.stringify(installation));
}

export function forgetInstallation(file: string): void {
  rmSync(recordPath(file), { force: true });
}

/** Tells a repository's forwarders, which `pause` must not rewrite, to stand aside. Their shell looks for it. */
export const PAUSE_MARK = `${FOLDER}/paused`;

export function markPaused(paused: boolean): void {
  if (paused) writePrivateFile(homePath(PAUSE_MARK), "");
  else rmSync(homePath(PAUSE_MARK), { force: true });
}

/** With a client's process id after it, the file that names that client's one waiter for this tenant. */
export function waiterFilePrefix({ tenantId }: Installation): string {
  return homePath(FOLDER, `waiter-${tenantId}-`);
}

/** Names the one process that watches the hooks for this machine's headless sessions. */
export function watcherFile(): string {
  return homePath(FOLDER, "watcher");
}

function recordPath(file: string): string {
  return homePath(FOLDER, `${digestOf(file).slice(0, 16)}.json`);
}

/** A damaged record counts as none, so that `install` and `uninstall` can still mend the settings. */
function read(path: string): Installation | undefined {
  try {
    const record = JSON.parse(readFileIfPresent(path) ?? "");
    return record.plan.events && record;
  } catch {
    return undefined;
  }
}
