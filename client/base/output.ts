import type { Finding } from "../../shared/protocol/errors.ts";

/** Control characters, and the marks that reorder or break text. A terminal would obey them. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

export type Cell = string | number | boolean | undefined;

/** A table's columns, by heading. */
export type Columns<Row> = Record<string, (row: Row) => Cell>;

export interface OutputOptions {
  json?: boolean;
}

/** For `command.option(...JSON_OPTION)`. */
export const JSON_OPTION = ["--json", "print JSON"] as const;

/** The text on one line, with what a terminal would obey spelled out as JSON escapes. */
function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const short = JSON.stringify(character).slice(1, -1);
    return short === character ? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}` : short;
  });
}

/** Prints each argument as one line, so that no user's text can pass for a line of ours. */
export function print(...lines: string[]): void {
  process.stdout.write(linesOf(lines));
}

/** Like `print`, on standard error. */
export function warn(...lines: string[]): void {
  process.stderr.write(linesOf(lines));
}

export function printJson(value: unknown): void {
  process.stdout.write(linesOf(JSON.stringify(value ?? null, null, 2).split("\n")));
}

/** Prints the value under `--json`, and otherwise the lines that describe it. */
export function printResult(value: unknown, { json }: OutputOptions, ...lines: string[]): void {
  if (json) printJson(value);
  else print(...lines);
}

/** Prints the rows under `--json`, and otherwise a table of them or the `empty` message. */
export function printTable<Row>(
  rows: readonly Row[],
  columns: Columns<Row>,
  { json, empty = "None." }: OutputOptions & { empty?: string } = {},
): void {
  if (json) printJson(rows);
  else process.stdout.write(linesOf(rows.length === 0 ? [empty] : tableLines(rows, columns)));
}

export function tableLines<Row>(rows: readonly Row[], columns: Columns<Row>): string[] {
  const headings = Object.keys(columns).map((heading) => heading.toUpperCase());
  const cells = rows.map((row) => Object.values(columns).map((cell) => printable(String(cell(row) ?? "-"))));
  const grid = [headings, ...cells];
  const widths = headings.map((_, column) => grid.reduce((max, line) => Math.max(max, line[column]?.length ?? 0), 0));

  const last = headings.length - 1;
  return grid.map((line) =>
    line.map((cell, column) => (column === last ? cell : cell.padEnd(widths[column] ?? 0))).join("  "),
  );
}

/** `count(2, "hook")` is "2 hooks". */
export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

export function findingLine({ path, message }: Finding): string {
  return path === "" ? `  ${message}` : `  ${path}: ${message}`;
}

function linesOf(lines: readonly string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join("");
}

/** The start of a long text, and how much was left out. */
export function shorten(text: string, maxChars: number): string {
  return text.length > maxChars ? `${text.slice(0, maxChars)} [${text.length - maxChars} more characters]` : text;
}
