/** The keys that `?1` made, directly or through others, leaving out `?2` and what that made. */
export const MADE_BY = `WITH RECURSIVE made (id) AS (
  SELECT id FROM key_makers WHERE makerId = ?1 AND id != ?2
  UNION SELECT key_makers.id FROM key_makers JOIN made ON makerId = made.id WHERE key_makers.id != ?2
)`;

/** Which key made which. A revoked key stays here while anything that it made does, so that no trail breaks. */
export class KeyMakers {
  constructor(private readonly sql: SqlStorage) {}

  add(id: string, makerId: string): void {
    this.sql.exec("INSERT OR IGNORE INTO key_makers VALUES (?, ?)", id, makerId);
  }

  /** Forgets a revoked key that made nothing, and then its maker if the same now holds for that. */
  prune(id: string): void {
    const query = `DELETE FROM key_makers WHERE id = ?1
      AND NOT EXISTS (SELECT 1 FROM keys WHERE id = ?1) AND NOT EXISTS (SELECT 1 FROM key_makers WHERE makerId = ?1)
      RETURNING makerId`;
    let next: string | undefined = id;
    while (next !== undefined) next = this.sql.exec<{ makerId: string }>(query, next).toArray()[0]?.makerId;
  }
}
