import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { FORWARDER_MARK } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { isLoopbackUrl } from "../../../shared/core/network/address.ts";
import { closedGates, forwardedEvents, holdsForwarders } from "../../agents/claude-code/handlers.ts";
import {
  type Installation,
  installationIn,
  localInstallations,
  markPaused,
} from "../../agents/claude-code/installations.ts";
import { fetchPlan, refreshForwarders } from "../../agents/claude-code/refresh.ts";
import { removeRecords } from "../../agents/claude-code/session-records.ts";
import { projectSettingsFile, settingsFilesOf, userSettingsFile } from "../../agents/claude-code/settings.ts";
import { checkSettings, removeForwarders, writeForwarders } from "../../agents/claude-code/settings-edit.ts";
import { count, print, warn } from "../../base/output.ts";
import { currentProfile, type Profile, readSavedProfile } from "../../base/profile.ts";
import { problemsOf } from "./checks.ts";
import { type Sender, senderFor } from "./ingest-key.ts";

interface Target {
  settings?: string;
  cloud?: boolean;
}

interface InstallOptions extends Target {
  failClosed?: boolean;
  name?: string;
}

export async function install(options: InstallOptions): Promise<void> {
  const file = fileOf(options);
  const before = installationIn(file);
  const { cloud = false, name } = options;
  checkSettings(file);
  if (!cloud && isSharedWithProject(file)) {
    throw new Error(`${file} is meant to be committed, and would hold a key. Use settings.local.json, or --cloud.`);
  }

  const sender = await senderFor(profileFor(before), { cloud, name });
  const { url, key, tenant } = sender;
  const others = cloud ? [] : activeInstallations().filter((each) => each.file !== file);
  const siblings = others.filter((each) => each.tenantId === tenant.id);

  const sharesGateway = others.some((each) => each.url === url && each.tenantId !== tenant.id && !each.sharesGateway);
  // These forwarders may replace those of another file, and should not open what those close.
  const failClosed = options.failClosed ?? before?.failClosed ?? siblings.some((each) => each.failClosed);
  const plan = await fetchPlan(sender);
  const shared = { url, key, tenantId: tenant.id, plan, program: program(), paused: false, sharesGateway };
  const installation = { ...shared, file, cloud, failClosed };
  const changed = writeForwarders(installation);

  // One command forwarder serves all of a tenant's files on this machine, so they have to agree.
  for (const sibling of siblings) writeForwarders({ ...sibling, ...shared });
  if (!cloud) markPaused(false);

  print(
    changed
      ? `Wrote forwarders for ${count(forwardedEvents(installation).length, "event")} to ${file}.`
      : `${file} is up to date.`,
    `Events go to the tenant "${tenant.name}" at ${url}. Its hooks see them, and can allow, block and rewrite tool calls.`,
    outageLine(installation),
    ...(cloud ? cloudAdvice(sender) : localAdvice(sender, changed)),
  );
  const problems = problemsOf(installation, settingsFilesOf(process.cwd(), { extra: file }));
  warn(...problems.map(({ what, fix }) => `warning: ${what} ${fix}`));
  if (!cloud && gitWouldTake(file)) warn(`warning: ${file} holds a key, and git does not ignore it. Do not commit it.`);
}

export function uninstall(options: Target): void {
  const isNamed = options.settings !== undefined || options.cloud;
  const files = new Set([fileOf(options), ...(isNamed ? [] : localInstallations().map(({ file }) => file))]);

  const cleaned = [...files].filter(removeForwarders);
  if (localInstallations().length === 0) removeRecords();

  if (cleaned.length === 0) print(`There are no forwarders in ${[...files].join(" or ")}.`);
  else print(...cleaned.map((file) => `Removed the forwarders from ${file}.`));
}

export function pause(): void {
  setPaused(true);
  print(
    activeInstallations().length > 0
      ? "Paused: this machine's forwarders are off, in running sessions too."
      : "Paused, though no forwarders are installed for this machine.",
    'Those in a repository no longer block you in an outage. Undo with "hookyard resume".',
  );
}

export async function resume(): Promise<void> {
  setPaused(false);
  await refreshForwarders();
  print("Resumed: events are forwarded again.");
}

function setPaused(paused: boolean): void {
  markPaused(paused);
  for (const installation of activeInstallations()) writeForwarders({ ...installation, paused });
}

function activeInstallations(): Installation[] {
  return localInstallations().filter(holdsForwarders);
}

function fileOf({ settings, cloud }: Target): string {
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
  // Outside a repository the status is 128.
  return spawnSync("git", ["check-ignore", "--quiet", path], { cwd: dirname(path) }).status === 1;
}

/** Installing again needs no login, since the first time left a key. */
function profileFor(before: Installation | undefined): Profile {
  const isSetUp = process.env.HOOKYARD_KEY || process.env.HOOKYARD_URL || readSavedProfile();
  return before && !isSetUp ? before : currentProfile();
}

/** By full paths, since Claude Code may be started where a version manager has not put Node on the PATH. */
function program(): string[] {
  const cli = realpathSync(process.argv[1] as string);
  return [process.execPath, join(dirname(cli), `${FORWARDER_MARK}.js`)];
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
