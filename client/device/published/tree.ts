import { link, mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { digestOfPiece, PIECE_BYTES, type PublishedFile } from "../../../shared/protocol/publication.ts";

/** Node has four threads for files and name look-ups, and one stays free for events. */
const FILES_AT_ONCE = 3;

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

/** By path, where `root` has each of these files just as it should be. A script may have changed or removed some. */
export async function intactUnder(root: string, files: readonly PublishedFile[]): Promise<Map<string, string>> {
  const intact = new Map<string, string>();
  await inTurns(files, async ({ path, pieces }) => {
    const bytes = await readFile(join(root, path)).catch(() => undefined);
    if (bytes && cutIntoPieces(bytes, new Map()).join() === pieces.join()) intact.set(path, join(root, path));
  });
  return intact;
}

export interface TreeContent {
  files: readonly PublishedFile[];
  pieces: Pieces;
  /** The files that are on the disk already, from `intactUnder`. They are linked, and need no pieces. */
  intact?: Map<string, string>;
}

/** Into a new folder, whose parent is ours too. A script that a power cut left empty would let everything pass, hence `flush`. */
export async function writeTree(root: string, content: TreeContent, { flush }: { flush: boolean }): Promise<void> {
  const { files, pieces, intact } = content;
  const folders = new Set([root, ...files.map(({ path }) => dirname(join(root, path)))]);
  for (const folder of folders) await mkdir(folder, { recursive: true, mode: 0o700 });
  // Node takes a script's kind from the nearest package.json, which must not be one that a user has in their home.
  await writeFile(join(dirname(root), "package.json"), "{}", { flush });

  await inTurns(files, ({ path, executable, pieces: digests }) => {
    const existing = intact?.get(path);
    if (existing) return link(existing, join(root, path));
    const bytes = digests.map((digest) => pieces.get(digest) as Buffer);
    return writeFile(join(root, path), bytes, { mode: executable ? 0o700 : 0o600, flag: "wx", flush });
  });
}

async function inTurns(files: readonly PublishedFile[], work: (file: PublishedFile) => Promise<void>): Promise<void> {
  const queue = files.values();
  const takeTurns = async (): Promise<void> => {
    for (const file of queue) await work(file);
  };
  await Promise.all(Array.from({ length: FILES_AT_ONCE }, takeTurns));
}
