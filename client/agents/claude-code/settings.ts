import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { readJsoncFile } from "../../../shared/util/json/jsonc.ts";
import { isObject } from "../../../shared/util/json/raw.ts";
import { hasCode, readFileIfPresent } from "../../base/files.ts";

export const BOM = "\uFEFF";

export type Settings = Record<string, unknown>;
type Environment = Record<string, string | undefined>;

/** A handler as a settings file has it, unchecked. */
export interface HandlerEntry {
  event: string;
  path: ["hooks", string, number, "hooks", number];
  handler: Record<string, unknown>;
}

const MANAGED_DIRECTORIES: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};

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
    join(MANAGED_DIRECTORIES[process.platform] ?? "/etc/claude-code", "managed-settings.json"),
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
          path: ["hooks", event, groupIndex, "hooks", index],
          handler: Object(handler),
        }),
      ),
    ),
  );
}
