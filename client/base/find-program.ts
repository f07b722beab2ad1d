import { statSync } from "node:fs";
import { posix, win32 } from "node:path";

export type Environment = Record<string, string | undefined>;

/** What a search needs of the operating system, so that any platform's can be tested on any other. */
export interface System {
  platform: NodeJS.Platform;
  isFile(path: string): boolean;
}

export const THIS_SYSTEM: System = {
  platform: process.platform,
  isFile(path) {
    try {
      return statSync(path, { throwIfNoEntry: false })?.isFile() === true;
    } catch {
      // A word of a command may be too long or too odd to be a path.
      return false;
    }
  },
};

/** The only kinds that start without a shell. */
const WINDOWS_EXTENSIONS = [".com", ".exe"];

/**
 * The file that this word starts. Windows itself would look for a bare name in the working directory first, where any
 * repository can put a `git.exe`. This looks on the PATH alone.
 */
export function findProgram(
  program: string,
  { cwd, env }: { cwd: string; env: Environment },
  { platform, isFile }: System = THIS_SYSTEM,
): string | undefined {
  if (platform !== "win32") {
    const directories = program.includes("/") ? [""] : (env.PATH ?? "").split(":");
    return directories.map((directory) => posix.resolve(cwd, directory, program)).find(isFile);
  }

  const path = Object.entries(env).findLast(([name]) => name.toUpperCase() === "PATH")?.[1] ?? "";
  const directories = /[\\/]/.test(program) ? [cwd] : path.replaceAll('"', "").split(";").filter(win32.isAbsolute);
  const names = [...(win32.extname(program) ? [program] : []), ...WINDOWS_EXTENSIONS.map((end) => program + end)];
  return directories.flatMap((directory) => names.map((name) => win32.resolve(directory, name))).find(isFile);
}

/** For the programs that Hookyard runs for itself. Throws if there is none. */
export function ownProgram(name: string): string {
  const found = findProgram(name, { cwd: process.cwd(), env: process.env });
  if (!found) throw new Error(`${name} is not on the PATH.`);
  return found;
}
