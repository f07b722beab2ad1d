import { JsonDocument, JsonError } from "../../protocol/document.ts";
import { INTERPRETED_CHARS, type Interpreter } from "../../protocol/inbound.ts";
import { isObject } from "../../util/json/raw.ts";
import { compileRegex } from "../match/regex.ts";

export interface Interpretation {
  /** The hints, and then the body as text. */
  body: string;
  names: string[];
}

/** Puts the hint of every interpreter that matches before the message's body. Returns nothing if none does. */
export function interpret(payload: JsonDocument, interpreters: readonly Interpreter[]): Interpretation | undefined {
  if (interpreters.length === 0) return undefined;
  const text = payload.string("body") ?? payload.member("body")?.text;
  if (text === undefined) return undefined;

  const start = text.slice(0, INTERPRETED_CHARS);
  const json = interpreters.some(({ field }) => field) ? jsonOf(payload.value.body) : undefined;
  const matching = interpreters.filter(({ field, pattern = "" }) =>
    field ? holds(json, field) : compileRegex(pattern)(start),
  );
  if (matching.length === 0) return undefined;

  return { body: [...matching.map(({ hint }) => hint), text].join("\n\n"), names: matching.map(({ name }) => name) };
}

/** A webhook's body may come parsed, or as the text that it was. */
function jsonOf(body: unknown): unknown {
  if (typeof body !== "string") return body;
  try {
    return JsonDocument.parse(body).value;
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

/** A field that holds `null` or `false` is present. In a list, a step of the path is an index. */
function holds(json: unknown, path: string): boolean {
  let value = json;
  for (const key of path.split(".")) {
    const canHold = isObject(value) || (Array.isArray(value) && key !== "length");
    if (!canHold || !Object.hasOwn(value as object, key)) return false;
    value = (value as Record<string, unknown>)[key];
  }
  return true;
}
