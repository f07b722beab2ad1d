import { type Command, parse, type SyntaxNode, type Word, type WordPart } from "unbash";

// The words of a command that somebody configured: enough to name it, give advice and find its files.
// What an agent's command does is a different question, and rules do not ask it here.

/** The parser reads a line anew for each level that it nests, so only the start of a very long one is read. */
const MAX_LINE_CHARS = 10_000;
const MAX_SUBSTITUTION_DEPTH = 3;

type Piece = { text: string; variable?: { name: string; fallback?: string; isQuoted: boolean } };

export interface ShellWord {
  /** Without its quotes. Variables and substitutions stay as they were written. */
  text: string;
  pieces: Piece[];
}

export interface ShellCommand {
  /** The values of the assignments before the program. */
  assigned: ShellWord[];
  /** The program and its arguments. */
  words: ShellWord[];
  /** The files that it is redirected from and to. */
  redirects: ShellWord[];
}

/** The simple commands of a line, each before those that it substitutes. Of a broken line, those that can be read. */
export function shellCommands(line: string): ShellCommand[] {
  return Array.from(commandsUnder(parse(line.slice(0, MAX_LINE_CHARS))), ({ prefix, name, args, redirects }) => ({
    assigned: prefix.flatMap((item) => (item.type === "Assignment" ? wordsOf(item.value) : [])),
    words: [name, ...args].flatMap((item) =>
      item?.type === "Assignment" ? wordsOf(item.value, `${item.name}=`) : wordsOf(item),
    ),
    redirects: redirects.flatMap((item) => (item.type === "Redirect" ? wordsOf(item.target) : [])),
  }));
}

/** The word with its variables and a leading `~` filled in. */
export function expandWord({ pieces }: ShellWord, env: Readonly<Record<string, string>>): string {
  const lookUp = (name: string): string | undefined => (Object.hasOwn(env, name) ? env[name] : undefined);
  return pieces
    .map(({ text, variable }) => (variable ? (lookUp(variable.name) ?? variable.fallback ?? "") : text))
    .join("")
    .replace(/^~(?=\/)/, () => lookUp("HOME") ?? "~");
}

export function isScript(word: string): boolean {
  return /\w\.(?:sh|bash|py|[cm]?[jt]s|rb|pl|php|ps1|cmd|bat)$/.test(word) && !word.includes("=");
}

function* commandsUnder(node: SyntaxNode, scripts = 0): Iterable<Command> {
  const depth = node.type === "Script" ? scripts + 1 : scripts;
  if (depth > MAX_SUBSTITUTION_DEPTH + 1) return;
  if (node.type === "Command") yield node;
  for (const child of childrenOf(node).flat()) {
    if (typeof child === "object" && child !== null && "type" in child)
      yield* commandsUnder(child as SyntaxNode, depth);
  }
}

/** The parser works out some members on first use, and `Object.values` does not list those. */
function childrenOf(node: SyntaxNode): unknown[] {
  if (node.type === "Command") return [node.prefix, node.name, node.suffix];
  if (node.type === "Word") return [node.parts];
  if (node.type === "Assignment") return [node.value];
  if ("script" in node) return [node.script];
  return Object.values(node);
}

function wordsOf(node: SyntaxNode | undefined, start = ""): ShellWord[] {
  if (node?.type !== "Word") return [];
  const pieces = [{ text: start }, ...piecesOfWord(node)];
  return [{ text: pieces.map(({ text }) => text).join(""), pieces }];
}

function piecesOfWord({ parts, value }: Word): Piece[] {
  return parts?.flatMap((part) => piecesOf(part, false)) ?? [{ text: value }];
}

function piecesOf(part: WordPart, isQuoted: boolean): Piece[] {
  const { text } = part;
  switch (part.type) {
    case "DoubleQuoted":
    case "LocaleString":
      return part.parts.flatMap((inner) => piecesOf(inner, true));
    case "SimpleExpansion":
      return [{ text, variable: { name: text.slice(1), isQuoted } }];
    case "ParameterExpansion": {
      const { operation } = part;
      const hasFallback = operation?.type === "Default" && operation.operator.endsWith("-");
      const fallback = hasFallback ? operation.operand.value : undefined;
      return [{ text, variable: { name: part.parameter, fallback, isQuoted } }];
    }
    default:
      return [{ text: "value" in part ? part.value : text }];
  }
}
