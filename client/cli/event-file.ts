import { isUtf8 } from "node:buffer";
import { findEvent, unknownEventMessage } from "../../shared/core/formats/events.ts";
import type { EventRow } from "../../shared/core/formats/format.ts";
import { MAX_JSON_DEPTH } from "../../shared/protocol/limits.ts";
import { readJsoncFile } from "../../shared/util/json/jsonc.ts";
import { isObject } from "../../shared/util/json/raw.ts";

/** Finds which event a saved payload is. The body is the file's own text, so its numbers and key order survive. */
export function readEventFile(file: string, bytes: Uint8Array, named?: string): { row: EventRow; body: string } {
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error(`${file} is not UTF-8 text. Save it as UTF-8.`);
  const { value: payload, json: body } = readJsoncFile(file, new TextDecoder().decode(bytes), {
    maxDepth: MAX_JSON_DEPTH,
  });
  if (!isObject(payload)) throw new Error(`${file} must hold one event, as a JSON object.`);

  const name = named ?? payload.hook_event_name ?? payload.event;
  if (typeof name !== "string") {
    throw new Error(`${file} names no event. Add "hook_event_name" or "event" to it, or use --event.`);
  }
  const row = findEvent(name);
  if (!row) throw new Error(unknownEventMessage(name));
  return { row, body };
}
