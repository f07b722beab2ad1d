import { filesOf } from "../../../shared/platform/objects/files.ts";
import { type Publication, piecesIn, readPublication } from "../../../shared/protocol/publication.ts";
import type { Call } from "../call.ts";
import { publishedAs } from "./folders.ts";

const MAX_PUSHED_BYTES = 256_000;

/**
 * In base64, a publication and the pieces that the one before it lacks, unless they are too large to go with the notice
 * of the change. A fleet that fetched them would ask the tenant's objects thousands of times in a second.
 */
export async function newPieces(
  { env, tenant }: Call,
  next: Publication & { digest: string },
): Promise<string[] | undefined> {
  const files = filesOf(env, tenant.id);
  const replaced = publishedAs(tenant.config, next.name);
  const [bytes] = replaced ? await files.read([replaced.digest]) : [];
  const known = new Set(piecesIn((bytes && readPublication(bytes)) ?? { files: [] }));

  const pieces = await files.read([next.digest, ...piecesIn(next).filter((digest) => !known.has(digest))]);
  const size = pieces.reduce((total, { length }) => total + length, 0);
  return size > MAX_PUSHED_BYTES ? undefined : pieces.map((piece) => Buffer.from(piece).toString("base64"));
}
