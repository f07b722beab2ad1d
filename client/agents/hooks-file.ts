import type { JSONPath } from "jsonc-parser";
import { isInstalled } from "../../shared/core/formats/claude-code/forwarder.ts";
import { readJsoncFile } from "../../shared/util/json/jsonc.ts";
import { isObject } from "../../shared/util/json/raw.ts";
import { hasCode, readFileIfPresent } from "../base/files.ts";
import { insertAt, nodeAt, removeAt } from "../base/json-edit.ts";

// Claude Code, Codex and Gemini CLI lay their hooks out alike: {"hooks": {EVENT: [{"matcher", "hooks": [HANDLER]}]}}.

export const BOM = "\uFEFF";

export type Settings = Record<string, unknown>;
export type Handler = Record<string, unknown>;

/** A handler as a settings file has it, unchecked. */
export interface HandlerEntry {
  event: string;
  matcher: unknown;
  path: ["hooks", string, number, "hooks", number];
  handler: Handler;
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

export function forwardersIn(settings: Settings): HandlerEntry[] {
  return handlersIn(settings).filter(({ handler }) => isInstalled(handler));
}

export function removeWithEmptyParents(text: string, path: JSONPath): string {
  const parentPath = path.slice(0, -1);
  const isOnlyChild = parentPath.length > 0 && nodeAt(text, parentPath)?.children?.length === 1;
  if (!isOnlyChild) return removeAt(text, path);

  // A group without handlers goes too, even if it has a matcher.
  const isHandler = parentPath.length > 1 && parentPath.at(-1) === "hooks";
  return removeWithEmptyParents(text, isHandler ? parentPath.slice(0, -1) : parentPath);
}

/** Adds each value at its path. A text with nothing in it but comments gets its outer object first. */
export function insertAll(json: string, entries: readonly [JSONPath, unknown][]): string {
  const start = nodeAt(json, []) ? json : `${json}{}\n`;
  return entries.reduce((text, [path, value]) => insertAt(text, path, value), start);
}

/** Throws unless hooks can be added. */
export function checkHooksShape({ hooks = {} }: Settings, file: string): void {
  if (!isObject(hooks)) throw new Error(`In ${file}, "hooks" must be an object. Mend it first.`);

  const event = Object.keys(hooks).find((name) => /^[A-Z]/.test(name) && !Array.isArray(hooks[name]));
  if (event) throw new Error(`In ${file}, "hooks.${event}" must be a list. Mend it first.`);
}

/** Keeps a byte order mark out of the parser's way. */
export function editing(text: string, edit: (json: string) => string): string {
  return text.startsWith(BOM) ? BOM + edit(text.slice(1)) : edit(text);
}
