import { accessSync, constants, type Dirent, readdirSync, type Stats, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { expandWord, isScript, shellCommands } from "../../shared/core/match/shell-words.ts";
import type { HandlerOf } from "../../shared/protocol/handler.ts";
import { findProgram } from "../base/find-program.ts";
import { launchOf, type Surroundings } from "./launch.ts";

type Command = HandlerOf<"command">;

/** A line that starts with a comment, an assignment, a substitution or a compound command may never reach a program. */
const IS_UNSURE = /^\s*(?:[#`!{]|\S*\(|\w+=|\[\[|(?:if|case|for|while|until|function)\s)/;
const SHELL_WORDS = new Set(
  `. : [ alias builtin cd command declare echo eval exec exit export false kill local printf pwd read return set shift
  source test trap true type ulimit umask unset wait`.split(/\s+/),
);
const INTERPRETER = /^(?:(?:ba|da|z)?sh|node|bun|tsx|python[\d.]*|ruby|perl|php)$/;
/** With one of these, an interpreter's argument is code or a module. */
const NO_SCRIPT_OPTION = /^-[a-z]*[cemp]$|^--(?:eval|print)$/;
const SLOW_STARTERS = /^(node|python[\d.]*|ruby|php|java|deno|bun|tsx|ts-node|npx|uvx?|pwsh|jq)(\.exe)?$/;
const SLOW_SCRIPTS = new Set([".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".php"]);
const SOURCE_FILE = /\.(?:[cm]?[jt]s|py|rb|php|sh|bash|ps1)$/;
const NOT_OWN_CODE = /^(?:\.|(?:node_modules|__pycache__|venv)$)/;
/** Each warm event pays for this search. */
const MAX_MODULE_ENTRIES = 200;

/** The program that a command starts with, if it is not there. This is advice, and says nothing where it is unsure. */
export function missingProgram(handler: Command, surroundings: Surroundings): string | undefined {
  return firstPrograms(handler, surroundings).find((program) => !findProgram(program, surroundings));
}

/** The file that a command starts with, if it is there and may not be executed. */
export function unexecutableProgram(handler: Command, surroundings: Surroundings): string | undefined {
  const paths = firstPrograms(handler, surroundings).filter((program) => program.includes("/"));
  return paths.flatMap((path) => findProgram(path, surroundings) ?? []).find((file) => !isExecutable(file));
}

/** What is launched and, if that is a shell, the program that it surely starts first. */
function firstPrograms(handler: Command, surroundings: Surroundings): string[] {
  if (process.platform === "win32") return [];
  const { file } = launchOf(handler, surroundings);
  if (handler.args !== undefined || handler.shell === "powershell" || IS_UNSURE.test(handler.command)) return [file];

  const [program] = wordsOf(handler, surroundings);
  return !program || SHELL_WORDS.has(program) ? [file] : [file, program];
}

/** The file that these words give an interpreter to run, if they start one. */
export function interpretedFile([program = "", ...args]: readonly string[]): string | undefined {
  const end = args.findIndex((word) => !word.startsWith("-"));
  const isCode = args.slice(0, end).some((word) => NO_SCRIPT_OPTION.test(word));
  return INTERPRETER.test(basename(program)) && !isCode ? args[end] : undefined;
}

/** The files that a command runs, as it names them. A file that it only reads is not among them. */
export function scriptsRunBy(handler: Command, surroundings: Surroundings): string[] {
  const fileAt = (name: string): string | undefined => findProgram(resolve(surroundings.cwd, name), surroundings);
  return expandedCommands(handler, surroundings).flatMap((words) => {
    const command = words.slice(
      Math.max(
        0,
        words.findIndex((word) => !/^(?:exec$|\w+=)/.test(word)),
      ),
    );
    const [program = ""] = command;
    const script = interpretedFile(command) ?? "";
    return [
      ...(program.includes("/") && isExecutable(fileAt(program) ?? "") ? [program] : []),
      ...(isScript(script) && fileAt(script) ? [script] : []),
    ];
  });
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Whether the command spends most of a short run on starting an interpreter. */
export function wouldGainFromWarm(handler: Command): boolean {
  if (handler.warm || handler.async || handler.asyncRewake) return false;
  return wordsOf(handler, { cwd: ".", env: {} }).some(
    (word) => SLOW_STARTERS.test(basename(word)) || SLOW_SCRIPTS.has(extname(word)),
  );
}

/** Changes when the working directory, the program, a file that the command names or code beside its script does. */
export function stampOfFiles(handler: Command, surroundings: Surroundings): string {
  const { cwd } = surroundings;
  const words = wordsOf(handler, surroundings);
  // A command such as `cd tools && node guard.js` names its script from another directory.
  const directories = words.map((word) => resolve(cwd, word)).filter((path) => statOf(path)?.isDirectory());
  const named = [cwd, ...directories].flatMap((directory) => words.map((word) => resolve(directory, word)));
  const scripts = named.filter((path) => SOURCE_FILE.test(path) && statOf(path));
  const [program] = words;
  const programPath = (program && findProgram(program, surroundings)) || [];

  const files = named.concat(sourceFilesUnder(scripts.map(dirname)), programPath).map(statOf);
  const stamps = files.map((file) => (file?.isFile() ? `${file.ino}:${file.size}:${file.ctimeMs}` : ""));
  return [stampOfDirectory(cwd), ...stamps].join();
}

/** Changes when another directory takes this one's place. */
export function stampOfDirectory(path: string): string {
  return String(statOf(path)?.ino);
}

/** Where a script's own modules nearly always are, whatever its language. The nearest come first. */
function sourceFilesUnder(directories: readonly string[]): string[] {
  const queue = new Set(directories);
  const files: string[] = [];
  let entriesLeft = MAX_MODULE_ENTRIES;

  for (const directory of queue) {
    for (const entry of entriesOf(directory)) {
      if (entriesLeft-- === 0) return files;
      if (SOURCE_FILE.test(entry.name)) files.push(join(directory, entry.name));
      else if (entry.isDirectory() && !NOT_OWN_CODE.test(entry.name)) queue.add(join(directory, entry.name));
    }
  }
  return files;
}

function entriesOf(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The words of each command, roughly as the shell will see them. What runs is never built from them. */
export function expandedCommands(handler: Command, surroundings: Surroundings): string[][] {
  if (handler.args !== undefined) {
    const { file, args } = launchOf(handler, surroundings);
    return [[file, ...args]];
  }
  return shellCommands(handler.command).map(({ words }) => words.map((word) => expandWord(word, surroundings.env)));
}

function wordsOf(handler: Command, surroundings: Surroundings): string[] {
  return expandedCommands(handler, surroundings).flat();
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    // Most words are not paths, and some are too long or too odd to be one.
    return undefined;
  }
}
