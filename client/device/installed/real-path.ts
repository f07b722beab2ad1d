import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { MAX_PATH_CHARS, normalizePath } from "../../../shared/core/match/glob.ts";

/** As many as Linux follows. */
const MAX_LINKS = 40;

/** Where an absolute path leads, also if nothing is there yet. A path that cannot be followed stays as it is. */
export function realPath(path: string): string {
  try {
    return path.length > MAX_PATH_CHARS ? path : normalizePath(follow(path, MAX_LINKS));
  } catch {
    return path;
  }
}

function follow(path: string, linksLeft: number): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isSymbolicLink()) return realpathSync.native(path);
  if (linksLeft === 0 || dirname(path) === path) return path;

  // Writing to a link makes its target, so a link that leads to nothing counts too.
  const folder = follow(dirname(path), linksLeft);
  return stats ? follow(resolve(folder, readlinkSync(path)), linksLeft - 1) : join(folder, basename(path));
}
