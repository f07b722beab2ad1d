import { JsonDocument, JsonError } from "./document.ts";
import { GatewayError } from "./errors.ts";
import { MAX_BODY_BYTES } from "./limits.ts";

type Message = Pick<Request | Response, "headers" | "body" | "arrayBuffer">;

const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });
const START_BYTES = 8192;
const GZIP_START = [0x1f, 0x8b];
const BOM_FIRST_BYTE = 0xef;
/** Cloudflare itself refuses a larger request on most plans. */
const MAX_DISCARDED_BYTES = 200 * 2 ** 20;

export const BODY_LIMIT = `the limit of ${MAX_BODY_BYTES / 2 ** 20} MiB`;

/** Hears of a body's size before that much is held: once if it is known, else as it grows. It may wait, or throw. */
export type Reserve = (bytes: number, isWhole: boolean) => Promise<void> | undefined;

/** The whole body, or nothing if it is over the limit. The rest of such a body is left unread. */
export async function readBounded(message: Message, reserve?: Reserve): Promise<Uint8Array | undefined> {
  // A compressed body's length says nothing of what it unpacks to.
  const length = message.headers.has("content-encoding") ? null : message.headers.get("content-length");
  if (length !== null) {
    if (Number(length) > MAX_BODY_BYTES) return undefined;
    await reserve?.(Number(length), true);
    return new Uint8Array(await message.arrayBuffer());
  }

  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of message.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.byteLength;
    if (size > MAX_BODY_BYTES) return undefined;
    await reserve?.(size, false);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Reads a request's text. `what` starts the error's sentence, as in "The event". */
export async function readText(request: Message, what: string): Promise<string> {
  return decode(await readBounded(request), request, what);
}

/** Reads a request's JSON object. */
export async function readDocument(request: Message, what: string, reserve?: Reserve): Promise<JsonDocument> {
  const bytes = await readBounded(request, reserve);
  try {
    return JsonDocument.parse(decode(bytes, request, what), bytes?.[0] === BOM_FIRST_BYTE ? undefined : bytes);
  } catch (error) {
    throw error instanceof JsonError ? new GatewayError("unreadable", `${what} ${error.message}.`) : error;
  }
}

function decode(bytes: Uint8Array | undefined, { headers }: Message, what: string): string {
  if (!bytes) throw new GatewayError("too_large", `${what} is over ${BODY_LIMIT}.`);
  try {
    return UTF8.decode(bytes);
  } catch {
    const encoding = GZIP_START.every((byte, index) => bytes[index] === byte)
      ? "gzip"
      : headers.get("content-encoding");
    if (encoding && encoding !== "identity") {
      throw new GatewayError("unreadable", `${what} is compressed (${encoding}). Send it uncompressed.`);
    }
    throw new GatewayError("unreadable", `${what} is not UTF-8. Save or send it as UTF-8.`);
  }
}

/**
 * Reads what is left of a request, and returns the start of that. A client that is still sending when we answer
 * sees a reset, and not the answer.
 */
export async function discardBody({ body }: Pick<Request, "body">): Promise<string> {
  let start = "";
  let size = 0;
  try {
    for await (const chunk of body && !body.locked ? body : []) {
      if (size < START_BYTES) start += Buffer.from(chunk.subarray(0, START_BYTES)).toString();
      size += chunk.byteLength;
      if (size > MAX_DISCARDED_BYTES) break;
    }
  } catch {
    // The client has gone.
  }
  return start;
}
