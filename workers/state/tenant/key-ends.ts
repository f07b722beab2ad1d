import type { StoredKey } from "../../../shared/protocol/key.ts";

export type KeyEnd = { keyId: string; device: string };

/** How many one alarm takes. */
const BATCH = 100;

/** When to close the sockets that a device's key opened. A request checks its key itself, but a socket outlives that. */
export class KeyEnds {
  constructor(private readonly sql: SqlStorage) {}

  get nextAtMs(): number {
    const query = "SELECT min(atMs) AS atMs FROM key_ends";
    return this.sql.exec<{ atMs: number | null }>(query).one().atMs ?? Number.POSITIVE_INFINITY;
  }

  add({ id, device }: StoredKey, atMs: number): void {
    if (device !== undefined) this.sql.exec("REPLACE INTO key_ends VALUES (?, ?, ?)", id, device, atMs);
  }

  due(nowMs: number): KeyEnd[] {
    const query = "SELECT keyId, device FROM key_ends WHERE atMs <= ? ORDER BY atMs LIMIT ?";
    return this.sql.exec<KeyEnd>(query, nowMs, BATCH).toArray();
  }

  remove(keyId: string): void {
    this.sql.exec("DELETE FROM key_ends WHERE keyId = ?", keyId);
  }
}
