// Firewalls refuse requests that quote shell commands, which are the very events that matter most. So a device deflates
// all that it sends, and says so in a header of our own: with Content-Encoding, a firewall would unpack it again.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { tryParseJson } from "../util/text.ts";
import { readBytes, type Upload } from "./body.ts";
import { GatewayError } from "./errors.ts";
import { HEADER } from "./headers.ts";
import { MAX_BODY_BYTES } from "./limits.ts";

/** The largest event, with what a device sends beside it. */
const MAX_UNPACKED_BYTES = MAX_BODY_BYTES + 2 * 2 ** 20;
export const PACKING = { level: 1 } as const;

export interface PackedBody {
  body: Uint8Array;
  headers: Record<string, string>;
}

export function pack(bytes: Uint8Array, body: Uint8Array = deflateRawSync(bytes, PACKING)): PackedBody {
  return { body, headers: { "content-type": "application/octet-stream", [HEADER.unpackedBytes]: `${bytes.length}` } };
}

/** `what` starts the error's sentence. Memory is reserved for the stated size, and no more than that is unpacked. */
export async function readPacked(request: Request, what: string, upload: Upload): Promise<Buffer> {
  const size = Number(request.headers.get(HEADER.unpackedBytes));
  if (!Number.isInteger(size) || size <= 0) {
    throw new GatewayError("unreadable", `${what} needs its unpacked size in the header ${HEADER.unpackedBytes}.`);
  }
  if (size > MAX_UNPACKED_BYTES) throw new GatewayError("too_large", `${what} is over ${MAX_UNPACKED_BYTES} bytes.`);

  await upload.reserve?.(size, true);
  const packed = await readBytes(request, what, upload);
  try {
    return inflateRawSync(packed, { maxOutputLength: size });
  } catch {
    throw new GatewayError("unreadable", `${what} is not a deflate stream of ${size} bytes.`);
  }
}

const NEWLINE = 0x0a;

/** A line of JSON and then a payload, which so needs no escaping and stays byte for byte as it was sent. */
export function joinHead(head: object, payload: Uint8Array = new Uint8Array()): Buffer {
  return Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), payload]);
}

/** The head is undefined if it is not a whole line of JSON. */
export function splitHead(bytes: Buffer): { head: unknown; payload: Buffer } {
  const end = bytes.indexOf(NEWLINE);
  return { head: tryParseJson(bytes.toString("utf8", 0, Math.max(end, 0))), payload: bytes.subarray(end + 1) };
}
