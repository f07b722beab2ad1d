import { printParseErrorCode, visit } from "jsonc-parser";
import { MAX_CONFIG_BYTES, MAX_JSON_DEPTH } from "../../../../protocol/limits.ts";
import { type Path, type Report, UnusableFile } from "./report.ts";

/** Several times what a thousand hooks need. It also bounds how many findings a file can cause. */
const MAX_VALUES = 50_000;
const MAX_REPEATED_KEY_WARNINGS = 20;

const SYNTAX_ADVICE: Record<string, string> = {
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

type Container = unknown[] | Record<string, unknown>;

/** Parses JSON as people save it, with a BOM, comments and trailing commas. Throws an `UnusableFile`. */
export function parseJsonc(saved: string, report: Report): unknown {
  const text = saved.replace(/^\uFEFF/, "");
  if (text.length > MAX_CONFIG_BYTES) throw unusable(`The file is over the limit of ${MAX_CONFIG_BYTES} bytes.`);
  if (text.trim() === "") throw unusable('The file is empty. A file with no hooks is {"hooks": {}}.');
  if (text.includes("\0")) throw unusable("The file holds NUL bytes, as UTF-16 does. Save it as UTF-8.");

  const root: unknown[] = [];
  const open: Container[] = [root];
  const seen = { values: 0, repeatedKeys: 0, comment: false, trailingComma: false };
  let key = "";
  let lineOfComma: number | undefined;

  const add = (value: unknown): void => {
    if (++seen.values > MAX_VALUES) throw unusable(`The file holds more than the limit of ${MAX_VALUES} values.`);
    const parent = open.at(-1) as Container;
    if (Array.isArray(parent)) parent.push(value);
    // Assignment would treat `__proto__` as the prototype.
    else Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
    lineOfComma = undefined;
  };
  const begin = (container: Container): void => {
    if (open.length > MAX_JSON_DEPTH) throw unusable(`The file nests deeper than ${MAX_JSON_DEPTH} levels.`);
    add(container);
    open.push(container);
  };
  const end = (): void => {
    if (lineOfComma !== undefined) tolerate("trailingComma", "a trailing comma", lineOfComma);
    lineOfComma = undefined;
    open.pop();
  };
  const tolerate = (kind: "comment" | "trailingComma", what: string, line: number): void => {
    if (!seen[kind]) report.warn([], `Line ${line + 1} has ${what}. Hookyard reads it, but it is not standard JSON.`);
    seen[kind] = true;
  };
  const enterMember = (name: string, line: number, parentPath: () => Path): void => {
    key = name;
    if (!Object.hasOwn(open.at(-1) as Container, name) || ++seen.repeatedKeys > MAX_REPEATED_KEY_WARNINGS) return;
    report.warn(
      [...parentPath(), name],
      `This key comes again on line ${line + 1}, and only its last value counts. Merge the values into one.`,
    );
  };

  visit(
    text,
    {
      onObjectBegin: () => begin({}),
      onArrayBegin: () => begin([]),
      onObjectEnd: end,
      onArrayEnd: end,
      onLiteralValue: add,
      onObjectProperty: (name, _offset, _length, line, _column, parentPath) => enterMember(name, line, parentPath),
      onComment: (_offset, _length, line) => tolerate("comment", "a comment", line),
      onSeparator: (separator, _offset, _length, line) => {
        if (separator === ",") lineOfComma = line;
      },
      onError: (code, _offset, _length, line, column) => {
        const advice = SYNTAX_ADVICE[printParseErrorCode(code)] ?? "a key or value is missing or malformed";
        throw unusable(`Not valid JSON at line ${line + 1}, column ${column + 1}: ${advice}.`);
      },
    },
    { allowTrailingComma: true },
  );
  return root[0];
}

function unusable(message: string): UnusableFile {
  return new UnusableFile([], message);
}
