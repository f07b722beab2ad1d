import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve, sep } from "node:path";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { readJsoncFile } from "../../../shared/util/json/jsonc.ts";
import { isObject } from "../../../shared/util/json/raw.ts";
import { hasCode, readFileIfPresent } from "../../base/files.ts";
import type { Environment } from "../../base/find-program.ts";

export const BOM = "\uFEFF";

export type Settings = Record<string, unknown>;

/** A handler as a settings file has it, unchecked. */
export interface HandlerEntry {
  event: string;
  matcher: unknown;
  path: ["hooks", string, number, "hooks", number];
  handler: Record<string, unknown>;
}

const MANAGED_DIRECTORIES: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};

const MANAGED_DIRECTORY = MANAGED_DIRECTORIES[process.platform] ?? "/etc/claude-code";

/** The main file, then the fragments in the order that the client merges them. */
export function managedFiles(): string[] {
  const folder = join(MANAGED_DIRECTORY, "managed-settings.d");
  const fragments = (existsSync(folder) ? readdirSync(folder) : []).filter((name) => /^[^.].*\.json$/.test(name));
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

/** Without its byte order mark. There is none to read if the file is missing, or its folder is a file. */
export function readSettingsText(file: string): string | undefined {
  try {
    return readFileIfPresent(file)?.replace(/^\uFEFF/, "");
  } catch (error) {
    if (hasCode(error, "ENOTDIR")) return undefined;
    throw error;
  }
}

/** Throws an error that names the file and the line. */
export function parseSettings(text: string, file: string): Settings {
  const settings = readJsoncFile(file, text, { ifBlank: {} }).value;
  if (!isObject(settings)) throw new Error(`${file} must hold a JSON object. Mend it first.`);
  return settings;
}

/** Like the client, takes a file that is missing or broken as empty. */
export function loadSettings(file: string): Settings {
  try {
    return parseSettings(readSettingsText(file) ?? "", file);
  } catch {
    return {};
  }
}

export function handlersIn({ hooks }: Settings): HandlerEntry[] {
  const listed = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  return Object.entries(isObject(hooks) ? hooks : {}).flatMap(([event, groups]) =>
    listed(groups).flatMap((group, groupIndex) =>
      listed(Object(group).hooks).map(
        (handler, index): HandlerEntry => ({
          event,
          matcher: Object(group).matcher,
          path: ["hooks", event, groupIndex, "hooks", index],
          handler: Object(handler),
        }),
      ),
    ),
  );
}

/** Stays the same while the handler does, wherever in its file it moves. */
export function digestOfEntry(file: string, { event, matcher = null, handler }: HandlerEntry): string {
  return digestOf([file, event, matcher, handler]);
}
