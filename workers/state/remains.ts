import { logFailure } from "../../shared/util/log.ts";

/** A rebuild holds up the object's other work, so a larger database is left with its rows overwritten in place. */
const MAX_REBUILT_BYTES = 32 * 2 ** 20;
/** The same after an expiry, which nobody asked for. */
const MAX_EXPIRY_REBUILT_BYTES = 2 * 2 ** 20;
/** Something expires at nearly every sweep, and Cloudflare bills each row that a rebuild copies. */
const HOSTED_REBUILD_WAIT_MS = 86_400_000;
const REBUILD_AT_KEY = "rebuildAtMs";

export interface RemainsBinding {
  /** For how long copies of expired rows may stay. `serve` sets it to 0. */
  REBUILD_WAIT_MS?: number;
}

export interface Deletion {
  /** Those that lost rows. Each has rowids only by name, if at all, since unnamed ones do not survive a copy. */
  tables: readonly string[];
  /** The database's size before they did. */
  bytesBefore: number;
}

/** The most that the database is known to have held. The runtime tells neither the file's size nor its free pages. */
const PEAK_KEY = "peakBytes";
const MAX_FILLED_BYTES = 4 * MAX_REBUILT_BYTES;

const PAGE_BYTES = 4096;
/** By SQLite's file format, a blob of the first size plus any number of the second leaves no part of a page unwritten. */
const LEAF_BLOB_BYTES = 4057;
const OVERFLOW_BLOB_BYTES = 4092;
const MAX_OVERFLOW_PAGES = 127;

/**
 * The SET clause that overwrites these columns, for a row that is about to be deleted.
 * SQLite leaves deleted bytes in the file, but writes a row of the same size over the old one.
 */
export function zeros(...columns: string[]): string {
  return columns
    .map((column) => `${column} = iif(${column} IS NULL, NULL, zeroblob(length(CAST(${column} AS BLOB))))`)
    .join(", ");
}

/**
 * Overwrites the copies of deleted rows that `zeros` cannot reach: SQLite leaves one behind whenever it moves a row to
 * another page. A Durable Object has neither VACUUM nor `secure_delete`, so this rebuilds the tables on zeroed pages.
 */
export function overwriteRemains(storage: DurableObjectStorage, { tables, bytesBefore }: Deletion): void {
  notePeak(storage.kv, bytesBefore);
  if (storage.sql.databaseSize <= MAX_REBUILT_BYTES) tryRebuild(storage, tables);
}

/** The same for every sweep, where one rebuild serves all that expired during a wait. Returns when the next is due. */
export function sweepRemains(
  storage: DurableObjectStorage,
  { REBUILD_WAIT_MS = HOSTED_REBUILD_WAIT_MS }: RemainsBinding,
  { tables, bytesBefore, removedAny }: Deletion & { removedAny: boolean },
): number {
  const { sql, kv } = storage;
  const nowMs = Date.now();
  const isSmall = sql.databaseSize <= MAX_EXPIRY_REBUILT_BYTES;
  if (removedAny) notePeak(kv, bytesBefore);

  const plannedMs = kv.get<number>(REBUILD_AT_KEY);
  const dueAtMs = plannedMs ?? (removedAny && isSmall ? nowMs + REBUILD_WAIT_MS : undefined);
  if (dueAtMs === undefined) return Number.POSITIVE_INFINITY;
  if (dueAtMs > nowMs) {
    if (plannedMs === undefined) kv.put(REBUILD_AT_KEY, dueAtMs);
    return dueAtMs;
  }
  kv.delete(REBUILD_AT_KEY);
  if (isSmall) tryRebuild(storage, tables);
  return Number.POSITIVE_INFINITY;
}

function notePeak(kv: SyncKvStorage, bytes: number): void {
  if (bytes > (kv.get<number>(PEAK_KEY) ?? 0)) kv.put(PEAK_KEY, bytes);
}

function tryRebuild(storage: DurableObjectStorage, tables: readonly string[]): void {
  try {
    storage.transactionSync(() => rebuild(storage, tables));
  } catch (error) {
    // The rows are deleted all the same.
    logFailure("erasure.remains_kept", { tables: tables.join() }, error);
  }
}

function rebuild(storage: DurableObjectStorage, tables: readonly string[]): void {
  const { sql } = storage;
  const schema = sql
    .exec<{ type: string; sql: string }>(
      "SELECT type, sql FROM sqlite_master WHERE tbl_name IN (SELECT value FROM json_each(?)) AND sql IS NOT NULL",
      JSON.stringify(tables),
    )
    .toArray();
  const counts = schema.some((part) => part.sql.includes("AUTOINCREMENT"))
    ? sql.exec<{ name: string; seq: number }>("SELECT name, seq FROM sqlite_sequence").toArray()
    : [];

  zeroFreePages(storage, sql.databaseSize);
  for (const table of tables) sql.exec(`CREATE TABLE kept_${table} AS SELECT * FROM ${table}`);
  const peakBytes = sql.databaseSize;
  for (const table of tables) sql.exec(`DROP TABLE ${table}`);
  zeroFreePages(storage, peakBytes);

  // Triggers come after the rows, which they have seen before.
  for (const part of schema) if (part.type === "table") sql.exec(part.sql);
  for (const table of tables) sql.exec(`INSERT INTO ${table} SELECT * FROM kept_${table}; DROP TABLE kept_${table}`);
  for (const part of schema) if (part.type !== "table") sql.exec(part.sql);
  for (const { name, seq } of counts) {
    sql.exec("DELETE FROM sqlite_sequence WHERE name = ?", name);
    sql.exec("INSERT INTO sqlite_sequence VALUES (?, CAST(? AS INTEGER))", name, seq);
  }
}

/** SQLite uses its free pages before it makes the file longer, so growing back to the peak writes on all of them. */
function zeroFreePages({ sql, kv }: DurableObjectStorage, recentPeakBytes: number): void {
  const peakBytes = Math.min(Math.max(recentPeakBytes, kv.get<number>(PEAK_KEY) ?? 0), MAX_FILLED_BYTES);
  sql.exec("CREATE TABLE filler (zeros BLOB)");
  do {
    const pages = Math.min(Math.max((peakBytes - sql.databaseSize) / PAGE_BYTES - 1, 0), MAX_OVERFLOW_PAGES);
    sql.exec("INSERT INTO filler VALUES (zeroblob(?))", LEAF_BLOB_BYTES + pages * OVERFLOW_BLOB_BYTES);
  } while (sql.databaseSize < peakBytes);
  kv.put(PEAK_KEY, sql.databaseSize);
  sql.exec("DROP TABLE filler");
}
