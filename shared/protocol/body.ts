import { isUtf8 } from "node:buffer";
import { byDeadline, TIMED_OUT } from "../util/deadline.ts";
import { decodeUtf8 } from "../util/utf8.ts";
import { JsonDocument, JsonError } from "./document.ts";
import { GatewayError } from "./errors.ts";
import { MAX_BODY_BYTES } from "./limits.ts";

type Message = Pick<Request | Response, "headers" | "body" | "arrayBuffer">;
type HasHeaders = { headers: Pick<Headers, "get"> };

const START_BYTES = 8192;
const GZIP_START = [0x1f, 0x8b];
const BOM_FIRST_BYTE = 0xef;
/** Cloudflare itself refuses a larger request on most plans. */
const MAX_DISCARDED_BYTES = 200 * 2 ** 20;
/** An upload is given up, whatever its deadline, once nothing has come for this long. It holds memory that others need. */
const STALL_MS = 15_000;
const STEP_BYTES = 128 * 1024;

export const BODY_LIMIT = `the limit of ${MAX_BODY_BYTES / 2 ** 20} MiB`;

/** Hears of a body's size before that much is held: once if it is known, else as it grows. It may wait, or throw. */
export type Reserve = (bytes: number, isWhole: boolean) => Promise<void> | undefined;

export interface Upload {
  deadlineAtMs?: number;
  reserve?: Reserve;
}

/** Wraps each wait for more of a body, and so can limit it. */
type Wait = <T>(read: Promise<T>) => Promise<T>;

/** The whole body, or nothing if it is over the limit. The rest of such a body is left unread. */
export async function readBounded(
  message: Message,
  reserve?: Reserve,
  wait: Wait = (read) => read,
): Promise<Uint8Array | undefined> {
  const { headers, body } = message;
  // A compressed body's length says nothing of what it unpacks to.
  const stated = headers.has("content-encoding") ? null : headers.get("content-length");
  if (stated === null) return body ? readUnknownLength(body, reserve, wait) : new Uint8Array();

  const length = Number(stated);
  if (length > MAX_BODY_BYTES) return undefined;
  await reserve?.(length, true);
  return body && length > STEP_BYTES
    ? readInSteps(body, length, wait)
    : new Uint8Array(await wait(message.arrayBuffer()));
}

/** Fills one buffer, which each read takes over and hands back. */
async function readInSteps(body: ReadableStream, length: number, wait: Wait): Promise<Uint8Array> {
  const reader = body.getReader({ mode: "byob" });
  let buffer = new ArrayBuffer(length);
  for (let filled = 0; filled < length; ) {
    const step = new Uint8Array(buffer, filled, Math.min(STEP_BYTES, length - filled));
    const { value } = await wait(reader.read(step));
    if (!value?.length) throw new GatewayError("unreadable", "The body is shorter than its Content-Length says.");
    buffer = value.buffer;
    filled += value.length;
  }
  // Only a body that is read to its end leaves its connection fit for another request.
  await wait(reader.read(new Uint8Array(1)));
  return new Uint8Array(buffer);
}

async function readUnknownLength(
  body: ReadableStream<Uint8Array>,
  reserve: Reserve | undefined,
  wait: Wait,
): Promise<Uint8Array | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunksOf(body, wait)) {
    size += chunk.byteLength;
    if (size > MAX_BODY_BYTES) return undefined;
    await reserve?.(size, false);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** If a wait fails the body stays locked, so that nobody waits for it again. */
async function* chunksOf(body: ReadableStream<Uint8Array>, wait: Wait): AsyncGenerator<Uint8Array> {
  const reader = body.getReader();
  for (let next = await wait(reader.read()); !next.done; next = await wait(reader.read())) {
    let wantsMore = false;
    try {
      yield next.value;
      wantsMore = true;
    } finally {
      if (!wantsMore) reader.releaseLock();
    }
  }
}

/** Waits for an upload until its deadline, or until it stalls. `what` starts the error's sentence. */
function waitForUpload(what: string, deadlineAtMs = Number.POSITIVE_INFINITY): Wait {
  return async (read) => {
    const result = await byDeadline(read, Math.min(deadlineAtMs, Date.now() + STALL_MS));
    if (result !== TIMED_OUT) return result;
    throw new GatewayError(
      "upload_timeout",
      `${what} did not arrive whole in time. Check the connection, and send it again.`,
    );
  };
}

/** Reads a request's text. `what` starts the error's sentence, as in "The event". */
export async function readText(request: Message, what: string): Promise<string> {
  return decode(await readBounded(request, undefined, waitForUpload(what)), request, what);
}

export async function readBytes(request: Message, what: string, upload: Upload): Promise<Uint8Array> {
  const bytes = await readBounded(request, upload.reserve, waitForUpload(what, upload.deadlineAtMs));
  if (!bytes) throw new GatewayError("too_large", `${what} is over ${BODY_LIMIT}.`);
  return bytes;
}

/** Reads a request's JSON object. */
export async function readDocument(request: Message, what: string, upload: Upload = {}): Promise<JsonDocument> {
  const bytes = await readBounded(request, upload.reserve, waitForUpload(what, upload.deadlineAtMs));
  return parseDocument(bytes, request, what);
}

/** A request's JSON object, from a body that was read. No bytes stand for one that was over the limit. */
export function parseDocument(bytes: Uint8Array | undefined, request: HasHeaders, what: string): JsonDocument {
  try {
    return JsonDocument.parse(decode(bytes, request, what), bytes?.[0] === BOM_FIRST_BYTE ? undefined : bytes);
  } catch (error) {
    throw error instanceof JsonError ? new GatewayError("unreadable", `${what} ${error.message}.`) : error;
  }
}

function decode(bytes: Uint8Array | undefined, { headers }: HasHeaders, what: string): string {
  if (!bytes || bytes.length > MAX_BODY_BYTES) throw new GatewayError("too_large", `${what} is over ${BODY_LIMIT}.`);
  if (isUtf8(bytes)) return decodeUtf8(bytes);

  const encoding = GZIP_START.every((byte, index) => bytes[index] === byte) ? "gzip" : headers.get("content-encoding");
  if (encoding && encoding !== "identity") {
    throw new GatewayError("unreadable", `${what} is compressed (${encoding}). Send it uncompressed.`);
  }
  throw new GatewayError("unreadable", `${what} is not UTF-8. Save or send it as UTF-8.`);
}

/**
 * Reads what is left of a request, and returns the start of that. A client that is still sending when we answer
 * sees a reset, and not the answer.
 */
export async function discardBody({ body }: Pick<Request, "body">, deadlineAtMs?: number): Promise<string> {
  let start = "";
  let size = 0;
  try {
    for await (const chunk of body && !body.locked ? chunksOf(body, waitForUpload("The body", deadlineAtMs)) : []) {
      if (size < START_BYTES) start += Buffer.from(chunk.subarray(0, START_BYTES)).toString();
      size += chunk.byteLength;
      if (size > MAX_DISCARDED_BYTES) break;
    }
  } catch {
    // The client has gone, or stalled.
  }
  return start;
}
