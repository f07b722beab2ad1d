import { escapeRegex } from "../../util/text.ts";
import { PatternError } from "./regex.ts";

/** Linux's limit. No real file has a longer path, so nothing longer is worth the time to match. */
export const MAX_PATH_CHARS = 4096;

const GLOB_TOKEN = /(?<=^|\/)\*\*(?:\/|$)|\*+|\[[!^]?[^\]/]+\]|\\?[\s\S]/gu;

/**
 * Writes a glob as the source of a regular expression, without anchors. `*` and `?` stay inside one directory,
 * `**` as a whole segment spans any number, and `[a-z]` is a class. With `braces`, `{a,b}` is a choice.
 */
export function globSource(glob: string, { braces = false } = {}): string {
  let depth = 0;

  const source = glob.replace(GLOB_TOKEN, (token, offset: number) => {
    if (token === "**/") return "(?:[^]*/)?";
    if (token === "**" && offset + 2 === glob.length && (offset === 0 || glob[offset - 1] === "/")) return "[^]*";
    if (token.startsWith("*")) return "[^/]*";
    if (token === "?") return "[^/]";
    if (token.startsWith("[") && token.length > 1) return token.replace(/^\[[!^]/, "[^/").replaceAll("\\", "\\\\");
    if (braces && (token === "{" || (depth > 0 && token === "}"))) {
      depth += token === "{" ? 1 : -1;
      return token === "{" ? "(?:" : ")";
    }
    if (depth > 0 && token === ",") return "|";
    return escapeRegex(token.replace(/^\\(?=.)/s, ""));
  });

  if (depth > 0) throw new PatternError("The glob has a { with no }. Close it, or write \\{ for the character itself.");
  return source;
}

/** One spelling for a path: forward slashes, `C:\a` as `/c/a`, and no `.`, `..` or empty segments. */
export function normalizePath(path: string): string {
  const posix = isWindowsPath(path) ? fromWindows(path) : path;
  const segments: string[] = [];
  for (const segment of posix.split("/")) {
    if (segment === "..") segments.pop();
    else if (segment !== "" && segment !== ".") segments.push(segment);
  }
  return `/${segments.join("/")}`;
}

export function isWindowsPath(path: string): boolean {
  return /^(?:[a-z]:[\\/]|\\\\)/i.test(path);
}

export function fromWindows(path: string): string {
  return path.replaceAll("\\", "/").replace(/^([a-z]):/i, (_, drive: string) => `/${drive.toLowerCase()}`);
}

/** The part of `path` below `directory`, empty for the directory itself. Both are normalized. */
export function pathWithin(directory: string, path: string): string | undefined {
  if (path === directory) return "";
  const prefix = directory === "/" ? directory : `${directory}/`;
  return path.startsWith(prefix) ? path.slice(prefix.length) : undefined;
}
