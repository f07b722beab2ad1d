import { digestOfPiece, type Publication, readPublication } from "../../shared/protocol/publication.ts";
import type { Api } from "./api.ts";

/** A batch on a slow line. */
export const TRANSFER_TIMEOUT_MS = 300_000;

/** For a download that a write follows. Without it, the write waits out a lease that the download took. */
export const BEFORE_A_WRITE = { "cache-control": "no-cache" };

/** What came with the gateway's last notice. Each is kept under the digest of its bytes, so it cannot pass for another. */
let offered = new Map<string, Buffer>();

export function offerPieces(base64: readonly string[]): void {
  offered = new Map(base64.map((text) => Buffer.from(text, "base64")).map((bytes) => [digestOfPiece(bytes), bytes]));
}

/** Each is checked against its digest, so whoever trusts the digests can trust the bytes. */
export async function downloadPieces(api: Api, digests: string[], headers = {}): Promise<Map<string, Buffer>> {
  const pieces = new Map([...offered].filter(([digest]) => digests.includes(digest)));
  while (pieces.size < digests.length) {
    const wanted = digests.filter((digest) => !pieces.has(digest));
    const answer = await api.post("/v1/files/read", {
      json: { digests: wanted },
      headers,
      timeoutMs: TRANSFER_TIMEOUT_MS,
    });
    if (answer.pieces.length === 0) throw new Error("The gateway does not have all of its files.");
    for (const [index, text] of answer.pieces.entries()) {
      const [digest = "", bytes] = [wanted[index], Buffer.from(text, "base64")];
      if (digestOfPiece(bytes) !== digest) throw new Error("The gateway sent a file that was altered.");
      pieces.set(digest, bytes);
    }
  }
  return pieces;
}

/** Its signature is left for the caller to check. */
export async function downloadPublication(api: Api, digest: string, headers = {}): Promise<Publication> {
  const [bytes] = (await downloadPieces(api, [digest], headers)).values();
  const publication = bytes && readPublication(bytes);
  if (!publication) throw new Error("It is not a publication that this version of hookyard can read.");
  return publication;
}
