import { masked } from "../../../protocol/redacted.ts";
import { closingQuote } from "../../../util/json/scan.ts";
import type { Span } from "../../../util/text.ts";
import { labelled } from "../../formats/description.ts";

/** JSON text with what is found in its strings and numbers masked. Keys, and all that is not masked, keep their bytes. */
export function redactJson(json: string, find: (text: string) => Span[]): string {
  const valueStart = /"|-?\d[\d.eE+-]*/g;
  const colon = /\s*:/y;
  let redacted = "";
  let copied = 0;
  let key = "";

  for (let hit = valueStart.exec(json); hit; hit = valueStart.exec(json)) {
    const isString = hit[0] === '"';
    if (isString) valueStart.lastIndex = closingQuote(json, hit.index) + 1;
    const text: string = isString ? JSON.parse(json.slice(hit.index, valueStart.lastIndex)) : hit[0];
    colon.lastIndex = valueStart.lastIndex;
    if (colon.test(json)) {
      key = text;
      continue;
    }

    const spans = [...find(text), ...foundBesideKey(key, text, find)].sort((a, b) => a.start - b.start);
    key = "";
    if (spans.length === 0) continue;
    redacted += json.slice(copied, hit.index) + JSON.stringify(masked(text, spans));
    copied = valueStart.lastIndex;
  }
  return redacted + json.slice(copied);
}

function foundBesideKey(key: string, text: string, find: (text: string) => Span[]): Span[] {
  const both = labelled(key, text);
  if (both === undefined) return [];
  const shift = both.length - text.length;
  return find(both).flatMap(({ start, end }) =>
    end > shift ? { start: Math.max(0, start - shift), end: end - shift } : [],
  );
}
