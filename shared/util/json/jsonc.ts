import { printParseErrorCode, visit } from "jsonc-parser";

const MAX_DEPTH = 128;
const MAX_REPEATED_KEYS = 20;

const ADVICE: Record<string, string> = {
  InvalidSymbol: 'this is no JSON value. Put text in straight double quotes ("), and remove any Markdown fence',
  InvalidEscapeCharacter: "a backslash in a string has to be doubled",
  InvalidUnicode: "a backslash in a string has to be doubled",
  UnexpectedEndOfString: "a string is not closed on its line",
  InvalidCharacter: "a tab or other control character in a string has to be escaped",
  CommaExpected: "a comma is missing",
  ColonExpected: "a colon is missing",
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  EndOfFileExpected: "there is more text after the closing }",
};
const INNER_QUOTE_ADVICE = 'a double quote ends the string too early. Escape each one inside it, as \\"';

export interface Jsonc {
  value: unknown;
  /** The text as standard JSON. Its numbers and the order of its keys are as they were written. */
  json: string;
  /** The line of the first comment and of the first trailing comma. Lines count from 1. */
  commentLine?: number;
  trailingCommaLine?: number;
  /** The first few keys that come again in their object, where only the last value counts. */
  repeatedKeys: { path: (string | number)[]; line: number }[];
}

export interface JsoncOptions {
  maxValues?: number;
  maxDepth?: number;
  /** The value of a text that holds only white space and comments. Without it, that is an error. */
  ifBlank?: object;
}

/** Its message goes on from the name of what was read, as in `${file} ${message}`. */
export class JsoncError extends Error {}

/** Reads JSON as people save it, with a BOM, comments and trailing commas. Throws a `JsoncError`. */
export function readJsonc(saved: string, options: JsoncOptions = {}): Jsonc {
  const { maxValues = Infinity, maxDepth = MAX_DEPTH, ifBlank } = options;
  const text = saved.replace(/^\uFEFF/, "");
  if (text.trim() === "" && !ifBlank) throw new JsoncError("is empty.");
  if (text.includes("\0")) throw new JsoncError("holds NUL bytes, as UTF-16 does. Save it as UTF-8.");

  const found: Omit<Jsonc, "value" | "json"> = { repeatedKeys: [] };
  const cuts: { start: number; end: number }[] = [];
  /** The keys of each object or array that is open. */
  const open: Set<string>[] = [];
  let values = 0;
  let comma: { offset: number; line: number } | undefined;
  let stringEnd: number | undefined;

  const onValue = (): void => {
    if (++values > maxValues) throw new JsoncError(`holds more than the limit of ${maxValues} values.`);
    comma = undefined;
  };
  const onBegin = (): void => {
    if (open.push(new Set()) > maxDepth) throw new JsoncError(`nests deeper than the limit of ${maxDepth} levels.`);
    onValue();
  };
  const onEnd = (): void => {
    if (comma) cuts.push({ start: comma.offset, end: comma.offset + 1 });
    found.trailingCommaLine ??= comma?.line;
    comma = undefined;
    open.pop();
  };

  visit(
    text,
    {
      onObjectBegin: onBegin,
      onArrayBegin: onBegin,
      onObjectEnd: onEnd,
      onArrayEnd: onEnd,
      onLiteralValue(value, offset, length) {
        onValue();
        if (typeof value === "string") stringEnd = offset + length;
      },
      onObjectProperty(key, _offset, _length, line, _column, parentPath) {
        if (open.at(-1)?.has(key) && found.repeatedKeys.length < MAX_REPEATED_KEYS) {
          found.repeatedKeys.push({ path: [...parentPath(), key], line: line + 1 });
        }
        open.at(-1)?.add(key);
      },
      onComment(start, length, line) {
        cuts.push({ start, end: start + length });
        found.commentLine ??= line + 1;
      },
      onSeparator(separator, offset, _length, line) {
        if (separator === ",") comma = { offset, line: line + 1 };
      },
      onError(code, offset, _length, line, column) {
        const isInString = stringEnd !== undefined && stringGoesOn(text, stringEnd, offset);
        const advice = isInString ? INNER_QUOTE_ADVICE : ADVICE[printParseErrorCode(code)];
        const place = `line ${line + 1}, column ${column + 1}`;
        throw new JsoncError(`is not valid JSON at ${place}: ${advice ?? "a key or value is missing or malformed"}.`);
      },
    },
    { allowTrailingComma: true, allowEmptyContent: ifBlank !== undefined },
  );

  cuts.sort((a, b) => a.start - b.start);
  const json = [0, ...cuts.map(({ end }) => end)].map((from, index) => text.slice(from, cuts[index]?.start)).join("");
  return { ...found, json, value: values === 0 ? ifBlank : JSON.parse(json) };
}

/** As `readJsonc`, with errors that name the file. */
export function readJsoncFile(file: string, text: string, options?: JsoncOptions): Jsonc {
  try {
    return readJsonc(text, options);
  } catch (error) {
    throw error instanceof JsoncError ? new Error(`${file} ${error.message}`) : error;
  }
}

/** Whether the fault is text that follows a string on its line, runs up to another quote, and is not the next item. */
function stringGoesOn(text: string, stringEnd: number, faultOffset: number): boolean {
  if (!/^ *$/.test(text.slice(stringEnd, faultOffset))) return false;
  const [rest = ""] = text.slice(stringEnd).split("\n", 1);
  return rest.includes('"') && !/^(?: +"|[ ;.]*"[^"]*" *:)/.test(rest);
}
