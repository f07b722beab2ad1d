import { RE2JS, RE2Set } from "re2js";
import { messageOf } from "../../protocol/errors.ts";
import { Lru } from "../../util/lru.ts";
import { parseRegex, type Term } from "./regex-syntax.ts";

/** Says why a tenant's pattern cannot be used, and what to write instead. */
export class PatternError extends Error {}

/** A pattern's size once `{n}` is written out. Memory, and time per character of text, grow with it. */
const MAX_REGEX_TERMS = 2500;

const LOOK_AHEAD = /^\(\?[=!]/;
const LOOK_BEHIND = /^\(\?<[=!]/;
const MIRRORED: Record<string, string> = { "^": "$", $: "^", "(?=": "(?<=", "(?!": "(?<!" };

type Test = (text: string) => boolean;

/**
 * Programs live here and not in the hooks, so that tenants' patterns take a bounded part of an isolate's memory.
 * A program weighs as much as its terms, and some more for the automaton that grows as it runs.
 */
const programs = new Lru<string, Test>(150_000);
const PROGRAM_BASE_WEIGHT = 100;
const AUTOMATON_BYTES = 32 * 1024;

/** A JavaScript regular expression, unanchored, that runs in linear time. Throws a `PatternError`. */
export function compileRegex(source: string, { ignoreCase = false } = {}): Test {
  const flags = ignoreCase ? "i" : "";
  const key = `${flags}/${source}`;
  const program = (): Test => {
    const known = programs.get(key);
    if (known) return known;

    const { test, size } = build(source, flags);
    programs.set(key, test, PROGRAM_BASE_WEIGHT + size);
    return test;
  };

  program();
  return (text) => program()(text);
}

/**
 * re2js can look behind in linear time, but not ahead. So a pattern that looks ahead is mirrored, which turns each
 * look-ahead into a look-behind, and is run on the reversed text.
 */
function build(source: string, flags: string): { test: Test; size: number } {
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

  const test = compileProgram(print(pattern, mirrored), flags);
  return { test: mirrored ? (text) => test([...text].reverse().join("")) : test, size };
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
