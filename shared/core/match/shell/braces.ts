import { SOME_NAME } from "./command.ts";

const MAX_RANGE_ITEMS = 26;

/** The choices of one `{a,b}` or `{1..3}`, still as shell text. Braces inside them are left for the next round. */
export function braceChoices(text: string): string[] {
  const body = text.slice(1, -1);
  const choices: string[] = [];
  let start = 0;
  let depth = 0;

  for (const { 0: token, index } of body.matchAll(/\\.|'[^']*'|"[^"]*"|[{},]/gs)) {
    if (token === "{") depth++;
    else if (token === "}") depth--;
    else if (token === "," && depth === 0) {
      choices.push(body.slice(start, index));
      start = index + 1;
    }
  }
  return choices.length > 0 ? [...choices, body.slice(start)] : rangeOf(body);
}

function rangeOf(body: string): string[] {
  const numbers = /^(0|[1-9]\d*)\.\.(0|[1-9]\d*)$/.exec(body)?.slice(1).map(Number);
  const letters = /^[a-z]\.\.[a-z]$/.test(body) ? [body.charCodeAt(0), body.charCodeAt(3)] : undefined;
  const [first = 0, last = -1] = numbers ?? letters ?? [];
  if (last < first || last - first >= MAX_RANGE_ITEMS) return [SOME_NAME];

  return Array.from({ length: last - first + 1 }, (_, step) =>
    numbers ? String(first + step) : String.fromCharCode(first + step),
  );
}
