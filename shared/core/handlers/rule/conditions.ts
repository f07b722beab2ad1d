import { type Conditions, listOf } from "../../../protocol/rule.ts";
import type { Access, Command, FileUse } from "../../match/shell/index.ts";
import { compileCommands } from "./commands.ts";
import { compilePaths } from "./paths.ts";
import type { Scene } from "./scene.ts";
import { compileTexts, type TextTest } from "./texts.ts";
import { both, every, NO, some, type Truth, UNSURE, YES } from "./truth.ts";

const ACCESSES = {
  touches: ["read", "write", "delete"],
  reads: ["read"],
  writes: ["write", "delete"],
  deletes: ["delete"],
} as const satisfies Record<string, Access[]>;
const PATH_FIELDS = Object.keys(ACCESSES) as (keyof typeof ACCESSES)[];

/** The conditions of a rule or of one exception, by what they look at. Those that were not given are missing. */
export interface Tests {
  command?: ((command: Command, scene: Scene) => Truth) | undefined;
  file?: ((file: FileUse, scene: Scene) => Truth) | undefined;
  text?: TextTest | undefined;
}

/** Throws a `PatternError`. */
export function compileConditions(conditions: Conditions, role: "rule" | "exception"): Tests {
  return { command: commandTest(conditions), file: fileTest(conditions, role), text: compileTexts(conditions) };
}

/** The uses of a file that the conditions look at. */
export function accessesOf(conditions: Conditions): Access[] {
  return PATH_FIELDS.flatMap((field) => (conditions[field] === undefined ? [] : ACCESSES[field]));
}

function commandTest({ runs, runsOutputOf }: Conditions): Tests["command"] {
  const isRun = runs === undefined ? undefined : compileCommands(listOf(runs));
  if (runsOutputOf === undefined) return isRun && ((command, { given }) => isRun(command, given));

  const isSource = compileCommands(listOf(runsOutputOf));
  return (command, { line, given }) =>
    both(
      some(command.codeFrom, (place) => isSource(line.commands[place] as Command, given)),
      isRun?.(command, given) ?? YES,
    );
}

function fileTest(conditions: Conditions, role: "rule" | "exception"): Tests["file"] {
  const tests = PATH_FIELDS.filter((field) => conditions[field] !== undefined).map((field) => ({
    accesses: ACCESSES[field] as readonly Access[],
    // An exception for `build/cache` is none for the directories above it.
    matches: compilePaths(listOf(conditions[field]), role === "rule"),
  }));
  if (tests.length === 0) return undefined;

  return (file, scene) => {
    const truth = every(tests, ({ accesses, matches }) =>
      accesses.includes(file.access) ? matches(file, scene.anchors, scene.paths) : NO,
    );
    return file.unsure && role === "rule" ? both(truth, UNSURE) : truth;
  };
}
