import type { FilesApi } from "../../../shared/platform/objects/files.ts";
import { MAX_PUBLISHED_BYTES } from "../../../shared/protocol/limits.ts";
import { BATCH_BYTES, digestOfPiece, piecesIn, readPublication } from "../../../shared/protocol/publication.ts";
import { StoredObject } from "../stored-object.ts";

const LISTED = "(SELECT value FROM json_each(?))";

export class Files extends StoredObject implements FilesApi {
  protected readonly kind = "FILES";
  protected readonly maxBytes: number = MAX_PUBLISHED_BYTES;
  protected readonly migrations = [
    // Uses have their own table, so that noting one does not write the piece's bytes again.
    `CREATE TABLE pieces (digest TEXT PRIMARY KEY, bytes BLOB NOT NULL);
     CREATE TABLE uses (digest TEXT PRIMARY KEY, size INTEGER NOT NULL, at_ms INTEGER NOT NULL) WITHOUT ROWID;`,
  ];

  async missing(digests: string[]): Promise<string[]> {
    if (this.isEmpty) return digests;
    const query = `UPDATE uses SET at_ms = ? WHERE digest IN ${LISTED} RETURNING digest`;
    const rows = this.sql.exec<{ digest: string }>(query, Date.now(), JSON.stringify(digests));
    const present = new Set(Array.from(rows, ({ digest }) => digest));
    return digests.filter((digest) => !present.has(digest));
  }

  async store(pieces: Uint8Array[], inForce: string[]): Promise<boolean> {
    await this.room.require();
    const size = pieces.reduce((total, { length }) => total + length, 0);
    if (!this.#makeRoom(size, inForce)) return false;

    for (const bytes of pieces) {
      const digest = digestOfPiece(bytes);
      this.sql.exec("INSERT OR IGNORE INTO pieces VALUES (?, ?)", digest, bytes);
      this.sql.exec("REPLACE INTO uses VALUES (?, ?, ?)", digest, bytes.length, Date.now());
    }
    // An object that its directory does not know would outlive its tenant.
    await this.enrolled;
    return true;
  }

  async read(digests: string[]): Promise<Uint8Array[]> {
    const pieces: Uint8Array[] = [];
    let size = 0;
    for (const digest of digests) {
      const bytes = this.#piece(digest);
      size += bytes?.length ?? 0;
      if (!bytes || size > BATCH_BYTES) break;
      pieces.push(bytes);
    }
    return pieces;
  }

  #piece(digest: string): Uint8Array | undefined {
    if (this.isEmpty) return undefined;
    const [row] = this.sql.exec<{ bytes: ArrayBuffer }>("SELECT bytes FROM pieces WHERE digest = ?", digest);
    return row && new Uint8Array(row.bytes);
  }

  #makeRoom(size: number, inForce: string[]): boolean {
    let excess =
      this.sql.exec<{ used: number }>("SELECT total(size) AS used FROM uses").one().used + size - this.maxBytes;
    if (excess <= 0) return true;

    const kept = new Set(inForce.flatMap((digest) => [digest, ...this.#piecesOfPublication(digest)]));
    const forgotten: string[] = [];
    for (const use of this.sql.exec<{ digest: string; size: number }>("SELECT digest, size FROM uses ORDER BY at_ms")) {
      if (excess <= 0 || kept.has(use.digest)) continue;
      forgotten.push(use.digest);
      excess -= use.size;
    }
    if (excess > 0) return false;

    for (const digest of forgotten) {
      this.sql.exec("DELETE FROM pieces WHERE digest = ?", digest);
      this.sql.exec("DELETE FROM uses WHERE digest = ?", digest);
    }
    return true;
  }

  #piecesOfPublication(digest: string): string[] {
    const bytes = this.#piece(digest);
    return piecesIn((bytes && readPublication(bytes)) ?? { files: [] });
  }
}
