// Whatever adds or removes deliveries, or changes their status, goes through here to keep `tallies` true.
import { IS_LISTED } from "./schema.ts";

/** So that a list of rows stays well within what a statement can be given. */
const STEP_ROWS = 10_000;

export type Tally = { lane: number; status: string; count: number; bytes: number };

/** Makes a change that may alter the status of these deliveries, or delete them. */
export function recount<Result>(sql: SqlStorage, rows: readonly number[], change: () => Result): Result {
  addToTallies(sql, rows, -1);
  const result = change();
  addToTallies(sql, rows, 1);
  return result;
}

export function deleteDeliveries(sql: SqlStorage, rows: readonly number[]): void {
  addToTallies(sql, rows, -1);
  sql.exec(`DELETE FROM deliveries WHERE ${IS_LISTED}`, JSON.stringify(rows));
}

function addToTallies(sql: SqlStorage, rows: readonly number[], sign: 1 | -1): void {
  const query = `
    SELECT lane, status, count(*) AS count, total(bytes) AS bytes
    FROM json_each(?) CROSS JOIN deliveries ON row = value GROUP BY lane, status`;
  for (let start = 0; start < rows.length; start += STEP_ROWS) {
    const step = JSON.stringify(rows.slice(start, start + STEP_ROWS));
    for (const tally of sql.exec<Tally>(query, step).toArray()) addTally(sql, tally, sign);
  }
}

export function addTally(sql: SqlStorage, { lane, status, count, bytes }: Tally, sign: 1 | -1): void {
  const query = "UPDATE OR FAIL tallies SET count = count + ?, bytes = bytes + ? WHERE status = ? AND lane = ?";
  sql.exec(query, sign * count, sign * bytes, status, lane);
}
