import { RE2JS, RE2Set } from "re2js";
import { messageOf } from "../../protocol/errors.ts";
import { Lru } from "../../util/lru.ts";
import type { Span } from "../../util/text.ts";
import { parseRegex, type Term } from "./regex-syntax.ts";

/** Says why a tenant's pattern cannot be used, and what to write instead. */
export class PatternError extends Error {}

/**
 * A pattern's size once `{n}` is written out. Memory, and time per character of text, grow with it.
 * @limit Hooks: Terms in a regular expression, with each `{n}` written out
 */
const MAX_REGEX_TERMS = 2500;

const LOOK_AHEAD = /^\(\?[=!]/;
const LOOK_BEHIND = /^\(\?<[=!]/;
const MIRRORED: Record<string, string> = { "^": "$", $: "^", "(?=": "(?<=", "(?!": "(?<!" };

type Test = (text: string) => boolean;
type Find = (text: string) => Span[];

interface Program {
  test: Test;
  find: Find;
}

/** The search for each match may read to the end of the text, so a long text is searched fewer times. */
const MAX_SEARCHED_CHARS = 50_000_000;
const MIN_SEARCHES = 10;

/**
 * Programs live here and not in the hooks, so that tenants' patterns take a bounded part of an isolate's memory.
 * A program weighs as much as its terms, and some more for the automaton that grows as it runs.
 */
const programs = new Lru<string, Program>(150_000);
const PROGRAM_BASE_WEIGHT = 100;
const AUTOMATON_BYTES = 32 * 1024;

/** A JavaScript regular expression, unanchored, that runs in linear time. Throws a `PatternError`. */
export function compileRegex(source: string, { ignoreCase = false } = {}): Test {
  const program = keptProgram(source, ignoreCase);
  return (text) => program().test(text);
}

/** The same, but it gives the places of the matches. If there are too many to find in time, the last takes all the rest. */
export function compileFinder(source: string, { ignoreCase = false } = {}): Find {
  const program = keptProgram(source, ignoreCase);
  return (text) => (program().test(text) ? program().find(text) : []);
}

function keptProgram(source: string, ignoreCase: boolean): () => Program {
  const flags = ignoreCase ? "i" : "";
  const key = `${flags}/${source}`;
  const program = (): Program => {
    const known = programs.get(key);
    if (known) return known;

    const built = build(source, flags);
    programs.set(key, built, PROGRAM_BASE_WEIGHT + built.size);
    return built;
  };

  program();
  return program;
}

/**
 * re2js can look behind in linear time, but not ahead. So a pattern that looks ahead is mirrored, which turns each
 * look-ahead into a look-behind, and is run on the reversed text.
 */
function build(source: string, flags: string): Program & { size: number } {
  checkSyntax(source);
  const pattern = parseRegex(source);
  const terms = allTerms(pattern);
  const has = (opener: RegExp): boolean => terms.some((term) => term.kind === "group" && opener.test(term.opener));
  const mirrored = has(LOOK_AHEAD);
  const size = sizeOf(pattern);

  if (terms.some(({ kind }) => kind === "backreference")) {
    throw new PatternError("A back-reference such as \\1 cannot run in linear time. List the alternatives instead.");
  }
  if (mirrored && has(LOOK_BEHIND)) {
    throw new PatternError("A pattern that looks both ahead and behind cannot run in linear time. Keep one kind.");
  }
  if (size > MAX_REGEX_TERMS) {
    throw new PatternError(
      `The pattern is too costly: its repeats come to more than ${MAX_REGEX_TERMS} terms. Use * or + for a large {n}.`,
    );
  }

  const printed = print(pattern, mirrored);
  const test = compileProgram(printed, flags);
  const find: Find = (text) => findAll(printed, flags, text);
  if (!mirrored) return { test, find, size };

  const reversed = (text: string): string => [...text].reverse().join("");
  return {
    test: (text) => test(reversed(text)),
    find: (text) =>
      find(reversed(text)).map(({ start, end }) => ({ start: text.length - end, end: text.length - start })),
    size,
  };
}

/** Compiled anew each time, since it runs only on a text that matched, and nothing would limit what it keeps. */
function findAll(source: string, flags: string, text: string): Span[] {
  const matcher = RE2JS.compile(RE2JS.translateRegExp(new RegExp(source, flags)), RE2JS.LOOKBEHINDS).matcher(text);
  const spans: Span[] = [];
  for (let left = Math.max(MIN_SEARCHES, MAX_SEARCHED_CHARS / text.length); matcher.find(); left--) {
    if (left < 1) return [...spans, { start: matcher.start(), end: text.length }];
    if (matcher.end() > matcher.start()) spans.push({ start: matcher.start(), end: matcher.end() });
  }
  return spans;
}

/** Constructing a native RegExp only parses it. It is never run. */
function checkSyntax(source: string): void {
  try {
    new RegExp(source);
  } catch (error) {
    const fault = messageOf(error).split(": ").at(-1)?.toLowerCase();
    const advice = /^\(\?[a-z]+\)/.test(source)
      ? "Flags such as (?i) do not exist in JavaScript; write [Bb]ash."
      : "Write .* for any text, and put \\ before a literal ( [ * + or ?.";
    throw new PatternError(`Not a valid regular expression (${fault}). ${advice}`);
  }
}

/** A set of one pattern, because only a set takes a memory limit. */
function compileProgram(source: string, flags: string): Test {
  try {
    const set = new RE2Set(RE2Set.UNANCHORED, RE2JS.LOOKBEHINDS, AUTOMATON_BYTES);
    set.add(RE2JS.translateRegExp(new RegExp(source, flags)));
    set.compile();
    return (text) => set.match(text).length > 0;
  } catch (error) {
    const fault = messageOf(error).split(": ")[1];
    throw new PatternError(`The pattern cannot be compiled (${fault}). Use fewer nested groups and smaller repeats.`);
  }
}

function allTerms(alternatives: Term[][]): Term[] {
  return alternatives.flat().flatMap((term) => (term.kind === "group" ? [term, ...allTerms(term.alternatives)] : term));
}

function sizeOf(alternatives: Term[][]): number {
  return alternatives.flat().reduce((size, term) => {
    const copies = Math.max(1, ...(term.quantifier.match(/\d+/g) ?? []).map(Number));
    return size + copies * (term.kind === "group" ? 1 + sizeOf(term.alternatives) : 1);
  }, 0);
}

function print(alternatives: Term[][], mirrored: boolean): string {
  const turn = (token: string): string => (mirrored ? (MIRRORED[token] ?? token) : token);
  const printTerm = (term: Term): string => {
    if (term.kind === "backreference") return "";
    const text =
      term.kind === "atom" ? turn(term.source) : `${turn(term.opener)}${print(term.alternatives, mirrored)})`;
    // A look-ahead may take a quantifier, but the look-behind that it becomes may not.
    return term.quantifier ? `(?:${text})${term.quantifier}` : text;
  };
  return alternatives.map((terms) => (mirrored ? terms.toReversed() : terms).map(printTerm).join("")).join("|");
}
