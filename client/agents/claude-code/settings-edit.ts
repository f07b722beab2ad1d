import type { JSONPath } from "jsonc-parser";
import { urlIsAllowed } from "../../../shared/core/network/url-patterns.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { isObject } from "../../../shared/util/json/raw.ts";
import { checkWritable, readForEditing, writeUserFile } from "../../base/files.ts";
import { removeAt } from "../../base/json-edit.ts";
import { modeOf, NEW_FILE_MODE, revertEdit } from "../file-edit.ts";
import {
  checkHooksShape,
  editing,
  forwardersIn,
  insertAll,
  parseSettings,
  removeWithEmptyParents,
  type Settings,
} from "../hooks-file.ts";
import { isAsWritten, type Original } from "../original.ts";
import { type Additions, additionsOf, eventPath, LOCAL_VARIABLE_PREFIX } from "./forwarder-entries.ts";
import { forgetInstallation, type Installation, installationIn, saveInstallation } from "./installations.ts";

const PRIVATE_MODE = 0o600;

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
    writeUserFile(file, next, cloud ? (mode ?? NEW_FILE_MODE) : PRIVATE_MODE);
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
  const originals = { [file]: installationIn(file)?.restore };
  const changed = revertEdit({ path: file, revert: (text) => stripped(text, file) }, originals);
  forgetInstallation(file);
  return changed;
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
  earlier: Original | undefined,
): { text?: string; mode?: number } {
  if (current === undefined) return {};
  const restore = installationIn(file)?.restore;
  const exact = [restore, earlier].find((each) => isAsWritten(current, each));
  return exact ?? { text: stripped(current, file), mode: restore?.mode ?? modeOf(file) };
}

function withForwarders(file: string, original: string | undefined, installation: Installation): string {
  return editing(original ?? "", (json) => {
    const settings = parseSettings(json, file);
    checkShape(settings, file);
    return insertAll(json, entriesOf(additionsOf(installation), settings, installation));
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
function stripped(text: string, file: string): string {
  return editing(text, (json) => strip(json, file));
}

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
