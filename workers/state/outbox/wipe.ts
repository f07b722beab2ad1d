import { cached } from "../../../shared/util/cached.ts";
import { zeros } from "../remains.ts";
import { deleteDeliveries } from "./recount.ts";
import { IS_LISTED, OF_STORED, ofEvent } from "./schema.ts";

/** The tables that hold what agents sent and receivers answered. */
export const CONTENT_TABLES = ["events", "further_parts", "deliveries"];

const LISTED = "sequence IN (SELECT value FROM json_each(?))";

/** Overwrites these events' bodies, and drops them. In a pack that holds others, a body stays as zeros. */
export function wipeBodies(sql: SqlStorage, sequences: readonly number[]): void {
  const query = `
    SELECT DISTINCT sequence, pack, body_at, bytes FROM json_each(?) CROSS JOIN deliveries ON ${ofEvent("value")}`;
  const alone: number[] = [];
  const packs = new Map<number, Place[]>();
  for (const place of sql.exec<Place>(query, JSON.stringify(sequences)).toArray()) {
    if (place.pack === null) alone.push(place.sequence);
    else cached(packs, place.pack, () => []).push(place);
  }
  for (const [pack, places] of packs) wipeInPack(sql, pack, places);

  const list = JSON.stringify(alone);
  sql.exec(`UPDATE events SET ${zeros("body")} WHERE ${LISTED} AND body IS NOT NULL`, list);
  sql.exec(`UPDATE events SET body = NULL WHERE ${LISTED}`, list);
  sql.exec(`UPDATE further_parts SET ${zeros("body")} WHERE ${LISTED}`, list);
  sql.exec(`DELETE FROM further_parts WHERE ${LISTED}`, list);
}

type Place = { sequence: number; pack: number | null; body_at: number; bytes: number };

function wipeInPack(sql: SqlStorage, pack: number, places: readonly Place[]): void {
  const { body } = sql.exec<{ body: ArrayBuffer | null }>("SELECT body FROM events WHERE sequence = ?", pack).one();
  if (!body) return;
  const left = new Uint8Array(body);
  for (const { body_at, bytes } of places) left.fill(0, body_at, body_at + bytes);
  sql.exec("UPDATE events SET body = ? WHERE sequence = ?", left, pack);
  if (!left.some(Boolean)) sql.exec("UPDATE events SET body = NULL WHERE sequence = ?", pack);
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

/** Overwrites a row of `events` and what its receivers answered, and deletes it with all its deliveries. */
export function wipeStored(sql: SqlStorage, sequence: number): void {
  const query = `SELECT row FROM events CROSS JOIN deliveries ON ${OF_STORED} WHERE events.sequence = ?`;
  const rows = Array.from(sql.exec<{ row: number }>(query, sequence), ({ row }) => row);
  sql.exec(`UPDATE events SET ${zeros("envelope", "body")} WHERE sequence = ?`, sequence);
  sql.exec(`UPDATE further_parts SET ${zeros("body")} WHERE sequence = ?`, sequence);
  sql.exec(
    `UPDATE deliveries SET ${zeros("attempt_lines", "result", "own_envelope")} WHERE ${IS_LISTED}`,
    JSON.stringify(rows),
  );
  deleteDeliveries(sql, rows);
}
