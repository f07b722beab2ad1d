/**
 * Finds values in JSON text without building them, so that the parts we do not change keep their bytes.
 * `JSON.parse` would round big integers and move numeric keys to the front.
 */

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;

export interface Span {
  start: number;
  end: number;
}

/** Calls `visit` at each bracket, brace and comma outside a string, with the depth inside it. */
function walk(text: string, visit: (code: number, index: number, depth: number) => void): void {
  let depth = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) index = closingQuote(text, index);
    else if (code === OPEN_BRACE || code === OPEN_BRACKET) visit(code, index, ++depth);
    else if (code === CLOSE_BRACE || code === CLOSE_BRACKET) visit(code, index, depth--);
    else if (code === COMMA) visit(code, index, depth);
  }
}

/** Where the string ends that starts at this quote. */
export function closingQuote(text: string, opening: number): number {
  for (let index = text.indexOf('"', opening + 1); index !== -1; index = text.indexOf('"', index + 1)) {
    let before = index - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((index - before) % 2 === 1) return index;
  }
  return text.length;
}

/** How deep the text nests and about how many values it holds. It need not be valid. */
export function measure(text: string): { depth: number; values: number } {
  const size = { depth: 0, values: 0 };
  walk(text, (code, _, depth) => {
    if (depth > size.depth) size.depth = depth;
    if (code !== CLOSE_BRACE && code !== CLOSE_BRACKET) size.values++;
  });
  return size;
}

/** The items of a valid array, or the `"key": value` pairs of a valid object. */
export function childSpans(text: string): Span[] {
  const spans: Span[] = [];
  let start = 0;
  walk(text, (code, index, depth) => {
    if (depth !== 1) return;
    if (code !== OPEN_BRACE && code !== OPEN_BRACKET) spans.push({ start, end: index });
    start = index + 1;
  });
  return spans.filter((span) => text.slice(span.start, span.end).trim() !== "");
}

/** Where each member's value stands in a valid object. Of two equal keys the last counts, as in `JSON.parse`. */
export function memberSpans(text: string): Map<string, Span[]> {
  const members = new Map<string, Span[]>();
  for (const { start, end } of childSpans(text)) {
    const opening = text.indexOf('"', start);
    const closing = closingQuote(text, opening);
    const key: string = JSON.parse(text.slice(opening, closing + 1));
    const spans = members.get(key) ?? [];
    spans.push({ start: text.indexOf(":", closing) + 1, end });
    members.set(key, spans);
  }
  return members;
}

/** Valid JSON without the white space between its tokens. */
export function compact(text: string): string {
  let result = "";
  let index = 0;
  while (index < text.length) {
    const found = text.indexOf('"', index);
    const opening = found === -1 ? text.length : found;
    const end = closingQuote(text, opening) + 1;
    result += text.slice(index, opening).replace(/\s+/g, "") + text.slice(opening, end);
    index = end;
  }
  return result;
}
