import type { Author, VersionInfo, VersionQuery } from "../../../shared/platform/objects/tenant.ts";
import { type Entries, type EntryChange, splitKey } from "../../../shared/platform/tenancy/entries.ts";
import { VERSIONED_PARTS } from "../../../shared/protocol/config.ts";

const KEPT_VERSIONS = 1000;
/** Past this size of database, only a few versions are kept. */
const HISTORY_BYTES = 256 * 2 ** 20;
const KEPT_LARGE_VERSIONS = 20;

const SEALED_COLUMNS = [
  ["entries", "sealed"],
  ["changes", "before"],
  ["changes", "after"],
] as const;

export type Head = { revision: number; version: number };

export interface Cipher {
  seal(text: string): string;
  unseal(sealed: string): string;
}

/** A tenant's policy, as entries, and its history in SQLite. Every value is encrypted, since most parts can hold a secret. */
export class TenantStore {
  constructor(
    private readonly sql: SqlStorage,
    private readonly cipher: Cipher,
  ) {}

  head(): Head {
    return this.sql.exec<Head>("SELECT revision, version FROM head").one();
  }

  entries(): Entries {
    const rows = this.sql.exec<{ key: string; sealed: string }>("SELECT key, sealed FROM entries");
    return new Map(Array.from(rows, ({ key, sealed }) => [key, this.cipher.unseal(sealed)]));
  }

  write(changes: readonly EntryChange[], author: Author): void {
    for (const { key, after } of changes) {
      if (after === undefined) this.sql.exec("DELETE FROM entries WHERE key = ?", key);
      else this.sql.exec("REPLACE INTO entries VALUES (?, ?)", key, this.cipher.seal(after));
    }

    const versioned = changes.filter(({ key }) => VERSIONED_PARTS.some((part) => part === splitKey(key).part));
    this.sql.exec("UPDATE head SET revision = revision + 1, version = version + ?", versioned.length > 0 ? 1 : 0);
    if (versioned.length > 0) this.#record(this.head().version, versioned, author);
  }

  /** Row by row, since the history may not fit in memory. */
  reseal(): void {
    for (const [table, column] of SEALED_COLUMNS) {
      const rows = this.sql
        .exec<{ id: number }>(`SELECT rowid AS id FROM ${table} WHERE ${column} IS NOT NULL`)
        .toArray();
      for (const { id } of rows) {
        const { old } = this.sql
          .exec<{ old: string }>(`SELECT ${column} AS old FROM ${table} WHERE rowid = ?`, id)
          .one();
        this.sql.exec(
          `UPDATE ${table} SET ${column} = ? WHERE rowid = ?`,
          this.cipher.seal(this.cipher.unseal(old)),
          id,
        );
      }
    }
  }

  /** Newest first. */
  versions({ before = Number.MAX_SAFE_INTEGER, after = -1, entry, limit }: VersionQuery): VersionInfo[] {
    const query = `SELECT * FROM versions WHERE version < ?1 AND version > ?2
      AND (?3 IS NULL OR EXISTS (SELECT 1 FROM changes WHERE changes.version = versions.version AND key = ?3))
      ORDER BY version DESC LIMIT ?4`;
    return this.sql.exec<Omit<VersionInfo, "keyName">>(query, before, after, entry ?? null, limit).toArray();
  }

  changesOf(version: number): EntryChange[] {
    return this.#changes("SELECT key, before, after FROM changes WHERE version = ?", version);
  }

  /** What these entries held before each of their changes, newest first. */
  *earlierValuesOf(keys: string[]): Generator<[key: string, json: string]> {
    const query = `SELECT key, before FROM changes
      WHERE key IN (SELECT value FROM json_each(?)) AND before IS NOT NULL ORDER BY version DESC`;
    for (const [key, before] of this.sql.exec(query, JSON.stringify(keys)).raw<[string, string]>()) {
      yield [key, this.cipher.unseal(before)];
    }
  }

  /** For each entry that has changed since this version, its first change. SQLite takes the row of the minimum. */
  changesSince(version: number): EntryChange[] {
    return this.#changes(
      "SELECT key, before, after, min(version) FROM changes WHERE version > ? GROUP BY key",
      version,
    );
  }

  #changes(query: string, version: number): EntryChange[] {
    const open = (sealed: string | null): string | undefined =>
      sealed === null ? undefined : this.cipher.unseal(sealed);
    const rows = this.sql.exec<{ key: string; before: string | null; after: string | null }>(query, version);
    return Array.from(rows, ({ key, before, after }) => ({ key, before: open(before), after: open(after) }));
  }

  #record(version: number, changes: readonly EntryChange[], { keyId, summary }: Author): void {
    const seal = (json: string | undefined): string | null => (json === undefined ? null : this.cipher.seal(json));
    this.sql.exec("INSERT INTO versions VALUES (?, ?, ?, ?)", version, new Date().toISOString(), keyId, summary);
    for (const { key, before, after } of changes) {
      this.sql.exec("INSERT INTO changes VALUES (?, ?, ?, ?)", version, key, seal(before), seal(after));
    }

    const kept = this.sql.databaseSize > HISTORY_BYTES ? KEPT_LARGE_VERSIONS : KEPT_VERSIONS;
    this.sql.exec("DELETE FROM changes WHERE version <= ?", version - kept);
    this.sql.exec("DELETE FROM versions WHERE version <= ?", version - kept);
  }
}
