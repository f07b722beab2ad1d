import { cached } from "../../../util/cached.ts";
import { escapeRegex } from "../../../util/text.ts";
import { fromWindows, globSource, isWindowsPath, MAX_PATH_CHARS } from "../../match/glob.ts";
import { compileRegex, PatternError } from "../../match/regex.ts";
import { type FileUse, SOME_NAME, UNKNOWN } from "../../match/shell/command.ts";
import { matchesPieces } from "../../match/wildcard.ts";
import type { Anchor, Anchors } from "./anchors.ts";
import { expandChoices } from "./choices.ts";
import { both, either, NO, some, type Truth, UNSURE, YES } from "./truth.ts";

/** One name in a rule's glob. `undefined` is `**`. */
type Segment = { text: string; start: string; isPlain: boolean; test(name: string): boolean } | undefined;

interface PathPattern {
  base: "root" | "home" | "project" | "anywhere";
  segments: Segment[];
  /** Text that the first of the names must hold. */
  cue: string;
}

/** A file's path in lower case, as on macOS `.ENV` opens `.env`. */
export interface Path {
  text: string;
  names: string[];
  /** It has a glob or an unknown part. */
  isVague: boolean;
}

const MAX_SEGMENTS = 32;
const VAGUE = /[*?[]|\0/;

/**
 * Tests a file against the globs of a condition. With `reaches`, a directory that is used with all that is in it also
 * matches if it holds such a file. Throws a `PatternError`.
 */
export function compilePaths(
  globs: readonly string[],
  reaches: boolean,
): (file: FileUse, anchors: Anchors, known: Map<FileUse, Path>) => Truth {
  const patterns = globs.flatMap(expandChoices).map(patternOf);
  // Most paths hold none of the cues, which one search shows. It is for plain text alone, and cannot backtrack.
  const anyCue = new RegExp(patterns.map(({ cue }) => escapeRegex(cue)).join("|"));

  return (file, anchors, known) => {
    if (file.path.length > MAX_PATH_CHARS) return NO;
    const path = cached(known, file, () => {
      const text = file.path.toLowerCase();
      return { text, names: text.split("/").filter(Boolean), isVague: VAGUE.test(text) };
    });
    const reach = reaches && file.recursive ? (file.access === "delete" ? "all" : "near") : "none";
    if (!path.isVague && reach !== "all" && !anyCue.test(path.text)) return NO;
    return some(patterns, (pattern) => matches(pattern, path, reach, anchors));
  };
}

function patternOf(written: string): PathPattern {
  const glob = (isWindowsPath(written) ? fromWindows(written) : written).toLowerCase().replace(/^\$\{?home\}?/, "~");
  const names = glob.split("/").filter(Boolean);
  if (glob.startsWith("!")) throw new PatternError('A glob cannot start with "!". Put it in "except".');
  if (names.includes("..")) throw new PatternError('A glob cannot hold "..". Start it at /, ~/ or ./ for the project.');
  if (names.length > MAX_SEGMENTS) throw new PatternError(`A glob can have at most ${MAX_SEGMENTS} names.`);

  const base = baseOf(glob, names);
  const below = names.filter((name, index) => name !== "." && (index > 0 || name !== "~"));
  if (base === "anywhere" && below[0] !== "**") below.unshift("**");
  if (glob.endsWith("/") && below.length > 0) below.push("**");

  const pieces = below.find((name) => name !== "**")?.split(/\[.*\]|[*?\\]/s) ?? [];
  return { base, segments: below.map(segmentOf), cue: pieces.sort((a, b) => b.length - a.length)[0] ?? "" };
}

function baseOf(glob: string, [first, second]: string[]): PathPattern["base"] {
  if (glob.startsWith("/")) return "root";
  if (first === "~") return "home";
  return first === "**" || (first !== "." && second === undefined) ? "anywhere" : "project";
}

function segmentOf(text: string): Segment {
  if (text === "**") return undefined;
  const start = /^[^*?[\\]*/.exec(text)?.[0] ?? "";
  const pieces = text.split("*");
  const test = /[?[\\]/.test(text)
    ? compileRegex(`^${globSource(text)}$`)
    : (name: string) => name.startsWith(start) && matchesPieces(pieces, name);
  return { text, start, isPlain: start === text, test };
}

/** Which directories count as holding a file: none, those below the glob's base, or the base and its parents too. */
type Reach = "none" | "near" | "all";

function matches({ base, segments, cue }: PathPattern, path: Path, reach: Reach, anchors: Anchors): Truth {
  const losesBase = reach === "all" && (base === "home" || base === "project");
  if (!path.isVague && !losesBase && !path.text.includes(cue)) return NO;
  if (base === "anywhere") return walk(segments, path.names, reach !== "none");

  const below = (names: string[]): Truth =>
    names.length === 0 && losesBase ? YES : walk(segments, names, reach !== "none");
  if (path.text.startsWith(UNKNOWN)) {
    // What is unknown may be the base. That alone is no sign, or every `cat "$file"` would match every rule.
    return cue !== "" || reach === "all" ? both(UNSURE, below(path.names.slice(1))) : NO;
  }
  if (base === "root") return below(path.names);

  const bases = base === "home" ? anchors.homes(path.text) : anchors.projects;
  const truth = some(bases, (anchor) => {
    const inside = within(anchor, path);
    if (inside === NO) return NO;
    if (path.names.length < anchor.names.length) return losesBase ? inside : NO;
    return both(inside, below(path.names.slice(anchor.names.length)));
  });
  const mayBeElsewhere = base === "project" && anchors.isAdrift && cue !== "" && truth === NO;
  return mayBeElsewhere ? both(UNSURE, walk([undefined, ...segments], path.names, false)) : truth;
}

/** Whether a path and an anchor agree as far as both go. */
function within({ names, truth }: Anchor, path: Path): Truth {
  let result = truth;
  for (let index = 0; index < Math.min(names.length, path.names.length) && result !== NO; index++) {
    const [expected, name] = [names[index] as string, path.names[index] as string];
    if (name !== expected) result = path.isVague && mayBe(name, expected) ? UNSURE : NO;
  }
  return result;
}

/** Follows every way through the glob at once, so that the time is its length times the path's. */
function walk(segments: readonly Segment[], names: readonly string[], reaches: boolean): Truth {
  let states: Truth[] = [YES];
  let holds: Truth = NO;

  for (let step = 0; ; step++) {
    for (let at = 0; at < states.length && at < segments.length; at++) {
      if (!segments[at]) states[at + 1] = either(states[at + 1] ?? NO, states[at] ?? NO);
    }
    const name = names[step];
    if (name === undefined || states.length === 0) return either(states[segments.length] ?? NO, holds);

    const next: Truth[] = [];
    holds = NO;
    for (let at = 0; at < states.length && at < segments.length; at++) {
      const [segment, state = NO] = [segments[at], states[at]];
      const truth =
        state === NO || !segment ? state : both(state, nameMatches(segment, name, at === 0 || !!segments[at - 1]));
      if (truth === NO) continue;
      const to = segment ? at + 1 : at;
      next[to] = either(next[to] ?? NO, truth);
      if (segment && reaches) holds = either(holds, truth);
    }
    states = next;
  }
}

/**
 * A glob in a command may stand for the name that a rule looks for. It must begin like that name, unless the rule has
 * fixed the directory: `cat *` could open any `id_rsa`, but only `cat ~/.ssh/*` is likely to.
 */
function nameMatches(segment: NonNullable<Segment>, name: string, isInFixedDirectory: boolean): Truth {
  if (segment.test(name)) return YES;
  const fixedChars = name.search(VAGUE);
  if (fixedChars === -1 || (!isInFixedDirectory && (fixedChars === 0 || segment.start === ""))) return NO;
  if (segment.isPlain) return mayBe(name, segment.text) ? UNSURE : NO;

  const start = name.slice(0, fixedChars);
  const [end, ownEnd] = [name, segment.text].map((text) => text.split(/[*?\]]|\0/).at(-1) ?? "") as [string, string];
  const startsAgree = segment.start.startsWith(start) || start.startsWith(segment.start);
  return name !== SOME_NAME && startsAgree && (end.endsWith(ownEnd) || ownEnd.endsWith(end)) ? UNSURE : NO;
}

function mayBe(vague: string, name: string): boolean {
  // A shell's `*` passes over hidden files.
  if (vague === SOME_NAME || (name.startsWith(".") && /^[*?[]/.test(vague))) return false;
  return matchesPieces(vague.split(/\[[^[\]]+\]|[*?]|\0/), name);
}
