import { isUtf8 } from "node:buffer";
import { printParseErrorCode, visit } from "jsonc-parser";
import type { EventRow } from "../../shared/core/formats/dialect.ts";
import { findEvent, unknownEventMessage } from "../../shared/core/formats/events.ts";
import { MAX_JSON_DEPTH } from "../../shared/protocol/limits.ts";
import { isObject } from "../../shared/util/json/raw.ts";

/** Finds which event a saved payload is. The body is the file's own text, so its numbers and key order survive. */
export function readEventFile(file: string, bytes: Uint8Array, named?: string): { row: EventRow; body: string } {
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error(`${file} is not UTF-8 text. Save it as UTF-8.`);
  const text = new TextDecoder().decode(bytes);
  if (text.trim() === "") throw new Error(`${file} is empty.`);

  const body = standardJson(file, text);
  const payload: unknown = JSON.parse(body);
  if (!isObject(payload)) throw new Error(`${file} must hold one event, as a JSON object.`);

  const name = named ?? payload.hook_event_name ?? payload.event;
  if (typeof name !== "string") {
    throw new Error(`${file} names no event. Add "hook_event_name" or "event" to it, or use --event.`);
  }
  const row = findEvent(name);
  if (!row) throw new Error(unknownEventMessage(name));
  return { row, body };
}

/** The text without the comments and trailing commas that people write and the gateway refuses. */
function standardJson(file: string, text: string): string {
  const cuts: { start: number; end: number }[] = [];
  let openComma: number | undefined;
  let depth = 0;

  const onValue = (): void => {
    openComma = undefined;
  };
  const onBegin = (): void => {
    if (++depth > MAX_JSON_DEPTH) throw new Error(`${file} nests deeper than the limit of ${MAX_JSON_DEPTH} levels.`);
    onValue();
  };
  const onEnd = (): void => {
    if (openComma !== undefined) cuts.push({ start: openComma, end: openComma + 1 });
    depth -= 1;
    onValue();
  };

  visit(
    text,
    {
      onObjectBegin: onBegin,
      onArrayBegin: onBegin,
      onObjectEnd: onEnd,
      onArrayEnd: onEnd,
      onLiteralValue: onValue,
      onComment: (start, length) => cuts.push({ start, end: start + length }),
      onSeparator(separator, offset) {
        if (separator === ",") openComma = offset;
      },
      onError(code, _offset, _length, line, column) {
        const place = `line ${line + 1}, column ${column + 1}`;
        const fault = printParseErrorCode(code)
          .replace(/\B[A-Z]/g, " $&")
          .toLowerCase();
        if (fault === "end of file expected") throw new Error(`${file} must hold one event, but goes on at ${place}.`);
        throw new Error(`${file} is not valid JSON at ${place}: ${fault}.`);
      },
    },
    { allowTrailingComma: true },
  );

  cuts.sort((a, b) => a.start - b.start);
  return [0, ...cuts.map(({ end }) => end)].map((from, index) => text.slice(from, cuts[index]?.start)).join("");
}
