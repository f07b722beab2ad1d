import { statSync } from "node:fs";
import type { JSONPath } from "jsonc-parser";
import { urlIsAllowed } from "../../../shared/core/network/url-patterns.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { isObject } from "../../../shared/util/json/raw.ts";
import { checkWritable, readForEditing, removeUserFile, writeUserFile } from "../../base/files.ts";
import { insertAt, nodeAt, removeAt } from "../../base/json-edit.ts";
import {
  checkHooksShape,
  editing,
  forwardersIn,
  parseSettings,
  removeWithEmptyParents,
  type Settings,
} from "../hooks-file.ts";
import { type Additions, additionsOf, eventPath, LOCAL_VARIABLE_PREFIX } from "./forwarder-entries.ts";
import { forgetInstallation, type Installation, installationIn, saveInstallation } from "./installations.ts";

const PRIVATE_MODE = 0o600;
const SHARED_MODE = 0o644;

/** Makes the settings file hold this installation's forwarders and no others. Returns whether it changed. */
export function writeForwarders(installation: Installation): boolean {
  const { file, cloud } = installation;
  const before = installationIn(file);
  const current = readForEditing(file);
  const { text, mode } = withoutForwarders(file, current, installation.restore);
  const next = withForwarders(file, text, installation);

  // The record comes first, since the ConfigChange forwarder reads it to judge this very change.
  saveInstallation({ ...installation, restore: { text, mode, writtenDigest: digestOf(next) } });
  if (next === current) return false;

  try {
    // Local forwarders hold the device's token.
    writeUserFile(file, next, cloud ? (mode ?? SHARED_MODE) : PRIVATE_MODE);
    return true;
  } catch (error) {
    // Otherwise the old forwarders would pass for up to date, and nothing would try again.
    if (before) saveInstallation(before);
    else forgetInstallation(file);
    throw error;
  }
}

/** Returns whether there were any. */
export function removeForwarders(file: string): boolean {
  const current = readForEditing(file);
  const { text, mode = SHARED_MODE } = withoutForwarders(file, current);

  if (text !== current) {
    if (text === undefined) removeUserFile(file);
    else writeUserFile(file, text, mode);
  }
  forgetInstallation(file);
  return text !== current;
}

/** Throws if the file cannot take forwarders. */
export function checkSettings(file: string): void {
  checkWritable(file);
  checkShape(parseSettings(readForEditing(file) ?? "", file), file);
}

/** `earlier` is for when another process, told of the same change, has written the record and not yet the file. */
function withoutForwarders(
  file: string,
  current: string | undefined,
  earlier?: Installation["restore"],
): { text?: string; mode?: number } {
  if (current === undefined) return {};
  const restore = installationIn(file)?.restore;
  const exact = [restore, earlier].find((each) => each?.writtenDigest === digestOf(current));
  if (exact) return exact;

  const text = editing(current, (json) => strip(json, file));
  return { text, mode: restore?.mode ?? statSync(file).mode & 0o777 };
}

function withForwarders(file: string, original: string | undefined, installation: Installation): string {
  return editing(original ?? "", (json) => {
    const settings = parseSettings(json, file);
    checkShape(settings, file);

    const start = nodeAt(json, []) ? json : `${json}{}\n`;
    const entries = entriesOf(additionsOf(installation), settings, installation);
    return entries.reduce((text, [path, value]) => insertAt(text, path, value), start);
  });
}

function entriesOf(additions: Additions, settings: Settings, { url }: Installation): [JSONPath, unknown][] {
  const entries: [JSONPath, unknown][] = [];
  for (const [name, value] of Object.entries(additions.env)) entries.push([["env", name], value]);
  for (const [event, hooks] of additions.handlers) entries.push([["hooks", event, -1], { hooks }]);

  const { allowedHttpHookUrls: allowed } = settings;
  if (Array.isArray(allowed) && !urlIsAllowed(url + eventPath("PreToolUse"), allowed.map(String))) {
    entries.push([["allowedHttpHookUrls", -1], additions.urlPattern]);
  }
  return entries;
}

/** Takes our entries out of a file that has been edited since we wrote it. */
function strip(json: string, file: string): string {
  const settings = parseSettings(json, file);
  const handlers = forwardersIn(settings);
  if (handlers.length === 0) return json;

  const variables = Object.keys(Object(settings.env)).filter((name) => name.startsWith(LOCAL_VARIABLE_PREFIX));
  const paths = [...handlers.map(({ path }) => path), ...variables.map((name) => ["env", name])];
  // From the end, so that the indexes of the rest stay true.
  const text = paths.reduceRight(removeWithEmptyParents, json);

  // The list stays even if it is now empty, since that means something else than no list.
  const patterns = Array.isArray(settings.allowedHttpHookUrls) ? settings.allowedHttpHookUrls : [];
  const { url = "", restore } = installationIn(file) ?? {};
  const ours = patterns.findLastIndex((pattern) => String(pattern).endsWith(url + eventPath("*")));
  const wasAdded = !restore?.text?.includes(patterns[ours]);
  return ours >= 0 && wasAdded ? removeAt(text, ["allowedHttpHookUrls", ours]) : text;
}

function checkShape(settings: Settings, file: string): void {
  if (settings.env !== undefined && !isObject(settings.env))
    throw new Error(`In ${file}, "env" must be an object. Mend it first.`);
  checkHooksShape(settings, file);
}
