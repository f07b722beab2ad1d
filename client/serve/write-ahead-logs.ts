import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import sqlite from "node-sqlite3-wasm";

/**
 * A write-ahead log holds older versions of its database's pages, and so data that has been erased since. workerd merges
 * and deletes the log when an object goes idle, but not when it is stopped. Call this only while workerd is not running.
 */
export function mergeWriteAheadLogs(objectsDir: string, log: (line: string) => void): void {
  for (const name of readdirSync(objectsDir, { recursive: true, encoding: "utf8" })) {
    if (!name.endsWith(".sqlite-wal")) continue;
    const file = join(objectsDir, name.slice(0, -"-wal".length));
    try {
      merge(file);
    } catch (error) {
      // On a full disk, for example. The log is still whole, and workerd reads it.
      log(`Could not merge the write-ahead log of ${file}: ${(error as Error).message}`);
    }
  }
}

function merge(file: string): void {
  // This build of SQLite locks by making a folder, which a launcher that was killed here would have left.
  rmSync(`${file}.lock`, { recursive: true, force: true });
  const database = new sqlite.Database(file, { fileMustExist: true });
  try {
    // It has no shared memory, and so reads a log only in this mode.
    database.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA wal_checkpoint(TRUNCATE)");
  } finally {
    database.close();
  }
  rmSync(`${file}-shm`, { force: true });
}
