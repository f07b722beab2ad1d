import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isLoopbackUrl } from "../../../shared/core/network/address.ts";
import type { Sender } from "../../base/device-control/set-up.ts";
import { findProgram } from "../../base/find-program.ts";
import { count } from "../../base/output.ts";
import type { Installed, InstallOptions, InstallTarget, LinkFor, Uninstalled } from "../agent.ts";
import { fetchPlan, outageLine } from "../plan.ts";
import { problemsOf } from "./checks.ts";
import { closedGates, forwardedEvents, holdsForwarders } from "./forwarder-entries.ts";
import {
  connectionRefOf,
  type Installation,
  ingestKeyOf,
  installationIn,
  installations,
  localInstallations,
  markPaused,
} from "./installations.ts";
import { targetOf } from "./refresh.ts";
import { isManaged, projectSettingsFile, settingsFilesOf, userSettingsFile } from "./settings.ts";
import { checkSettings, removeForwarders, writeForwarders } from "./settings-edit.ts";

export async function install(options: InstallOptions, linkFor: LinkFor): Promise<Installed> {
  const file = fileOf(options);
  const before = installationIn(file);
  const { cloud = false } = options;
  if (isManaged(file)) {
    throw new Error(`${file} is for every user, and these forwarders are for one. Use "hookyard install --managed".`);
  }
  checkSettings(file);
  if (!cloud && isSharedWithProject(file)) {
    throw new Error(`${file} is meant to be committed, and would hold a token. Use settings.local.json, or --cloud.`);
  }

  const { sender, device, program } = await linkFor({
    cloud,
    last: before && connectionRefOf(before),
    keys: installations().flatMap((each) => (each.cloud === cloud && ingestKeyOf(each)) || []),
  });
  const { url, key, tenant } = sender;
  const siblings = cloud
    ? []
    : activeInstallations().filter((each) => each.file !== file && each.tenantId === tenant.id);
  // These forwarders may replace those of another file, and should not open what those close.
  const failClosed = options.failClosed ?? before?.failClosed ?? siblings.some((each) => each.failClosed);

  const shared = {
    gatewayUrl: url,
    tenantId: tenant.id,
    ...(device ? targetOf(device.connection) : { url, key }),
    plan: await fetchPlan(sender, "claude-code"),
    program,
    paused: false,
  };
  const installation = { ...shared, file, cloud, failClosed };
  const changed = writeForwarders(installation);

  // One command forwarder serves all of a tenant's files on this machine, so they have to agree.
  for (const sibling of siblings) writeForwarders({ ...sibling, ...shared });
  if (!cloud) markPaused(false);

  const lines = [
    changed
      ? `Wrote forwarders for ${count(forwardedEvents(installation).length, "event")} to ${file}.`
      : `${file} is up to date.`,
    outageLine("Claude Code", closedGates(installation), cloud ? "the gateway is down" : "an event cannot be judged"),
    ...(cloud ? cloudAdvice(sender) : changed ? ["Restart the Claude Code sessions that are open."] : []),
  ];
  const problems = problemsOf(installation, settingsFilesOf(process.cwd(), { extra: file }));
  const warnings = problems.map(({ what, fix }) => `${what} ${fix}`);
  if (!cloud && gitWouldTake(file))
    warnings.push(`${file} holds this machine's token, and git does not ignore it. Do not commit it.`);
  return { lines, warnings };
}

export function uninstall(options: InstallTarget): Uninstalled {
  const isNamed = options.settings !== undefined || options.cloud;
  const files = new Set([fileOf(options), ...(isNamed ? [] : localInstallations().map(({ file }) => file))]);

  const cleaned = [...files].filter(removeForwarders);
  return { files: [...files], cleaned };
}

export function setPaused(paused: boolean): boolean {
  markPaused(paused);
  const active = activeInstallations();
  for (const installation of active) writeForwarders({ ...installation, paused });
  return active.length > 0;
}

function activeInstallations(): Installation[] {
  return localInstallations().filter(holdsForwarders);
}

function fileOf({ settings, cloud }: InstallTarget): string {
  if (settings !== undefined) return resolve(settings);
  return cloud ? projectSettingsFile(process.cwd()) : userSettingsFile();
}

function isSharedWithProject(file: string): boolean {
  const root = dirname(dirname(file));
  const isProject = root === process.cwd() || existsSync(join(root, ".git"));
  return isProject && file === projectSettingsFile(root) && file !== userSettingsFile();
}

/** A project's local settings may not be ignored yet, and a user's are often a link into a repository of dotfiles. */
function gitWouldTake(file: string): boolean {
  const path = realpathSync(file);
  const git = findProgram("git", { cwd: process.cwd(), env: process.env });
  // Outside a repository the status is 128.
  return git !== undefined && spawnSync(git, ["check-ignore", "--quiet", path], { cwd: dirname(path) }).status === 1;
}

function cloudAdvice({ url, key, device }: Sender): string[] {
  return [
    "Commit the file. In the cloud environment, allow the gateway's host and set this ingest key:",
    `  HOOKYARD_KEY=${key}`,
    ...(device === undefined ? [] : [`While "hookyard device" runs as ${device}, its hooks serve those sessions.`]),
    ...(isLoopbackUrl(url) ? [`Note that no other machine can reach ${url}.`] : []),
  ];
}
