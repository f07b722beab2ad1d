// Whatever adds or removes deliveries, or changes their status, goes through here to keep `tallies` true.
import { IS_LISTED } from "./schema.ts";

/** So that a list of rows stays well within what a statement can be given. */
const STEP_ROWS = 10_000;

/** Makes a change that may alter the status of these deliveries, or delete them. */
export function recount<Result>(sql: SqlStorage, rows: readonly number[], change: () => Result): Result {
  addToTallies(sql, rows, -1);
  const result = change();
  addToTallies(sql, rows, 1);
  return result;
}

export function countAdded(sql: SqlStorage, rows: readonly number[]): void {
  addToTallies(sql, rows, 1);
}

export function deleteDeliveries(sql: SqlStorage, rows: readonly number[]): void {
  addToTallies(sql, rows, -1);
  sql.exec(`DELETE FROM deliveries WHERE ${IS_LISTED}`, JSON.stringify(rows));
}

function addToTallies(sql: SqlStorage, rows: readonly number[], sign: 1 | -1): void {
  const count =
    "SELECT count(*), total(bytes), status, lane FROM json_each(?) CROSS JOIN deliveries ON row = value GROUP BY 3, 4";
  const add =
    "UPDATE OR FAIL tallies SET count = count + ?1 * ?2, bytes = bytes + ?1 * ?3 WHERE status = ?4 AND lane = ?5";
  for (let start = 0; start < rows.length; start += STEP_ROWS) {
    const step = JSON.stringify(rows.slice(start, start + STEP_ROWS));
    for (const group of Array.from(sql.exec(count, step).raw())) sql.exec(add, sign, ...group);
  }
}
