import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";
import { dirname, resolve } from "node:path";

const PRIVATE_MODE = 0o600;
/** As many as Linux follows. */
const MAX_LINKS = 40;
/** How a draft fails to take a file's place: its folder is read-only, its owner is another, or it is a mount point. */
const IRREPLACEABLE = ["EACCES", "EPERM", "EROFS", "EBUSY"];

/** The names in a folder, or none if it is missing. */
export function namesIn(folder: string): string[] {
  return fs.existsSync(folder) ? fs.readdirSync(folder) : [];
}

/** Writes a file that only its user can read. */
export function writePrivateFile(path: string, text: string): void {
  writeUserFile(path, text, PRIVATE_MODE);
}

/**
 * The one way to write a file that a user may have arranged as they like. It keeps the file's owner, its hard links and
 * the symbolic links that lead to it, or throws an error that names it and changes nothing.
 */
export function writeUserFile(path: string, text: string, mode: number): void {
  refusing(path, () => {
    const { target, stats } = writableTarget(path);
    fs.mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    if (stats && stats.nlink > 1) return overwrite(target, text, mode);
    try {
      replace(target, text, mode, stats);
    } catch (error) {
      if (!stats || !IRREPLACEABLE.some((code) => hasCode(error, code))) throw error;
      overwrite(target, text, mode);
    }
  });
}

/** Throws as `writeUserFile` would, for the causes that can be seen in advance. */
export function checkWritable(path: string): void {
  refusing(path, () => writableTarget(path));
}

/** Undoes the writing of a new file: a link that led to nothing does so again. */
export function removeUserFile(path: string): void {
  refusing(path, () => fs.rmSync(targetOf(path), { force: true }));
}

function refusing(path: string, change: () => unknown): void {
  try {
    change();
  } catch (cause) {
    const error = new Error(`Cannot change ${path}, so it stays as it was (${(cause as Error).message}).`, { cause });
    throw Object.assign(error, { code: (cause as NodeJS.ErrnoException).code });
  }
}

function writableTarget(path: string): { target: string; stats: fs.Stats | undefined } {
  const target = targetOf(path);
  const stats = fs.statSync(target, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) throw new Error("it is not a regular file");
  if (stats) fs.accessSync(target, fs.constants.W_OK);
  return { target, stats };
}

/** Where a path's links end, whether or not a file is there yet. */
function targetOf(path: string): string {
  let target = path;
  for (let links = 0; fs.lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink(); links++) {
    if (links === MAX_LINKS) throw new Error("its links form a loop");
    target = resolve(fs.realpathSync(dirname(target)), fs.readlinkSync(target));
  }
  return target;
}

/** A crash leaves the old text or the new, and a program that watches the file never reads a part. */
function replace(target: string, text: string, mode: number, before: fs.Stats | undefined): void {
  const draft = `${target}.${process.pid}.tmp`;
  try {
    fs.writeFileSync(draft, text, { mode: PRIVATE_MODE, flush: true });
    if (before) fs.chownSync(draft, before.uid, before.gid);
    fs.chmodSync(draft, mode);
    fs.renameSync(draft, target);
  } finally {
    if (fs.existsSync(draft)) fs.rmSync(draft);
  }
}

/** For a file that only its own inode can stay. The room is claimed first, so that a full disk loses nothing. */
function overwrite(target: string, text: string, mode: number): void {
  const bytes = Buffer.from(text);
  const descriptor = fs.openSync(target, "r+");
  try {
    const before = fs.fstatSync(descriptor);
    const oldMode = before.mode & 0o777;
    try {
      fs.appendFileSync(target, " ".repeat(Math.max(0, bytes.length - before.size)));
      // The text may hold a key, and so may the old text: neither is ever readable under the other's mode.
      if (oldMode !== mode) fs.fchmodSync(descriptor, oldMode & mode);
    } catch (error) {
      fs.ftruncateSync(descriptor, before.size);
      throw error;
    }
    fs.writeFileSync(descriptor, bytes);
    fs.ftruncateSync(descriptor, bytes.length);
    if (oldMode !== mode) fs.fchmodSync(descriptor, mode);
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

export function readFileIfPresent(path: string): string | undefined {
  try {
    return fs.readFileSync(path, "utf8");
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  }
}

/** Refuses bytes that are not UTF-8, which would be lost in writing the file back. */
export function readForEditing(path: string): string | undefined {
  if (!fs.existsSync(path)) return undefined;
  const bytes = fs.readFileSync(path);
  if (!isUtf8(bytes)) throw new Error(`${path} is not UTF-8 text. Save it as UTF-8 first.`);
  return bytes.toString();
}

/** Whether a system call failed with this code. */
export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}
