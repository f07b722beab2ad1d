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

/** Overwrites an event and what its receivers answered, and deletes it with all its deliveries. */
export function wipeEvent(sql: SqlStorage, sequence: number): void {
  sql.exec(`UPDATE events SET ${zeros("envelope", "body")} WHERE sequence = ?`, sequence);
  sql.exec(`UPDATE further_parts SET ${zeros("body")} WHERE sequence = ?`, sequence);
  sql.exec(`UPDATE deliveries SET ${zeros("attempt_lines", "result")} WHERE ${ofEvent("?1")}`, sequence);
  sql.exec(`DELETE FROM deliveries WHERE ${ofEvent("?1")}`, sequence);
}
