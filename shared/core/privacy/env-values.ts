import type { Span } from "../../util/text.ts";
import { asWritten, jsonStrings, looksLikeJson, readString } from "./json-strings.ts";
import { MIN_SECRET_CHARS } from "./known-secrets.ts";

/** `.env`, `.env.local`, `prod.env`, `.envrc` or `.dev.vars`, but no template and no `process.env`. */
const ENV_NAME =
  /\.(?:env(?:rc)?|dev\.vars)\b(?<!(?:process|meta|this|self|Deno|Bun)\.env)(?![/[(]|\.(?:example|sample|template|dist|[jt]s|[A-Z_]+)\b)/;
/** `.e*`, `.en?` or `cat .*`. Elsewhere `.*` is nearly always a regular expression. */
const ENV_GLOB = /\.(?:en?[*?](?<=[ /]\.en?.)|\*(?<=\bcat \.\*))/;
const ENV_FILE = new RegExp(`(?:${ENV_NAME.source}|${ENV_GLOB.source})`);
/** In code and prose, `this.env` is far more often a property than a file. */
const ENV_DOTFILE = new RegExp(`(?<![\\w)\\]?])${ENV_FILE.source}`);

const SECRET_NAME = "(?:(?:SECRET|PASSWORD)[A-Z_]{0,16}|TOKEN|PASSWD|_PASS|_PWD|_KEY|APIKEY)";
const IS_SECRET_NAME = new RegExp(`${SECRET_NAME}$`, "i");
/** Nearly every text fails these two tests, and is not looked at again. */
const MAY_HOLD_VALUES = new RegExp(`${ENV_FILE.source}|${SECRET_NAME}=`);
const MAY_SET_SECRET = new RegExp(
  `=(?![ =>])(?<=${SECRET_NAME}=)(?<=(?:^|["&|;] ?|(?:export|env|-e) )\\w{1,128}=)`,
  "i",
);

/** The members in which tools, whoever made them, take a file, a command, or a piece of a file to edit. */
const FILE_KEY = /(?:path|uri|glob)s?$|^(?:target_?)?file(?:_?name)?s?$/i;
const COMMAND_KEY = /^(?:command|cmd|args|)$/;
const PIECE_KEY = /^(?:(?:old|new)_?(?:string|str|text)|lines)$/i;
/** A command that can print a value without its name. */
const PRINTS_VALUE = /\b(?:cut|awk|printenv) |\becho [\\"]{0,4}\$/;

/** What may stand before a name on its line: a line number, grep's file name, a diff's sign, `#` or `export`. */
const LINE_START = /(?<=^[ \t]{0,16}(?:\S{1,200}[:-])?(?:\d{1,7}[→\t|] ?)?[-+<> ]{0,2}[# \t]{0,8}(?:export )?)/my;
const ASSIGNMENT = /(?<![\w.])([A-Za-z_][\w.]{0,127})([ \t]{0,32}=(?![=>~])[ \t]{0,32})/g;
/** What shows a name in lower case to be a shell's variable, and no argument in a program: in any text, and in a command. */
const AFTER_EXPORT = /(?<=\bexport )/y;
const AT_COMMAND_START = /(?<=^|[;&|] ?|\benv | -e )/y;
const SHELL_STATEMENT = /(?:'[^']*'?|"(?:[^"\\]|\\.)*"?|[^;&\n'"])+/gs;
const SUBSTITUTION = /(?<=[\s'";{/])s([/|#,:@!~])((?:\\.|(?!\1)[^\\\n])*)\1((?:\\.|(?!\1)[^\\\n])*)\1/g;
const QUOTED = /"(?:[^"\\]|\\.)*"?|'[^']*'?|`[^`]*`?/sy;
const REST_OF_LINE = /[^\r\n]*/y;
const WORD = /[^\s;&|<>"'`]*/y;
const UP_TO: Record<string, RegExp> = { '"': /[^"\n]*/y, "'": /[^'\n]*/y };
/** A value that is computed or left for the reader to fill in, and so no secret. */
const NOT_LITERAL = /^["']?(?:[$<{%`[(]|[\w.]{1,64}[([]|(?:process|os|env|self|this|config|settings)\.)/;
/** JSON inside JSON is read this deep. */
const MAX_DEPTH = 3;

/** What the tool call in an event does with an environment file. */
type Use = "none" | "opens" | "prints values";

/**
 * The values of environment files in the first `maxChars` of an event, a reply or a line of text. If a tool was pointed at
 * such a file, that is every value. Otherwise it is those that follow the file's name, and those whose own name says secret.
 */
export function findEnvValues(text: string, maxChars: number): Span[] {
  const start = text.slice(0, maxChars);
  // The file's name may come after the cut.
  if (!MAY_HOLD_VALUES.test(text) && !MAY_SET_SECRET.test(start)) return [];
  return valuesIn(start, "", useIn(text, "", 0), 0);
}

/** The same values in an event, as a program would read them: without escapes, quotes or a comment. */
export function envValuesOf(event: string, maxChars: number): string[] {
  return findEnvValues(event, maxChars).map((span) => {
    const value = (readString(event, span) ?? "").trim();
    return /^(["'`])(.*)\1$/s.exec(value)?.[2] ?? value.replace(/\s#.*/s, "").trimEnd();
  });
}

function useIn(text: string, key: string, depth: number): Use {
  if (!ENV_FILE.test(text)) return "none";
  if (depth < MAX_DEPTH && looksLikeJson(text)) {
    const uses = new Set<Use>();
    for (const string of jsonStrings(text)) {
      if (!ENV_FILE.test(text.slice(string.start, string.end))) continue;
      uses.add(useIn(readString(text, string) ?? "", string.key, depth + 1));
    }
    return uses.has("prints values") ? "prints values" : uses.has("opens") ? "opens" : "none";
  }
  if (!COMMAND_KEY.test(key)) return FILE_KEY.test(key) ? "opens" : "none";

  // A script that is being written may well mention the file.
  const { start, end } = hereDocumentIn(text);
  const command = text.slice(0, start) + text.slice(end);
  if (!ENV_FILE.test(command)) return "none";
  return PRINTS_VALUE.test(command) ? "prints values" : "opens";
}

/** The lines of a command's first here-document. It is empty if there is none. */
function hereDocumentIn(command: string): Span {
  const opening = /(?<!<)<<-? ?['"]?(\w+)/.exec(command);
  const start = opening ? command.indexOf("\n", opening.index) : -1;
  if (!opening || start < 0) return { start: 0, end: 0 };
  const end = `${command}\n`.indexOf(`\n${opening[1]}\n`, start);
  return { start, end: end < 0 ? command.length : end };
}

function valuesIn(text: string, key: string, use: Use, depth: number): Span[] {
  if (depth < MAX_DEPTH && looksLikeJson(text)) {
    return [...jsonStrings(text)].flatMap((string) => {
      const said = readString(text, string);
      // A reply that only begins like JSON can hold a raw line break between two quotes.
      if (said === undefined)
        return shifted(assignedValues(text.slice(string.start, string.end), "", use), string.start);
      return asWritten(text, string.start, valuesIn(said, string.key, use, depth + 1));
    });
  }

  const assigned = assignedValues(text, key, use);
  if (use !== "none" && COMMAND_KEY.test(key)) return joined([...assigned, ...substitutedValues(text)]);
  const holdsBareValues = (use !== "none" && PIECE_KEY.test(key)) || (use === "prints values" && key === "stdout");
  return holdsBareValues ? withBareLines(text, assigned) : assigned;
}

function assignedValues(text: string, key: string, use: Use): Span[] {
  const spans: Span[] = [];
  if (!text.includes("=")) return spans;
  const fileNamedAt = text.search(ENV_DOTFILE);
  // In `DEBUG=1 make deploy`, the rest of the line is the command, which a trace must show.
  const isCommand = COMMAND_KEY.test(key);
  const lines = isCommand ? hereDocumentIn(text) : { start: 0, end: text.length };

  ASSIGNMENT.lastIndex = 0;
  for (let match = ASSIGNMENT.exec(text); match; match = ASSIGNMENT.exec(text)) {
    const [, name = "", equals = ""] = match;
    const start = ASSIGNMENT.lastIndex;
    const isAmongLines = match.index >= lines.start && match.index < lines.end;
    const before = isAmongLines ? [AFTER_EXPORT] : [AFTER_EXPORT, AT_COMMAND_START];
    const isVariable =
      equals === "=" &&
      (name === name.toUpperCase() || before.some((sign) => endOf(sign, text, match.index) !== undefined));
    if (use === "none" && !isVariable) continue;

    const startsLine = isAmongLines && endOf(LINE_START, text, match.index) !== undefined;
    const isOfFile = use !== "none" && (startsLine || isVariable || (equals === "=" && text[match.index - 1] === '"'));
    const followsFileName = startsLine && fileNamedAt >= 0 && fileNamedAt < start;
    if (!isOfFile && !followsFileName && !(isVariable && IS_SECRET_NAME.test(name))) continue;
    if (!isOfFile && NOT_LITERAL.test(text.slice(start, start + 80))) continue;

    const isLine = startsLine && (isOfFile || followsFileName);
    const unquoted = isLine ? REST_OF_LINE : (UP_TO[text[match.index - 1] ?? ""] ?? WORD);
    const isClosingQuote = text[start] === text[match.index - 1];
    const end = (isClosingQuote ? undefined : endOf(QUOTED, text, start)) ?? endOf(unquoted, text, start) ?? start;
    const runsCommand = isCommand && !isAmongLines && /\$\(|`/.test(text.slice(start, end));
    if (!runsCommand && end - start >= (isOfFile || followsFileName ? 1 : MIN_SECRET_CHARS)) spans.push({ start, end });
    ASSIGNMENT.lastIndex = end;
  }
  return spans;
}

/** Both sides of each `s/old/new/` that sed or perl applies to an environment file. */
function substitutedValues(command: string): Span[] {
  const spans: Span[] = [];
  for (const { 0: statement, index: offset } of command.matchAll(SHELL_STATEMENT)) {
    if (!/\b(?:g?sed|perl) /.test(statement) || !ENV_FILE.test(statement)) continue;

    for (const { 2: old = "", 3: replacement = "", index } of statement.matchAll(SUBSTITUTION)) {
      let start = offset + index + "s/".length;
      for (const side of [old, replacement]) {
        // A variable's name stays in view, as does a command that the shell would run.
        const name = /^\^?\w+=/.exec(side)?.[0] ?? "";
        if (side !== name && !/\$\(|`/.test(side)) spans.push({ start: start + name.length, end: start + side.length });
        start += side.length + "/".length;
      }
    }
  }
  return spans;
}

/** In order, with those that overlap made one. */
function joined(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else result.push(span);
  }
  return result;
}

/** Adds the lines that assign nothing. An edit may replace a value alone, or a line from the middle of a long one. */
function withBareLines(text: string, assigned: Span[]): Span[] {
  const spans: Span[] = [];
  let next = 0;
  for (const { 0: line, index: start } of text.matchAll(/[^\r\n]+/g)) {
    const end = start + line.length;
    for (let span = assigned[next]; span && span.start < end; span = assigned[++next]) spans.push(span);
    const isBare = (spans.at(-1)?.end ?? 0) <= start && !/^[-+ ]?\s*(?:#|$|(?:export )?[A-Z_]+=$)/.test(line);
    if (isBare) spans.push({ start, end });
  }
  return spans;
}

function endOf(sticky: RegExp, text: string, position: number): number | undefined {
  sticky.lastIndex = position;
  return sticky.test(text) ? sticky.lastIndex : undefined;
}

function shifted(spans: Span[], by: number): Span[] {
  return spans.map(({ start, end }) => ({ start: start + by, end: end + by }));
}
