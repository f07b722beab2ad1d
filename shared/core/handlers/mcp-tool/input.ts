import { BODY_LIMIT } from "../../../protocol/body.ts";
import type { JsonDocument } from "../../../protocol/document.ts";
import { MAX_BODY_BYTES } from "../../../protocol/limits.ts";
import { cached } from "../../../util/cached.ts";
import { isObject, RawJson } from "../../../util/json/raw.ts";
import { compact } from "../../../util/json/scan.ts";
import { HandlerError } from "../handler-error.ts";

const PLACEHOLDER = /\$\{([A-Za-z_][\w.]*)\}/g;

/** A tool's arguments, with each `${a.b}` in a string replaced by that part of the event, as text. */
export function fillInput(input: Record<string, unknown>, payload: JsonDocument): Record<string, unknown> {
  const texts = new Map<string, string>();
  let filledChars = 0;

  const lookUp = (_: string, path: string): string => {
    const text = cached(texts, path, () => textAt(payload, path));
    filledChars += text.length;
    if (filledChars > MAX_BODY_BYTES) throw new HandlerError("not_started", `The tool's input is over ${BODY_LIMIT}.`);
    return text;
  };
  const fillMembers = (object: Record<string, unknown>): Record<string, unknown> =>
    Object.fromEntries(Object.entries(object).map(([key, value]) => [key, fill(value)]));
  const fill = (value: unknown): unknown => {
    if (typeof value === "string") return value.replace(PLACEHOLDER, lookUp);
    if (Array.isArray(value)) return value.map(fill);
    return isObject(value) ? fillMembers(value) : value;
  };

  return fillMembers(input);
}

/** Read from the event's own text, so that big integers and key order survive. */
function textAt(payload: JsonDocument, path: string): string {
  let found = new RawJson(payload.text);
  for (const key of path.split(".")) {
    const item = /^\d+$/.test(key) ? found.items()[Number(key)] : undefined;
    const next = item ?? found.member(key);
    if (!next || next.text === "null") return "";
    found = next;
  }
  return found.text.startsWith('"') ? JSON.parse(found.text) : compact(found.text);
}
