import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

/** The top of the repository or worktree that holds this folder. */
export function gitRootOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : gitRootOf(dirname(folder));
}
