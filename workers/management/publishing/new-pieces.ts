import { filesOf } from "../../../shared/platform/objects/files.ts";
import { type Publication, piecesIn, readPublication } from "../../../shared/protocol/publication.ts";
import type { Call } from "../call.ts";
import { publishedAs } from "./folders.ts";

const MAX_PUSHED_BYTES = 256_000;

/**
 * In base64, a publication, and then the pieces that the one before it lacks if they are few enough. They go with the
 * notice of the change, since a fleet that fetched them would make thousands of requests in a second.
 */
export async function newPieces({ env, tenant }: Call, next: Publication & { digest: string }): Promise<string[]> {
  const files = filesOf(env, tenant.id);
  const replaced = publishedAs(tenant.config, next.name);
  const [bytes] = replaced ? await files.read([replaced.digest]) : [];
  const known = new Set(piecesIn((bytes && readPublication(bytes)) ?? { files: [] }));

  const pieces = await files.read([next.digest, ...piecesIn(next).filter((digest) => !known.has(digest))]);
  const size = pieces.reduce((total, { length }) => total + length, 0);
  return (size > MAX_PUSHED_BYTES ? pieces.slice(0, 1) : pieces).map((piece) => Buffer.from(piece).toString("base64"));
}
