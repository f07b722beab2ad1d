import type { HeldTable } from "../../../shared/core/session/held-results.ts";

export const HELD_SCHEMA =
  "CREATE TABLE held (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, text TEXT, wakes INTEGER, summary TEXT);";

export const HELD_ANSWERS_SCHEMA = "ALTER TABLE held ADD COLUMN answer_id TEXT;";

const PUT = `INSERT INTO held VALUES (NULL, ?1, ?2, ?3, ?4, ?5)
  ON CONFLICT (id) DO UPDATE SET text = ?2, wakes = ?3, summary = ?4, answer_id = ?5`;

type Row = { id: string; text: string | null; wakes: number; summary: string | null; answer_id: string | null };

export function heldTable(sql: SqlStorage): HeldTable {
  return {
    all: () =>
      Array.from(sql.exec<Row>("SELECT * FROM held ORDER BY seq"), (row) => ({
        id: row.id,
        text: row.text ?? undefined,
        wakes: row.wakes === 1,
        summary: row.summary ?? undefined,
        answerId: row.answer_id ?? undefined,
      })),
    put: ({ id, text = null, wakes, summary = null, answerId = null }) =>
      void sql.exec(PUT, id, text, Number(wakes), summary, answerId),
    remove: (id) => void sql.exec("DELETE FROM held WHERE id = ?", id),
  };
}
