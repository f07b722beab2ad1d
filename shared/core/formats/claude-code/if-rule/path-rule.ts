import type { SessionFacts } from "../../../../protocol/session.ts";
import { globSource, isWindowsPath, MAX_PATH_CHARS, normalizePath, pathWithin } from "../../../match/glob.ts";
import { linkedPath } from "../../../match/links.ts";
import { compileRegex, PatternError } from "../../../match/regex.ts";
import type { InputTest } from "./input-test.ts";
import { compileWildcard } from "./wildcard.ts";

const BASES = { projectRoot: "project root", home: "home directory" };

/**
 * The `src/**` of `Write(src/**)`. It reads like a line of .gitignore, without regard to case, below the project
 * root, or below the home directory after `~/`, or below the file system's root after `//`.
 */
export function compilePathRule(content: string, field: string): InputTest {
  if (/\{[^{},]*,[^{}]*\}/.test(content)) {
    throw new PatternError("A path rule has no {a,b} choice, so this one never matches. Use one hook for each.");
  }

  const start = /^(?:\/\/|~\/|\.?\/)?/.exec(content)?.[0] ?? "";
  const glob = content.slice(start.length).replace(/\/+/g, "/").replace(/\/$/, "").toLowerCase();
  const base = start === "~/" ? "home" : "projectRoot";
  const isRelative = start === "" || start === "./";
  const anchored = glob.includes("/") || !isRelative;

  // A pattern that names a directory covers everything in it.
  const source = `${globSource(glob || "**")}(?:/|$)`;
  const belowBase = compileRegex(anchored ? `^${source}` : `(?:^|/)${source}`);
  const atAnyDepth = (path: string): boolean => compileRegex(`(?:^|/)${source}`)(path);
  // Most rules miss most paths, which a search for their plain text shows more cheaply.
  const plainPieces = glob.split(/\[.*\]|[*?/\\]/s).filter((piece) => piece !== "");
  // The client also tries a rule that starts with a star on the whole path, letting each star cross directories.
  const wholePath = content.startsWith("*") ? compileWildcard(content) : undefined;

  const test: InputTest["test"] = (input, facts, cwd) => {
    const given = input[field];
    if (typeof given !== "string") return { unsure: `The event has no ${field} to test.` };

    const absolute = given.startsWith("/") || isWindowsPath(given) ? given : `${cwd ?? ""}/${given}`;
    if (Math.max(absolute.length, cwd?.length ?? 0) > MAX_PATH_CHARS) {
      return { unsure: `A path in the event is longer than ${MAX_PATH_CHARS} characters.` };
    }

    const path = normalizePath(absolute);
    const asWritten = testPath(path, facts, cwd);
    const linked = asWritten === true ? undefined : linkedPath(path, facts);
    return (linked !== undefined && testPath(linked, facts, cwd)) || asWritten;
  };

  const testPath = (path: string, facts: SessionFacts, cwd: string | undefined): ReturnType<InputTest["test"]> => {
    if (wholePath?.(path)) return true;
    const lowerPath = path.toLowerCase();
    if (!plainPieces.every((piece) => lowerPath.includes(piece))) return false;

    const isBelow = (directory: string | undefined): boolean => {
      const relative = directory === undefined ? undefined : pathWithin(normalizePath(directory), path);
      return relative !== undefined && belowBase(relative.toLowerCase());
    };
    if (start === "//") return isBelow("/");

    // The client reads a relative rule from the working directory alone, so there a `cd` slips past a guard.
    if (isBelow(facts[base]) || (isRelative && isBelow(cwd))) return true;
    if (facts[base] !== undefined || !atAnyDepth(lowerPath)) return false;
    return { unsure: `The session's ${BASES[base]} is not known.` };
  };
  return { test, wantsFacts: start !== "//" };
}
