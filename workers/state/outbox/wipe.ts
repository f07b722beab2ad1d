import { zeros } from "../remains.ts";
import { ofEvent } from "./schema.ts";

/** The tables that hold what agents sent and receivers answered. */
export const CONTENT_TABLES = ["events", "further_parts", "deliveries"];

const LISTED = "sequence IN (SELECT value FROM json_each(?))";

/** Overwrites these events' bodies, and drops them. */
export function wipeBodies(sql: SqlStorage, sequences: readonly number[]): void {
  const list = JSON.stringify(sequences);
  sql.exec(`UPDATE events SET ${zeros("body")} WHERE ${LISTED} AND body IS NOT NULL`, list);
  sql.exec(`UPDATE events SET body = NULL WHERE ${LISTED}`, list);
  sql.exec(`UPDATE further_parts SET ${zeros("body")} WHERE ${LISTED}`, list);
  sql.exec(`DELETE FROM further_parts WHERE ${LISTED}`, list);
}

/** Overwrites what a delivery's receiver or command answered, and keeps the rest of its attempts. */
export function wipeResponses(sql: SqlStorage, row: number): void {
  const query = "SELECT attempt_lines AS lines, result FROM deliveries WHERE row = ?";
  const { lines, result } = sql.exec<{ lines: string; result: string | null }>(query, row).one();
  const stripped = (json: string): string =>
    json && JSON.stringify({ ...JSON.parse(json), response: undefined, stdout: undefined, stderr: undefined });

  const [keptLines, keptResult] = [lines.split("\n").map(stripped).join("\n"), result && stripped(result)];
  if (keptLines === lines && keptResult === result) return;
  sql.exec(`UPDATE deliveries SET ${zeros("attempt_lines", "result")} WHERE row = ?`, row);
  sql.exec("UPDATE deliveries SET attempt_lines = ?, result = ? WHERE row = ?", keptLines, keptResult, row);
}

/** Overwrites an event and what its receivers answered, and deletes it with all its deliveries. */
export function wipeEvent(sql: SqlStorage, sequence: number): void {
  sql.exec(`UPDATE events SET ${zeros("envelope", "body")} WHERE sequence = ?`, sequence);
  sql.exec(`UPDATE further_parts SET ${zeros("body")} WHERE sequence = ?`, sequence);
  sql.exec(`UPDATE deliveries SET ${zeros("attempt_lines", "result")} WHERE ${ofEvent("?1")}`, sequence);
  sql.exec(`DELETE FROM deliveries WHERE ${ofEvent("?1")}`, sequence);
}
