import type { Roster } from "../../../shared/protocol/trace.ts";
import { Lru } from "../../../shared/util/lru.ts";

export const ROSTERS_SCHEMA = `
  CREATE TABLE rosters (digest TEXT PRIMARY KEY, usedAtMs INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE roster_parts (digest TEXT, part INTEGER, hooks TEXT NOT NULL, PRIMARY KEY (digest, part));`;

export type RosterHooks = ReadonlyMap<string, Roster["hooks"][number]>;

/** A whole roster could pass the size of a row. */
const HOOKS_PER_PART = 100;
const MAX_CACHED_HOOKS = 10_000;

/** The stored rosters, with the ones in use held in memory. */
export class Rosters {
  #cache = new Lru<string, RosterHooks>(MAX_CACHED_HOOKS);

  constructor(private readonly sql: SqlStorage) {}

  has(digest: string): boolean {
    if (this.#cache.get(digest)) return true;
    return this.sql.exec("SELECT 1 FROM rosters WHERE digest = ?", digest).toArray().length > 0;
  }

  add({ digest, hooks }: Roster): void {
    if (this.has(digest)) return;
    this.sql.exec("INSERT INTO rosters VALUES (?, 0)", digest);
    for (let start = 0; start < hooks.length; start += HOOKS_PER_PART) {
      const part = JSON.stringify(hooks.slice(start, start + HOOKS_PER_PART));
      this.sql.exec("INSERT INTO roster_parts VALUES (?, ?, ?)", digest, start, part);
    }
  }

  /** By id, in configured order. */
  hooksOf(digest: string): RosterHooks {
    const cached = this.#cache.get(digest);
    if (cached) return cached;

    const query = "SELECT hooks FROM roster_parts WHERE digest = ? ORDER BY part";
    const parts = this.sql.exec<{ hooks: string }>(query, digest).toArray();
    const listed = parts.flatMap((part): Roster["hooks"] => JSON.parse(part.hooks));
    const hooks = new Map(listed.map((hook) => [hook.hookId, hook]));

    this.#cache.set(digest, hooks, hooks.size + 1);
    return hooks;
  }

  /** Keeps the roster for as long as a chunk of that time. */
  markUsed(digest: string, atMs: number): void {
    this.sql.exec("UPDATE rosters SET usedAtMs = max(usedAtMs, ?) WHERE digest = ?", atMs, digest);
  }

  deleteUnusedSince(atMs: number): void {
    this.sql.exec("DELETE FROM roster_parts WHERE digest IN (SELECT digest FROM rosters WHERE usedAtMs < ?)", atMs);
    if (this.sql.exec("DELETE FROM rosters WHERE usedAtMs < ?", atMs).rowsWritten > 0) this.#forget();
  }

  #forget(): void {
    this.#cache = new Lru(MAX_CACHED_HOOKS);
  }
}
