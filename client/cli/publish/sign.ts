import type { KeyObject } from "node:crypto";
import { BATCH_BYTES, digestOfPiece, MAX_PIECE_BYTES, type Publication } from "../../../shared/protocol/publication.ts";
import { signed, signerOf } from "../../../shared/protocol/publisher.ts";
import type { NextPublication, Rollback } from "../../../shared/protocol/version.ts";
import type { Api } from "../../base/api.ts";
import { BEFORE_A_WRITE, downloadPublication, TRANSFER_TIMEOUT_MS } from "../../base/pieces.ts";
import { publisherKey } from "../../base/publisher-key.ts";
import type { Pieces } from "../../device/published/tree.ts";
import { type Publishers, readPublishers } from "./publishers.ts";

type Content = Pick<Publication, "commands" | "files">;

/** Signs a version, and uploads what the gateway lacks of it. */
export async function signAndUpload(
  api: Api,
  { tenantId, key }: { tenantId: string; key: KeyObject },
  { name, sequence, oldest, commands, files }: NextPublication & Content,
  pieces: Pieces = new Map(),
): Promise<{ digest: string; uploadedBytes: number }> {
  const publication = signed({ kind: "publication", tenantId, name, sequence, oldest, commands, files }, key);
  const bytes = Buffer.from(JSON.stringify(publication));
  if (bytes.length > MAX_PIECE_BYTES) throw new Error("The folder's list of files is too long. Bundle its scripts.");
  const digest = digestOfPiece(bytes);
  return { digest, uploadedBytes: await upload(api, new Map([...pieces, [digest, bytes]])) };
}

/** Signs old versions anew, so that machines take them back. Returns the new digests. */
export async function signForRollback(api: Api, needed: NonNullable<Rollback["needsSigning"]>): Promise<string[]> {
  const publishers = await readPublishers(api, publisherKey());
  const digests: string[] = [];
  for (const { digest, ...next } of needed) {
    const old = await downloadPublication(api, digest, BEFORE_A_WRITE);
    if (old.name !== next.name || !isTrusted(old, publishers)) {
      throw new Error(
        `That version of "${next.name}" is not signed by a publisher whom your key trusts, so it cannot come back. ` +
          'Apply its folder again. If you have never signed the list of publishers, see "hookyard publishers confirm".',
      );
    }
    digests.push((await signAndUpload(api, publishers, { ...old, ...next })).digest);
  }
  return digests;
}

/** Checked before an old version is signed anew. Otherwise a gateway could make one up, and get it signed. */
function isTrusted(publication: Publication, { tenantId, trusted }: Publishers): boolean {
  return trusted.fingerprints.includes(signerOf(publication, tenantId) ?? "");
}

async function upload(api: Api, pieces: Pieces): Promise<number> {
  const { digests } = await api.post("/v1/files/missing", { json: { digests: [...pieces.keys()] } });
  const missing = digests.flatMap((digest) => pieces.get(digest) ?? []);
  const total = missing.reduce((sum, { length }) => sum + length, 0);

  while (missing.length > 0) {
    let size = 0;
    const end = missing.findIndex(({ length }) => {
      size += length;
      return size > BATCH_BYTES;
    });
    const batch = missing.splice(0, end === -1 ? missing.length : end).map((piece) => piece.toString("base64"));
    await api.post("/v1/files", { json: { pieces: batch }, timeoutMs: TRANSFER_TIMEOUT_MS });
  }
  return total;
}
