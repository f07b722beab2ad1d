import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { digestOfPiece, PIECE_BYTES, type PublishedFile } from "../../../shared/protocol/publication.ts";

/** Bytes by their digest. */
export type Pieces = Map<string, Buffer>;

/** Adds a file's pieces to `pieces`, and returns their digests. */
export function cutIntoPieces(bytes: Buffer, pieces: Pieces): string[] {
  return Array.from({ length: Math.ceil(bytes.length / PIECE_BYTES) }, (_, index) => {
    const piece = bytes.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES);
    const digest = digestOfPiece(piece);
    pieces.set(digest, piece);
    return digest;
  });
}

/** What these files hold now. One that is gone, or that a script has changed, just lacks the pieces that it had. */
export async function piecesUnder(root: string, files: readonly PublishedFile[]): Promise<Pieces> {
  const pieces: Pieces = new Map();
  for (const { path } of files) cutIntoPieces(await readFile(join(root, path)).catch(() => Buffer.alloc(0)), pieces);
  return pieces;
}

/** Into a new folder. A script that a power cut left empty would let everything pass, hence `flush`. */
export async function writeTree(
  root: string,
  files: readonly PublishedFile[],
  pieces: Pieces,
  { flush }: { flush: boolean },
): Promise<void> {
  await mkdir(root, { recursive: true, mode: 0o700 });
  for (const { path, executable, pieces: digests } of files) {
    const target = join(root, path);
    await mkdir(dirname(target), { recursive: true });
    const content = digests.map((digest) => pieces.get(digest) as Buffer);
    await writeFile(target, content, { mode: executable ? 0o700 : 0o600, flag: "wx", flush });
  }
}
