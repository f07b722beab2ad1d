import type { ExceptionScope } from "../../../protocol/exception.ts";
import { REDACTED } from "../../../protocol/redacted.ts";
import { type Conditions, listOf, type RuleHandler, RuleHandlerSchema } from "../../../protocol/rule.ts";
import { escapeRegex } from "../../../util/text.ts";
import { PatternError } from "../../match/regex.ts";
import { isKnown } from "../../match/shell/command.ts";
import type { Command, FileUse } from "../../match/shell/index.ts";
import { compileCommands } from "./commands.ts";
import { type Hit, Rule } from "./rule.ts";
import type { Scene } from "./scene.ts";
import { YES } from "./truth.ts";

/** The exceptions to add, or why there can be none. */
export type Proposal = { except: Conditions[] } | { problem: string };

const FIELD_OF_ACCESS = { read: "reads", write: "writes", delete: "deletes" } as const;
/** How much of its line, to either side, an exact exception takes of something that was found. */
const CONTEXT_CHARS = 60;
const MAX_ADDED = 20;

const BY_HAND = "Edit the rule by hand.";
const UNKNOWN_PART = `Part of the command is known only when it runs, so an exception would let through too much. ${BY_HAND}`;
const MASKED_PART = `A secret was masked in the part that the rule objects to. ${BY_HAND}`;
const TOO_MUCH = `The exception would be too long, or the rule would have too many. ${BY_HAND}`;

/** What a rule needs in `except` to let an event through: one exception for each thing that it objects to. */
export function proposeExceptions(handler: RuleHandler, scene: Scene, scope: ExceptionScope): Proposal {
  const added = new Map<string, Conditions>();
  for (;;) {
    const amended = added.size === 0 ? handler : withExceptions(handler, [...added.values()]);
    const rule = added.size <= MAX_ADDED ? compiled(amended) : undefined;
    if (!rule) return { problem: TOO_MUCH };
    const hit = rule.judge(scene);
    if (!hit) return { except: [...added.values()] };

    const exception = exceptionFor(hit, rule, scene, scope);
    const key = JSON.stringify(exception);
    if (!exception || added.has(key)) return { problem: UNKNOWN_PART };
    if (key.replaceAll("\\", "").includes(REDACTED)) return { problem: MASKED_PART };
    added.set(key, exception);
  }
}

export function withExceptions(handler: RuleHandler, added: readonly Conditions[]): RuleHandler {
  return { ...handler, except: [...listOf(handler.except), ...added] };
}

function compiled(handler: RuleHandler): Rule | undefined {
  try {
    return RuleHandlerSchema.safeParse(handler).success ? new Rule(handler) : undefined;
  } catch (error) {
    if (error instanceof PatternError) return undefined;
    throw error;
  }
}

function exceptionFor(hit: Hit, rule: Rule, scene: Scene, scope: ExceptionScope): Conditions | undefined {
  const { command, file, unreadable } = hit;
  if (unreadable !== undefined || (file && !isKnown(file.path))) return undefined;
  if (!command) return forText(rule, scene, scope);

  const onFile = file && { [FIELD_OF_ACCESS[file.access]]: file.path.replace(/[\\*?[{]/g, "\\$&") };
  if (onFile && scope === "wide") return onFile;
  if (file && command.program === "") return { ...onFile, ...forToolCall(file, scene.textsOf(command)) };
  if (rule.handler.runsOutputOf) return forSource(command, rule.handler, scene);
  if (![command.program, ...command.args].every(isKnown)) return undefined;

  // `runs` takes any further arguments, and `contains` is what rules them out.
  const [words = "", input = ""] = scene.textsOf(command);
  const text = rule.find(input).length > 0 ? input : words;
  if (!isKnown(text)) return undefined;
  return { runs: patternOf(command), ...onFile, ...(scope === "exact" && { contains: exactly(text) }) };
}

/** A tool's path is one of its texts, which it never is for a shell command that names the same file. */
function forToolCall({ path }: FileUse, texts: readonly string[]): Conditions {
  return texts.includes(path) ? { contains: exactly(path) } : {};
}

function forSource({ codeFrom }: Command, handler: RuleHandler, scene: Scene): Conditions | undefined {
  const isSource = compileCommands(listOf(handler.runsOutputOf));
  const [source, ...others] = codeFrom
    .map((place) => scene.line.commands[place] as Command)
    .filter((command) => isSource(command, scene.given) === YES);
  return source && others.length === 0 && source.args.every(isKnown) ? { runsOutputOf: patternOf(source) } : undefined;
}

function forText(rule: Rule, scene: Scene, scope: ExceptionScope): Conditions | undefined {
  for (const text of scene.description.texts()) {
    const [span] = rule.find(text);
    if (!span) continue;
    const found = text.slice(span.start, span.end);
    if (scope === "wide") return { contains: escapeRegex(found) };

    const before =
      text
        .slice(Math.max(0, span.start - CONTEXT_CHARS), span.start)
        .split("\n")
        .at(-1) ?? "";
    const [after = ""] = text.slice(span.end, span.end + CONTEXT_CHARS).split("\n");
    const [start, end] = [before.length < CONTEXT_CHARS ? "^" : "", after.length < CONTEXT_CHARS ? "$" : ""];
    return { contains: start + escapeRegex(before + found + after) + end };
  }
  return undefined;
}

/** A word with a star or a choice would stand for other words too, so it is left out. */
function patternOf({ program, args }: Command): string {
  const quoted = (word: string): string =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return [program, ...args.filter((word) => !/[*{]|^~/.test(word))].map(quoted).join(" ");
}

function exactly(text: string): string {
  return `^${escapeRegex(text)}$`;
}
