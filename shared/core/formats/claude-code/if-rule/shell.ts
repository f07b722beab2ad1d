import { type Command, type CommandArgument, parse, type SyntaxNode, type Word } from "unbash";
import { descend } from "../../../match/shell/syntax.ts";
import { wrappedStarts } from "../../../match/shell/wrappers.ts";

/**
 * The client gives up at the same length, and the limit keeps a huge command from costing anything.
 * @limit Hooks: The line that an `if` rule reads; past that, the hook runs
 */
const MAX_COMMAND_CHARS = 10_000;
const MAX_WRAPPED_COMMANDS = 16;

const UNCLEAR_SYNTAX: Partial<Record<SyntaxNode["type"], string>> = {
  ArithmeticCommand: "a (( )) command",
  ArithmeticFor: "a for (( )) loop",
  BraceExpansion: "a brace expansion",
  BraceGroup: "a { } group",
  Case: "a case statement",
  Coproc: "a coprocess",
  ExtendedGlob: "an extended glob",
  Function: "a function",
  ProcessSubstitution: "a process substitution",
  Select: "a select loop",
  While: "a while or until loop",
};

export interface ShellAnalysis {
  /** Each simple command with single spaces: as written, unquoted, and without each wrapper such as `sudo`. */
  commands: Set<string>;
  /** Whether some argument is known only when the command runs. */
  hasExpansion: boolean;
  /** Why `commands` may be incomplete. It completes the sentence "The command ...". */
  unclear?: string;
}

interface Argument {
  value: string;
  expands: boolean;
  isGlob?: boolean;
}

export function analyzeShell(source: string): ShellAnalysis {
  const analysis: ShellAnalysis = { commands: new Set(), hasExpansion: false };
  if (source.length > MAX_COMMAND_CHARS) {
    return { ...analysis, unclear: `is longer than ${MAX_COMMAND_CHARS} characters` };
  }
  if (source.includes("$HOME") && /(?<![$\w{])HOME\b/.test(source)) return { ...analysis, unclear: "may change $HOME" };

  for (const node of descend(parse(source))) {
    if (node.type === "TestCommand") analysis.commands.add(singleSpaced(source.slice(node.pos, node.end)));

    const unclear = unclearSyntax(node) ?? (node.type === "Command" ? addCommand(node, analysis) : undefined);
    if (unclear) return { ...analysis, unclear };
  }
  return analysis;
}

/** Rules and commands are compared in this form, even inside quotes. */
export function singleSpaced(text: string): string {
  return text.replace(/[ \t]+/g, " ").trim();
}

function unclearSyntax(node: SyntaxNode): string | undefined {
  // The parser recovers from bad input, and what it makes of it is a guess.
  if (node.type === "Script" && node.errors?.length) return "is not valid Bash";
  if (node.type === "HereDoc" && !node.delimiter?.quoted) return "has an unquoted here-document";
  if (node.type === "Assignment" && node.name === "IFS") return "changes how words are split";
  if (evaluatesText(node)) return "has text that the shell may run as code";

  const syntax = UNCLEAR_SYNTAX[node.type];
  return syntax && `has ${syntax}`;
}

/** Wherever Bash expects a number or a variable's name, a value such as `a[$(rm x)]` runs a command. */
function evaluatesText(node: SyntaxNode): boolean {
  switch (node.type) {
    case "ArithmeticExpansion":
      return /[A-Za-z_$`]/.test(node.text.slice(1));
    case "ParameterExpansion": {
      const { prefix, index, operation } = node;
      return prefix === "!" || !!index || ["Slice", "Transform", "Unknown"].includes(operation?.type ?? "");
    }
    case "Assignment":
      return node.name === "PS4" || !!node.index;
    case "Command":
      return (
        /^(?:declare|local|typeset)$/.test(node.name?.value ?? "") &&
        node.args.some(({ text }) => /^-\w*[in]/.test(text))
      );
    case "Word":
      return /^\w+\[[^\]]*(?:\$\(|`)/.test(node.value);
    default:
      return false;
  }
}

/** Returns why the command is unclear, if it is. */
function addCommand(command: Command, analysis: ShellAnalysis): string | undefined {
  const add = (words: string[]): unknown => analysis.commands.add(singleSpaced(words.join(" ")));
  for (const form of writtenForms(command)) add(form);
  if (!command.name) return undefined;

  const words = [command.name, ...command.args].map(readWord);
  const values = words.map(({ value }) => value);
  analysis.hasExpansion ||= words.some((word) => word.expands);

  const starts = new Set([0]);
  for (const start of starts) {
    const { value, expands, isGlob } = words[start] as Argument;
    // In zsh, `=rm` stands for the path of `rm`.
    if (expands || isGlob || value.startsWith("=")) return "runs a program whose name is known only when it runs";
    add(values.slice(start));

    const wrapped = wrappedStarts(values, start);
    if (!wrapped) return `gives ${value} a command as text`;
    for (const next of wrapped) starts.add(next);
    if (starts.size > MAX_WRAPPED_COMMANDS) return "has too many wrappers, or options of theirs";
  }
  return undefined;
}

/** A command's words as they were typed. Redirections are left out, unless they are here-strings or all there is. */
function writtenForms({ prefix, name, args, redirects }: Command): string[][] {
  const redirections = redirects.flatMap((one) =>
    one.type === "HereDoc" ? [] : [one.operator, one.target?.text ?? ""],
  );
  if (!name) return redirections.length > 0 ? [redirections] : [];

  const words = [...prefix.filter((node) => node.type === "Assignment"), name, ...args].map(({ text }) => text);
  return redirections.includes("<<<") ? [words, [...words, ...redirections]] : [words];
}

function readWord(word: CommandArgument): Argument {
  if (word.type === "Assignment") return { value: word.text, expands: expands(word) };

  const fixedText = hereText(word);
  if (fixedText !== undefined) return { value: fixedText, expands: false };

  const isGlob = word.parts?.some(({ type }) => type === "Glob");
  return { value: word.value, expands: expands(word), isGlob };
}

/** The text of `"$(cat <<'END' ... END)"`, which is how the model writes every commit message. */
function hereText({ text }: Word): string | undefined {
  const [opening, delimiter] = /^"\$\(cat <<'(\w+)'\n/.exec(text) ?? [];
  if (!opening) return undefined;

  const closing = `\n${delimiter}\n`;
  const end = text.indexOf(closing, opening.length - 1);
  if (end === -1 || text.slice(end + closing.length).trim() !== ')"') return undefined;
  return text.slice(opening.length, end).trimEnd();
}

function expands(word: SyntaxNode): boolean {
  for (const node of descend(word)) {
    if (node.type === "ParameterExpansion" || node.type === "CommandExpansion") return true;
    // The client takes `$HOME` for a fixed word.
    if (node.type === "SimpleExpansion" && node.text !== "$HOME") return true;
  }
  return false;
}
