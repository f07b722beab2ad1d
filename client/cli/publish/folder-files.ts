import { readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import {
  MAX_FOLDER_BYTES,
  MAX_FOLDER_FILES,
  type PublishedFile,
  staysInFolder,
} from "../../../shared/protocol/publication.ts";
import { cutIntoPieces, type Pieces } from "../../device/published/tree.ts";

/** At any depth. A Python environment works only on the machine that made it. */
const NEVER_PUBLISHED = /^(?:\.git|\.?venv|\.hookyard|\.DS_Store|__pycache__)$/;
const OWNER_MAY_EXECUTE = 0o100;

export interface FoundFile {
  /** From the folder, with forward slashes. */
  path: string;
  stats: Stats;
}

/** Every file of a folder, in order. A link counts as a copy of what it leads to. Throws past a limit, before reading any. */
export function listFiles(root: string): FoundFile[] {
  const files: FoundFile[] = [];
  const spellings = new Map<string, string>();
  let bytes = 0;

  function visit(folder: string, above: string[]): void {
    for (const name of readdirSync(join(root, folder)).sort()) {
      if (NEVER_PUBLISHED.test(name)) continue;
      const path = folder === "" ? name : `${folder}/${name}`;
      const real = realPathInside(root, path);
      const stats = statSync(real);
      const spelling = path.normalize().toLowerCase();
      if (spellings.has(spelling))
        throw new Error(`${spellings.get(spelling)} and ${path} are one name on macOS. Rename one.`);
      spellings.set(spelling, path);

      if (!staysInFolder(path)) throw new Error(`${path} has a backslash in its name. Rename it.`);
      if (above.includes(real)) throw new Error(`${path} is a link to a folder that holds it. Remove it.`);
      if (stats.isDirectory()) visit(path, [...above, real]);
      else if (stats.isFile()) files.push({ path, stats });
      else throw new Error(`${path} is neither a file nor a folder. Remove it.`);

      bytes += stats.isFile() ? stats.size : 0;
      if (bytes > MAX_FOLDER_BYTES)
        throw new Error(`With ${path}, the folder is over the limit of ${MAX_FOLDER_BYTES / 1e6} MB.`);
      if (spellings.size > MAX_FOLDER_FILES) {
        throw new Error(
          `With ${path}, the folder is over the limit of ${MAX_FOLDER_FILES} entries. Bundle its scripts.`,
        );
      }
    }
  }

  visit("", [root]);
  return files;
}

/** Reads each file once, so that what is tested is what is signed. */
export function readFiles(root: string, found: FoundFile[]): { files: PublishedFile[]; pieces: Pieces } {
  const pieces: Pieces = new Map();
  const files = found.map(({ path, stats }) => {
    const bytes = readFileSync(join(root, path));
    // Windows has no such mode, and the machines that get the file may need it.
    const executable =
      process.platform === "win32" ? bytes.toString("latin1", 0, 2) === "#!" : (stats.mode & OWNER_MAY_EXECUTE) !== 0;
    return { path, executable, pieces: cutIntoPieces(bytes, pieces) };
  });
  return { files, pieces };
}

/** Where a path of the folder really is. Throws if that is outside of it, or nowhere. */
export function realPathInside(root: string, path: string): string {
  let real: string;
  try {
    real = realpathSync(isAbsolute(path) ? path : join(root, path));
  } catch {
    throw new Error(`${path} is missing, or is a link that leads nowhere.`);
  }
  const way = relative(root, real);
  if (way.split(sep)[0] !== ".." && !isAbsolute(way)) return real;
  throw new Error(`${path} leaves the folder, for ${real}. Copy that into the folder.`);
}
