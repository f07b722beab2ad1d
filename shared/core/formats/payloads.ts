import * as z from "zod";
import type { JsonDocument } from "../../protocol/document.ts";
import { describeFinding, findingsOf, GatewayError } from "../../protocol/errors.ts";
import { cached } from "../../util/cached.ts";
import { isObject } from "../../util/json/raw.ts";
import { MAX_PATH_CHARS } from "../match/glob.ts";
import type { EventRow } from "./format.ts";

/**
 * The id goes into its object's name as JSON, and Cloudflare tells an object no name that is over 1,024 bytes.
 * @limit Events: A session id of up to 256 characters, written as JSON
 */
const MAX_SESSION_ID_BYTES = 800;
const SessionIdSchema = z
  .string()
  .max(256)
  .refine(
    (id) => /^[\w-]*$/.test(id) || new TextEncoder().encode(JSON.stringify(id)).length <= MAX_SESSION_ID_BYTES,
    `Too long: it may take ${MAX_SESSION_ID_BYTES} bytes as JSON`,
  );

/**
 * Checks only the fields that decide which hooks run, since payloads grow between an agent's releases.
 * `nameField` is where the format repeats the event's name.
 */
export function payloadChecker(
  nameField: string,
  extra: z.ZodRawShape = {},
): (payload: JsonDocument, row: EventRow) => void {
  const schemas = new Map<EventRow, z.ZodType>();
  const schemaFor = (row: EventRow): z.ZodType =>
    z.object({
      [nameField]: z.literal(row.name, `Expected "${row.name}", the event in the URL`).optional(),
      session_id: SessionIdSchema.nullish(),
      ...(row.matcherTarget && { [row.matcherTarget]: z.string().max(MAX_PATH_CHARS).nullish() }),
      ...extra,
    });

  return (payload, row) => {
    const { error } = cached(schemas, row, () => schemaFor(row)).safeParse(payload.value);
    if (!error) return;
    const details = findingsOf(error).slice(0, 10);
    throw new GatewayError("unreadable", `The event is not valid. ${details.map(describeFinding).join("; ")}`, {
      details,
    });
  };
}

/** The first of these members that holds a string. */
export function firstString(object: unknown, keys: readonly string[]): string | undefined {
  if (!isObject(object)) return undefined;
  return keys.map((key) => object[key]).find((value) => typeof value === "string");
}
