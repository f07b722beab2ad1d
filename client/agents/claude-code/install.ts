import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join, resolve } from "node:path";
import { isLoopbackUrl } from "../../../shared/core/network/address.ts";
import { findProgram } from "../../base/find-program.ts";
import { count } from "../../base/output.ts";
import type { InstallOptions, InstallTarget, Sender, SenderFor } from "../agent.ts";
import { problemsOf } from "./checks.ts";
import { closedGates, forwardedEvents, holdsForwarders } from "./forwarder-entries.ts";
import { type Installation, installationIn, installations, localInstallations, markPaused } from "./installations.ts";
import { installProgram } from "./program.ts";
import { fetchPlan, refreshForwarders } from "./refresh.ts";
import { removeRecords } from "./session-records.ts";
import { projectSettingsFile, settingsFilesOf, userSettingsFile } from "./settings.ts";
import { checkSettings, removeForwarders, writeForwarders } from "./settings-edit.ts";

export async function install(
  options: InstallOptions,
  senderFor: SenderFor,
): Promise<{ lines: string[]; warnings: string[] }> {
  const file = fileOf(options);
  const before = installationIn(file);
  const { cloud = false } = options;
  checkSettings(file);
  if (!cloud && isSharedWithProject(file)) {
    throw new Error(`${file} is meant to be committed, and would hold a key. Use settings.local.json, or --cloud.`);
  }

  const sender = await senderFor({
    label: cloud ? "Claude Code in the cloud" : `Claude Code on ${hostname()}`,
    // Cloud sessions get a key of their own, which can be revoked without locking this machine out.
    earlier: installations().filter((each) => each.cloud === cloud),
    fallback: before,
  });
  const { url, key, tenant } = sender;
  const others = cloud ? [] : activeInstallations().filter((each) => each.file !== file);
  const siblings = others.filter((each) => each.tenantId === tenant.id);

  const sharesGateway = others.some((each) => each.url === url && each.tenantId !== tenant.id && !each.sharesGateway);
  // These forwarders may replace those of another file, and should not open what those close.
  const failClosed = options.failClosed ?? before?.failClosed ?? siblings.some((each) => each.failClosed);
  const plan = await fetchPlan(sender);
  const shared = {
    url,
    key,
    tenantId: tenant.id,
    plan,
    program: cloud ? [] : installProgram(),
    paused: false,
    sharesGateway,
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
    `Events go to the tenant "${tenant.name}" at ${url}. Its hooks see them, and can allow, block and rewrite tool calls.`,
    outageLine(installation),
    ...(cloud ? cloudAdvice(sender) : localAdvice(sender, changed)),
  ];
  const problems = problemsOf(installation, settingsFilesOf(process.cwd(), { extra: file }));
  const warnings = problems.map(({ what, fix }) => `${what} ${fix}`);
  if (!cloud && gitWouldTake(file)) warnings.push(`${file} holds a key, and git does not ignore it. Do not commit it.`);
  return { lines, warnings };
}

export function uninstall(options: InstallTarget): { files: string[]; cleaned: string[] } {
  const isNamed = options.settings !== undefined || options.cloud;
  const files = new Set([fileOf(options), ...(isNamed ? [] : localInstallations().map(({ file }) => file))]);

  const cleaned = [...files].filter(removeForwarders);
  if (localInstallations().length === 0) removeRecords();
  return { files: [...files], cleaned };
}

export async function setPaused(paused: boolean): Promise<boolean> {
  markPaused(paused);
  const active = activeInstallations();
  for (const installation of active) writeForwarders({ ...installation, paused });
  if (!paused) await refreshForwarders();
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

function outageLine(installation: Installation): string {
  const gates = closedGates(installation);
  if (gates.length === 0) return "No hook fails closed, so Claude Code carries on if the gateway is down.";
  return `If the gateway is down, ${gates.join(", ")} will be blocked, until you run "hookyard pause".`;
}

function localAdvice({ device }: Sender, changed: boolean): string[] {
  return [
    device === undefined
      ? "This key names no device, so command hooks cannot run on this machine."
      : `To run command hooks here, as the device ${device}: hookyard device`,
    ...(changed ? ["Restart the Claude Code sessions that are open."] : []),
  ];
}

function cloudAdvice({ url, key, device }: Sender): string[] {
  return [
    "Commit the file. In the cloud environment, allow the gateway's host and set this ingest key:",
    `  HOOKYARD_KEY=${key}`,
    ...(device === undefined ? [] : [`While "hookyard device" runs as ${device}, its hooks serve those sessions.`]),
    ...(isLoopbackUrl(url) ? [`Note that no other machine can reach ${url}.`] : []),
  ];
}
