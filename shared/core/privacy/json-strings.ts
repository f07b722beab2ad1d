import { closingQuote } from "../../util/json/scan.ts";
import { type Span, tryParseJson } from "../../util/text.ts";

/** The inside of a string in a JSON text. */
export interface JsonString extends Span {
  /** The name of the member that it is, or of the list that it is in. */
  key: string;
}

const JSON_START = /^\s*(?:\{\s*"|\[\s*["{[])/;
const AFTER_KEY = /\s*:/y;

export function looksLikeJson(text: string): boolean {
  return JSON_START.test(text);
}

/** The strings that are values. The text may have been cut off anywhere. */
export function* jsonStrings(text: string): Generator<JsonString> {
  let key = "";
  for (let start = text.indexOf('"') + 1; start > 0; ) {
    const end = closingQuote(text, start - 1);
    AFTER_KEY.lastIndex = end + 1;
    if (AFTER_KEY.test(text)) key = text.slice(start, end);
    else yield { key, start, end };
    start = text.indexOf('"', end + 1) + 1;
  }
}

/** What the string says, less an escape that was cut in two. If it is not JSON after all, there is nothing. */
export function readString(text: string, { start, end }: Span): string | undefined {
  const written = text.slice(start, end);
  const whole = end < text.length ? written : written.slice(0, escapeStart(written, written.length));
  return tryParseJson(`"${whole}"`) as string | undefined;
}

/** Turns ordered spans of what a string says into spans of the text in which it is written from `start` on. */
export function asWritten(text: string, start: number, spans: readonly Span[]): Span[] {
  let [read, written] = [0, start];
  const advance = (to: number): number => {
    for (; read < to; read++) written += text[written] === "\\" ? escapeLength(text, written) : 1;
    return written;
  };
  return spans.map((span) => ({ start: advance(span.start), end: advance(span.end) }));
}

/** Where the escape begins that a cut at this position would split. If there is none, the position itself. */
export function escapeStart(text: string, position: number): number {
  for (let at = position - 1; at >= 0 && at > position - 6; at--) {
    if (text[at] === "\\") return !isEscaped(text, at) && at + escapeLength(text, at) > position ? at : position;
  }
  return position;
}

function escapeLength(text: string, backslash: number): number {
  return text[backslash + 1] === "u" ? 6 : 2;
}

function isEscaped(text: string, position: number): boolean {
  let first = position;
  while (text[first - 1] === "\\") first--;
  return (position - first) % 2 === 1;
}
