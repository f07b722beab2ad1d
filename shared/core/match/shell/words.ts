import { type ParameterExpansionPart, parse, type SyntaxNode, type Word, type WordPart } from "unbash";
import { matchesPieces } from "../wildcard.ts";
import { braceChoices } from "./braces.ts";
import { ANY_WORDS, isKnown, SOME_NAME, UNKNOWN } from "./command.ts";
import { COMMAND_COST, WORD_COST } from "./limits.ts";
import { expandTilde } from "./paths.ts";

/** What the expansion of a word needs from the line around it. */
export interface Surroundings {
  /** An array's elements, or any other variable's one value. Nothing if the line has not set it. */
  variable(name: string): readonly string[] | undefined;
  /** Runs the substitutions in a node, and returns what takes its place. */
  substitute(node: SyntaxNode): string;
  /** Counts work, in characters. Throws once the line has had its share. */
  spend(chars: number): void;
}

export interface Expansion extends Surroundings {
  /** The commands whose output has gone into the words so far. */
  from: number[];
}

/** The arguments that one word turns into. */
export function expandWord(word: Word, around: Surroundings): string[] {
  around.spend(WORD_COST + word.text.length);
  const { parts } = word;
  if (!parts) return [withHome(word, word.value, around)];

  const brace = parts.find(({ type }) => type === "BraceExpansion");
  if (brace) {
    const before = word.text.slice(0, brace.pos - word.pos);
    const after = word.text.slice(brace.end - word.pos);
    return braceChoices(brace.text).flatMap((choice) => {
      around.spend(COMMAND_COST);
      const chosen = parseWord(before + choice + after);
      return chosen ? expandWord(chosen, around) : [];
    });
  }

  const fields: string[] = [];
  let field: string | undefined;
  for (const part of parts) {
    const splits = part.type.endsWith("Expansion");
    const values = valuesOf(part, around);
    const pieces = splits ? splitFields(values.join(" "), around) : values;
    for (const [index, piece] of pieces.entries()) {
      around.spend(piece.length + WORD_COST);
      if (index > 0 && field !== undefined) fields.push(field);
      if (index > 0) field = undefined;
      if (piece !== "" || !splits) field = (field ?? "") + piece;
    }
    if (splits && parts.length === 1 && field === UNKNOWN) field = ANY_WORDS;
  }
  if (field !== undefined) fields.push(field);
  return fields.map((text, index) => (index === 0 ? withHome(word, text, around) : text));
}

/** A word where the shell does not split it: in an assignment or a here-string. */
export function expandText(word: Word, around: Surroundings): string {
  return withHome(word, word.parts ? joinParts(word.parts, around) : word.value, around);
}

export function joinParts(parts: readonly WordPart[], around: Surroundings): string {
  const text = parts.map((part) => valuesOf(part, around).join(" ")).join("");
  around.spend(text.length);
  return text;
}

function parseWord(text: string): Word | undefined {
  const command = parse(`: ${text}`).commands[0]?.command;
  const word = command?.type === "Command" ? command.args[0] : undefined;
  return word?.type === "Word" ? word : undefined;
}

function withHome({ text }: Word, value: string, around: Surroundings): string {
  return text.startsWith("~") ? expandTilde(value, around.variable("HOME")?.[0] ?? UNKNOWN) : value;
}

function splitFields(text: string, around: Surroundings): string[] {
  const separators = around.variable("IFS")?.[0]?.trim() ?? "";
  const spaced = [...new Set(separators)].reduce((result, separator) => result.replaceAll(separator, " "), text);
  return spaced.split(/\s+/);
}

/** One value, unless the part holds a whole array. */
function valuesOf(part: WordPart, around: Surroundings): readonly string[] {
  switch (part.type) {
    case "Literal":
    case "Glob":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [part.value];
    case "DoubleQuoted":
    case "LocaleString": {
      const [only] = part.parts;
      return only && part.parts.length === 1 ? valuesOf(only, around) : [joinParts(part.parts, around)];
    }
    case "SimpleExpansion":
      return lookUp(part.text.slice(1), around) ?? [UNKNOWN];
    case "ParameterExpansion":
      return parameterValues(part, around);
    case "BraceExpansion":
      return [part.parts ? `{${joinParts(part.parts, around)}}` : part.text];
    case "ExtendedGlob":
      around.substitute(part);
      // `!(keep)` is everything else.
      return [part.operator === "!" ? "*" : SOME_NAME];
    default:
      return [around.substitute(part)];
  }
}

function lookUp(name: string, around: Surroundings, index = "0"): readonly string[] | undefined {
  if (name === "@" || name === "*") return around.variable("@");
  if (/^[1-9]\d*$/.test(name)) return lookUp("@", around)?.slice(Number(name) - 1, Number(name));

  const values = around.variable(name);
  if (index === "@" || index === "*") return values;
  return /^\d+$/.test(index) ? values?.slice(Number(index), Number(index) + 1) : undefined;
}

function parameterValues(part: ParameterExpansionPart, around: Surroundings): readonly string[] {
  const { parameter, prefix, index, operation } = part;
  const values = lookUp(parameter, around, index && expandText(index, around));
  if (prefix === "#") return [SOME_NAME];
  if (prefix === "!") return lookUp(values?.[0] ?? UNKNOWN, around) ?? [UNKNOWN];

  switch (operation?.type) {
    case undefined:
      return values ?? [UNKNOWN];
    case "Default": {
      const operand = expandText(operation.operand, around);
      if (operation.operator.endsWith("?")) return values ?? [UNKNOWN];
      if (operation.operator.endsWith("+")) return [operand];
      // A variable that the line does not set is taken to have its default, if that says anything.
      return values?.[0] ? values : [operand || (values ? "" : UNKNOWN)];
    }
    case "Remove": {
      const pattern = expandText(operation.operand, around);
      return values?.map((value) => without(value, pattern, operation.operator, around)) ?? [UNKNOWN];
    }
    case "Replace": {
      const pattern = expandText(operation.pattern, around);
      const replacement = expandText(operation.replacement, around);
      if (!values || !isKnown(pattern) || /[*?[]/.test(pattern) || /[#%]/.test(operation.operator)) return [UNKNOWN];
      return values.map((value) => {
        around.spend(value.length * replacement.length);
        return value[operation.operator === "//" ? "replaceAll" : "replace"](pattern, () => replacement);
      });
    }
    default:
      around.substitute(operation as SyntaxNode);
      return [UNKNOWN];
  }
}

/** `${value#pattern}` and its three relatives. */
function without(value: string, pattern: string, operator: string, around: Surroundings): string {
  if (!isKnown(pattern) || /[?[]/.test(pattern)) return UNKNOWN;
  around.spend(value.length * (value.length + pattern.length));

  const pieces = pattern.split("*");
  for (let step = 0; step <= value.length; step++) {
    const length = operator.length === 2 ? value.length - step : step;
    const cut = operator.startsWith("#") ? length : value.length - length;
    const [head, tail] = [value.slice(0, cut), value.slice(cut)];
    const [removed, kept] = operator.startsWith("#") ? [head, tail] : [tail, head];
    if (matchesPieces(pieces, removed)) return kept;
  }
  return value;
}
