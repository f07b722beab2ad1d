import { chmodSync, existsSync, readdirSync, rmdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { FORWARDER_MARK } from "../../shared/core/formats/claude-code/forwarder.ts";
import { digestOf } from "../../shared/protocol/device-digest.ts";
import { checkWritable, readForEditing, removeUserFile, writeUserFile } from "../base/files.ts";
import { nodeAt, removeAt } from "../base/json-edit.ts";
import {
  checkHooksShape,
  editing,
  forwardersIn,
  type Handler,
  type HandlerEntry,
  insertAll,
  parseSettings,
  removeWithEmptyParents,
} from "./hooks-file.ts";
import { isAsWritten, type Original } from "./original.ts";

export const NEW_FILE_MODE = 0o644;

/** What Hookyard needs one file to say. Each function throws, naming the file, for text that it cannot work with. */
export interface FileEdit {
  path: string;
  isApplied(text: string): boolean;
  apply(text: string): string;
  /** For a file that has been edited since. Nothing means that the file goes. */
  revert(text: string): string | undefined;
}

/** Each file's original, by its path. */
export type Originals = Record<string, Original>;

export function isInPlace(edit: FileEdit): boolean {
  try {
    const text = readForEditing(edit.path);
    return text !== undefined && edit.isApplied(text);
  } catch {
    return false;
  }
}

/** Throws if an edit cannot be made, and changes nothing. */
export function checkEdits(edits: readonly FileEdit[]): void {
  for (const edit of edits.filter((each) => !isInPlace(each))) {
    checkWritable(edit.path);
    edit.apply(withoutEdit(edit, readForEditing(edit.path)) ?? "");
  }
}

/** Notes in `originals` how to undo it. The file keeps its mode, and gains `addedMode`. Returns whether it changed. */
export function applyEdit(edit: FileEdit, originals: Originals, addedMode = 0): boolean {
  const { path } = edit;
  const mode = modeOf(path);
  const nextMode = (mode ?? NEW_FILE_MODE) | addedMode;
  if (isInPlace(edit)) {
    if (nextMode !== mode) chmodSync(path, nextMode);
    return nextMode !== mode;
  }

  const before = originals[path];
  const text = withoutEdit(edit, readForEditing(path), before);
  const next = edit.apply(text ?? "");
  const madeFolder = before?.madeFolder ?? topmostMissing(dirname(path));
  writeUserFile(path, next, nextMode);
  originals[path] = { text, mode: before?.mode ?? mode, writtenDigest: digestOf(next), madeFolder };
  return true;
}

/** Restores the file byte for byte, or takes the edit out of what it has become. Returns whether it changed. */
export function revertEdit(edit: Pick<FileEdit, "path" | "revert">, originals: Partial<Originals>): boolean {
  const { path } = edit;
  const original = originals[path];
  const current = readForEditing(path);
  const text = withoutEdit(edit, current, original);
  if (text === current) return false;

  if (text !== undefined) writeUserFile(path, text, original?.mode ?? modeOf(path) ?? NEW_FILE_MODE);
  else removeUserFile(path);
  if (original?.madeFolder) removeEmptyFolders(dirname(path), original.madeFolder);
  return true;
}

/** A file that is Hookyard's alone, as the forwarders' mark in its content shows. */
export function ownFile(path: string, content: object): FileEdit {
  const text = `${JSON.stringify(content, null, 2)}\n`;
  return {
    path,
    isApplied: (current) => current === text,
    apply(current) {
      if (current.trim() === "") return text;
      throw new Error(`${path} was not written by Hookyard. Rename or remove it first.`);
    },
    revert: (current) => (current.includes(FORWARDER_MARK) ? undefined : current),
  };
}

export interface Group {
  event: string;
  matcher?: string | undefined;
  handler: Handler;
}

/** The `hooks` member that holds just these. */
export function hooksOf(groups: readonly Group[]): Record<string, unknown> {
  return Object.fromEntries(groups.map(({ event, matcher, handler }) => [event, [{ matcher, hooks: [handler] }]]));
}

/** Forwarders in a file that holds other people's hooks too. Each goes last, so that theirs keep their positions. */
export function sharedHooksFile(path: string, groups: readonly Group[]): FileEdit {
  const forwarders = (text: string): HandlerEntry[] => forwardersIn(parseSettings(text, path));
  const byEvent = (entries: readonly Pick<HandlerEntry, "event" | "handler">[]): unknown =>
    entries.toSorted((a, b) => a.event.localeCompare(b.event)).map(({ event, handler }) => [event, handler]);

  return {
    path,
    isApplied: (text) => isDeepStrictEqual(byEvent(forwarders(text)), byEvent(groups)),
    apply: (text) =>
      editing(text, (json) => {
        checkHooksShape(parseSettings(json, path), path);
        return insertAll(
          json,
          groups.map(({ event, matcher, handler }) => [["hooks", event, -1], { matcher, hooks: [handler] }]),
        );
      }),
    revert: (text) => editing(text, (json) => forwarders(json).reduceRight(removeKeepingPositions, json)),
  };
}

/** Codex trusts a hook by its position, so a group that others follow is emptied and stays. */
function removeKeepingPositions(json: string, { path }: HandlerEntry): string {
  const [, event, group] = path;
  return nodeAt(json, ["hooks", event, group + 1]) ? removeAt(json, path) : removeWithEmptyParents(json, path);
}

function withoutEdit(edit: Pick<FileEdit, "revert">, current?: string, original?: Original): string | undefined {
  if (current === undefined) return undefined;
  return isAsWritten(current, original) ? original?.text : edit.revert(current);
}

export function modeOf(path: string): number | undefined {
  return existsSync(path) ? statSync(path).mode & 0o777 : undefined;
}

function topmostMissing(folder: string): string | undefined {
  return existsSync(folder) ? undefined : (topmostMissing(dirname(folder)) ?? folder);
}

function removeEmptyFolders(folder: string, topmost: string): void {
  if (!folder.startsWith(topmost) || !existsSync(folder) || readdirSync(folder).length > 0) return;
  rmdirSync(folder);
  removeEmptyFolders(dirname(folder), topmost);
}
