import { isWindowsPath, normalizePath } from "../glob.ts";
import { UNKNOWN } from "./command.ts";

const NEEDS_NORMALIZING = /\/\.{0,2}(?:\/|$)/;

/** The path that a word names from a directory. Either may start with something unknown, and then so does the result. */
export function resolvePath(cwd: string, word: string): string {
  if (isWindowsPath(word)) return normalizePath(word);

  const path = word.startsWith("/") || word.startsWith(UNKNOWN) ? word : `${cwd}/${word}`;
  if (!NEEDS_NORMALIZING.test(path)) return path;
  if (!path.startsWith(UNKNOWN)) return normalizePath(path);

  const slash = path.indexOf("/");
  return path.slice(0, slash) + normalizePath(path.slice(slash)).replace(/\/$/, "");
}

export function parentOf(path: string): string {
  const slash = path.lastIndexOf("/");
  return slash === -1 ? path : path.slice(0, slash) || "/";
}

export function expandTilde(word: string, home: string): string {
  if (!word.startsWith("~")) return word;
  return word.replace(/^~([\w.-]*)(?=\/|$)/, (_, user: string) => {
    if (user === "") return home;
    return user === "root" ? "/root" : resolvePath(parentOf(home), user);
  });
}
