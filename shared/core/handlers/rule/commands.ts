import { parse } from "unbash";
import { cached } from "../../../util/cached.ts";
import { PatternError } from "../../match/regex.ts";
import { type Arguments, readArguments } from "../../match/shell/arguments.ts";
import { ANY_WORDS, type Command, isKnown, programName, UNKNOWN } from "../../match/shell/command.ts";
import { matchesPieces } from "../../match/wildcard.ts";
import { expandChoices } from "./choices.ts";
import { both, every, NO, some, type Truth, UNSURE, YES } from "./truth.ts";

/** One command of `runs`. The program and each word are split at their stars. */
interface CommandPattern {
  program: string[];
  subcommand: string | undefined;
  options: string[];
  words: string[][];
}

/** A command's arguments, read once for all rules. */
export interface Given extends Omit<Arguments, "options"> {
  names: Set<string>;
  /** Operands and the values of options. */
  words: string[];
}

/** Tests a command against the items of `runs`. `known` is shared by the rules of one event. Throws a `PatternError`. */
export function compileCommands(texts: readonly string[]): (command: Command, known: Map<Command, Given>) => Truth {
  const all = texts.flatMap(expandChoices).map(patternOf);
  const byProgram = new Map<string, CommandPattern[]>();
  const starred = all.filter(({ program }) => program.length > 1);
  const starredFor = (name: string): CommandPattern[] => starred.filter(({ program }) => matchesPieces(program, name));
  for (const pattern of all) {
    const [name = "", afterStar] = pattern.program;
    if (afterStar === undefined) cached(byProgram, name, () => starredFor(name)).push(pattern);
  }

  return (command, known) => {
    const { program, args } = command;
    if (!isKnown(program))
      return both(
        UNSURE,
        some(all, (pattern) => unknownProgramMatches(pattern, command)),
      );

    const patterns = byProgram.get(program) ?? (starred.length > 0 ? starredFor(program) : starred);
    if (patterns.length === 0) return NO;
    const given = cached(known, command, () => givenTo(program, args));
    return some(patterns, (pattern) => argumentsMatch(pattern, given));
  };
}

/** Tests only a command's program and subcommand, and so whether its other arguments could matter. */
export function compileNames(texts: readonly string[]): (command: Command) => boolean {
  const patterns = texts.flatMap(expandChoices).map(patternOf);
  return ({ program, args }) =>
    patterns.some(
      ({ program: pieces, subcommand }) =>
        matchesPieces(pieces, program) &&
        (subcommand === undefined || subcommand === (readArguments(program, args).subcommand ?? subcommand)),
    );
}

function patternOf(text: string): CommandPattern {
  const { commands, errors } = parse(text);
  const node = commands[0]?.command;
  if (
    errors?.length ||
    commands.length !== 1 ||
    node?.type !== "Command" ||
    !node.name ||
    node.prefix.length + node.redirects.length > 0
  ) {
    throw new PatternError(
      `"${text}" is not one command. Write a program and some of its arguments, such as git push --force. For a pipe, use runsOutputOf.`,
    );
  }
  const args = node.args.map((word) => (word.type === "Word" ? word.value : word.text));
  const place = args.find((arg) => /^(?:~|\$\{?HOME\}?)(?:\/|$)/.test(arg));
  if (place) throw new PatternError(`"${place}" is expanded before a rule sees it. Name files in touches or deletes.`);

  const program = programName(node.name.value);
  const { subcommand, names, words } = givenTo(program, args);
  return {
    program: program.split("*"),
    subcommand,
    options: [...names],
    words: words.filter((word) => word !== subcommand).map((word) => word.split("*")),
  };
}

function givenTo(program: string, args: readonly string[]): Given {
  const { options, operands, subcommand } = readArguments(program, args);
  const given: Given = { operands, subcommand, names: new Set(), words: [...operands] };
  for (const { name, value } of options) {
    // `--dry-run=false` is no dry run.
    if (value !== "false" && value !== "none") given.names.add(name);
    if (value !== undefined) given.words.push(value);
  }
  return given;
}

/** Any command could be a program that is not known, so there must be arguments, and they must match. */
function unknownProgramMatches(pattern: CommandPattern, { args }: Command): Truth {
  const { subcommand, options, words, program } = pattern;
  if ((subcommand ? 1 : 0) + options.length + words.length < 2) return NO;
  return argumentsMatch(pattern, givenTo(program.join("*"), args)) === YES ? YES : NO;
}

/**
 * What is unknown stands in for what is missing only where it could: an unquoted word for an option, the first
 * operand for a subcommand, and part of a word for the rest of that word.
 */
function argumentsMatch({ subcommand, options, words }: CommandPattern, given: Given): Truth {
  if (subcommand !== undefined && given.subcommand !== undefined && subcommand !== given.subcommand) return NO;
  const [first = ""] = given.operands;
  const isOpen = first.startsWith(UNKNOWN) && given.subcommand === undefined;
  if (subcommand !== undefined && given.subcommand === undefined && !isOpen) return NO;

  const hasOptions = every(options, (name) => {
    if (given.names.has(name)) return YES;
    const mayHold = given.operands.includes(ANY_WORDS) && name !== "--" && !given.names.has("--");
    return mayHold || given.names.has(`-${UNKNOWN}`) || given.names.has(`--${UNKNOWN}`) ? UNSURE : NO;
  });
  if (hasOptions === NO) return NO;

  const hasWords = every(words, (pieces) => {
    if (given.words.some((word) => matchesPieces(pieces, word))) return YES;
    if (isOpen && subcommand === undefined && pieces === words[0]) return UNSURE;
    const mayBe = (word: string): boolean =>
      !isKnown(word) && !word.startsWith(UNKNOWN) && matchesPieces(word.split(UNKNOWN), pieces.join(""));
    return given.words.some(mayBe) ? UNSURE : NO;
  });
  return both(both(hasOptions, hasWords), subcommand !== undefined && isOpen ? UNSURE : YES);
}
