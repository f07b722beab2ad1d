import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";

/** A database with a table has at least two pages. */
const PAGE_BYTES = 4096;
const WAL_HEADER_BYTES = 32;

/**
 * workerd leaves a database file for every object that was ever called, even one that stored nothing or was erased,
 * and there is an object for each session. Call this only while workerd is not running.
 */
export function removeEmptyObjects(objectsDir: string): void {
  for (const name of readdirSync(objectsDir, { recursive: true, encoding: "utf8" })) {
    const file = join(objectsDir, name);
    if (!/[0-9a-f]{64}\.sqlite$/.test(name) || !holdsNothing(file)) continue;
    for (const suffix of ["-wal", "-shm", ""]) rmSync(file + suffix, { force: true });
  }
}

function holdsNothing(file: string): boolean {
  return sizeOf(file) <= PAGE_BYTES && sizeOf(`${file}-wal`) <= WAL_HEADER_BYTES;
}

function sizeOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.size ?? 0;
}
