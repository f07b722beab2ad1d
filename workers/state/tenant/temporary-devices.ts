/**
 * A device goes when this many checks in a row have found it away. Counting checks, and not time, keeps an outage of
 * the gateway from using up the grace of the jobs that are waiting for it.
 */
const CHECKS = 4;
/** How many one alarm checks. */
const BATCH = 100;

type Row = { name: string; everyMs: number; absences: number };

/** The devices of CI jobs. A job that is killed cannot remove its own. */
export class TemporaryDevices {
  constructor(private readonly sql: SqlStorage) {}

  add(name: string, graceMs: number, nowMs: number): void {
    const everyMs = Math.ceil(graceMs / (CHECKS - 1));
    this.#save({ name, everyMs, absences: 0 }, nowMs);
  }

  has(name: string): boolean {
    return this.sql.exec("SELECT 1 FROM temporary_devices WHERE name = ?", name).toArray().length > 0;
  }

  remove(name: string): void {
    this.sql.exec("DELETE FROM temporary_devices WHERE name = ?", name);
  }

  get nextCheckAtMs(): number {
    const query = "SELECT min(checkAtMs) AS atMs FROM temporary_devices";
    return this.sql.exec<{ atMs: number | null }>(query).one().atMs ?? Number.POSITIVE_INFINITY;
  }

  /** Makes the checks that are due, and returns the devices that have been away for their whole grace. */
  check(wasSeen: (name: string, sinceMs: number) => boolean, nowMs: number): string[] {
    const due = this.sql
      .exec<Row>("SELECT * FROM temporary_devices WHERE checkAtMs <= ? LIMIT ?", nowMs, BATCH)
      .toArray();
    const checked = due.map((row) => ({
      ...row,
      absences: wasSeen(row.name, nowMs - row.everyMs) ? 0 : row.absences + 1,
    }));
    for (const row of checked) this.#save(row, nowMs);
    return checked.filter(({ absences }) => absences >= CHECKS).map(({ name }) => name);
  }

  #save({ name, everyMs, absences }: Row, nowMs: number): void {
    this.sql.exec("REPLACE INTO temporary_devices VALUES (?, ?, ?, ?)", name, everyMs, absences, nowMs + everyMs);
  }
}
