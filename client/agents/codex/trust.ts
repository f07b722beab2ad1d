import { realpathSync } from "node:fs";
import { sep } from "node:path";
import { isInstalled } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import { isJob } from "../../base/device-control/job.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import { findProgram } from "../../base/find-program.ts";
import type { Problem } from "../findings.ts";
import { forwardersIn, type HandlerEntry, loadSettings } from "../hooks-file.ts";
import type { Approval } from "../wiring.ts";
import type { ListedHook, Listing } from "./app-server.ts";
import { configFile, hooksFile, REQUIREMENTS_FILE } from "./files.ts";

export const HOW_TO_TRUST = 'Run "hookyard install codex --yes", or approve them under /hooks in Codex.';

/** One hook's table in config.toml, as Codex writes it. Its group is the hook's key, as a TOML string. */
const STATE_TABLE = /^(?:\r?\n)?\[hooks\.state\.(".*")\]\r?\n(?:\w+ = .*(?:\r?\n|$))*/gm;

/** `codex exec` skips a hook that its user has not trusted, and says nothing. */
export const trust: Approval = {
  file: configFile,

  isGiven(folder) {
    const text = readFileIfPresent(configFile(folder)) ?? "";
    return keysOf(folder).every((spellings) => spellings.some((key) => text.includes(key)));
  },

  async give(folder, consent) {
    if (isJob() && !findProgram("codex", { cwd: process.cwd(), env: process.env })) return trustAhead(folder);
    const { askCodex } = await import("./app-server.ts");
    let isNeeded = false;
    let unloaded: Problem | undefined;
    await askCodex(folder, async (codex) => {
      const listing = await codex.listHooks(folder);
      unloaded = whyUnloaded(listing, folder);
      const untrusted = listing.hooks.filter(isOwnForwarder).filter(isUntrusted);
      if (untrusted.length === 0) return;
      const question = `Codex runs only the hooks that you trust. Trust Hookyard's forwarders, in ${configFile(folder)}?`;
      isNeeded = true;
      if (!(await consent(question))) throw new Error("They need your consent.");
      await codex.trust(untrusted);
    }).catch((cause) => {
      // Someone who has only the editor's extension has approved them there.
      if (!isNeeded && trust.isGiven(folder)) return;
      throw new Error(`Codex skips the forwarders until they are trusted. ${messageOf(cause)} ${HOW_TO_TRUST}`);
    });
    if (unloaded) throw new Error(`${unloaded.what} ${unloaded.fix}`);
  },

  withdraw(text, folder) {
    const keys = keysOf(folder).flat();
    return text.replace(STATE_TABLE, (table, key) => (keys.includes(key) ? "" : table));
  },
};

/**
 * A job may fetch Codex as it runs, so there is none to ask yet. This writes what Codex would: the digest of each hook,
 * with its defaults filled in. Codex does not document that, so a test holds it against the real client.
 */
function trustAhead(folder: string): void {
  const file = configFile(folder);
  const tables = forwardersIn(loadSettings(hooksFile(folder))).map((entry) => {
    const { event, matcher, handler } = entry;
    const digest = digestOf({ event_name: snakeCase(event), matcher, hooks: [{ async: false, ...handler }] });
    return `\n[hooks.state.${keyOf(realpathSync(folder), entry)}]\ntrusted_hash = "sha256:${digest}"\n`;
  });
  writePrivateFile(file, `${trust.withdraw(readFileIfPresent(file) ?? "", folder)}\n${tables.join("")}`);
}

/** Trust is kept by the path of a hook's file, so the user's own hooks would lose it in a copy of their folder. */
export function moveTrust(from: string, to: string): void {
  const text = readFileIfPresent(configFile(to));
  if (text === undefined) return;
  const keyStart = (folder: string): string => JSON.stringify(realpathSync(folder) + sep).slice(0, -1);
  const moved = text.replace(STATE_TABLE, (table) => table.replace(keyStart(from), () => keyStart(to)));
  writePrivateFile(configFile(to), moved);
}

/** Nothing if Codex has loaded a forwarder. */
export function whyUnloaded({ hooks, warnings, errors }: Listing, folder: string): Problem | undefined {
  if (hooks.some(({ command }) => isInstalled({ command }))) return undefined;
  const complaints = [...errors.map(({ message }) => message), ...warnings].map((text) => ` It says: ${text}.`);
  return {
    what: `Codex loads none of the forwarders here.${complaints.join("")}`,
    fix:
      `Look for a comment, an http handler or an unknown key in ${hooksFile(folder)}, features.hooks = false in a ` +
      `config.toml, or allow_managed_hooks_only in ${REQUIREMENTS_FILE}. Then run: hookyard install codex`,
  };
}

export function isOwnForwarder({ command, isManaged }: ListedHook): boolean {
  return !isManaged && isInstalled({ command });
}

export function isUntrusted({ trustStatus }: ListedHook): boolean {
  return trustStatus === "untrusted" || trustStatus === "modified";
}

/** For each forwarder, its key with the folder's links followed, and without. */
function keysOf(folder: string): string[][] {
  return forwardersIn(loadSettings(hooksFile(folder))).map((entry) =>
    [folder, realpathSync(folder)].map((each) => keyOf(each, entry)),
  );
}

/** As a TOML string. */
function keyOf(folder: string, { path: [, event, group, , index] }: HandlerEntry): string {
  return JSON.stringify(`${hooksFile(folder)}:${snakeCase(event)}:${group}:${index}`);
}

function snakeCase(event: string): string {
  return event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
}
