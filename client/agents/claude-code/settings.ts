import { homedir } from "node:os";
import { join, resolve, sep } from "node:path";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { namesIn } from "../../base/files.ts";
import type { Environment } from "../../base/find-program.ts";
import type { HandlerEntry } from "../hooks-file.ts";

const MANAGED_DIRECTORIES: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};

export const MANAGED_DIRECTORY = MANAGED_DIRECTORIES[process.platform] ?? "/etc/claude-code";

/** The main file, then the fragments in the order that the client merges them. */
export function managedFiles(): string[] {
  const folder = join(MANAGED_DIRECTORY, "managed-settings.d");
  const fragments = namesIn(folder).filter((name) => /^[^.].*\.json$/.test(name));
  return [join(MANAGED_DIRECTORY, "managed-settings.json"), ...fragments.sort().map((name) => join(folder, name))];
}

export function isManaged(file: string): boolean {
  return file.startsWith(MANAGED_DIRECTORY + sep);
}

export function userSettingsFile(env: Environment = process.env): string {
  return resolve(env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "settings.json");
}

export function projectSettingsFile(root: string): string {
  return resolve(root, ".claude", "settings.json");
}

export function localSettingsFile(root: string): string {
  return resolve(root, ".claude", "settings.local.json");
}

/** The files that a client in this project loads, weakest first. The options are those of its command line. */
export function settingsFilesOf(root: string, options: { sources?: string[]; extra?: string } = {}): string[] {
  const { sources = ["user", "project", "local"], extra } = options;
  const files = [
    sources.includes("user") && userSettingsFile(),
    sources.includes("project") && projectSettingsFile(root),
    sources.includes("local") && localSettingsFile(root),
    extra,
    ...managedFiles(),
  ];
  return [...new Set(files.filter((file) => typeof file === "string"))];
}

/** Stays the same while the handler does, wherever in its file it moves. */
export function digestOfEntry(file: string, { event, matcher = null, handler }: HandlerEntry): string {
  return digestOf([file, event, matcher, handler]);
}
