import type { HeldResult } from "../../../shared/protocol/session.ts";

/** A session that takes no more turns must not grow without end. The oldest results go first. */
const MAX_HELD = 200;
const SEPARATOR = "\n\n";

/** A row outlives its text, so that a result which is reported twice is told once. */
export const HELD_SCHEMA =
  "CREATE TABLE held (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, text TEXT, wakes INTEGER, summary TEXT);";

/** Names the answer that a result was put in. Its text is kept until the next turn, in case that answer was lost. */
export const HELD_ANSWERS_SCHEMA = "ALTER TABLE held ADD COLUMN answer_id TEXT;";

const WAKING = "wakes AND answer_id IS NULL";

type Row = { seq: number; text: string; wakes: number; summary: string | null };

export function addHeld(sql: SqlStorage, id: string, { text, wakes, summary }: HeldResult): void {
  sql.exec("INSERT OR IGNORE INTO held VALUES (NULL, ?, ?, ?, ?, NULL)", id, text, Number(wakes), summary ?? null);
  sql.exec("DELETE FROM held WHERE seq <= (SELECT max(seq) FROM held) - ?", MAX_HELD);
}

export function holdsWake(sql: SqlStorage): boolean {
  return sql.exec(`SELECT 1 FROM held WHERE ${WAKING} LIMIT 1`).toArray().length > 0;
}

/** Takes the text of every result that wakes. Their summaries stay, for the prompt that the wake will submit. */
export function takeWakes(sql: SqlStorage): string {
  const rows = sql.exec<Row>(`SELECT text FROM held WHERE ${WAKING} ORDER BY seq`).toArray();
  sql.exec(`UPDATE held SET text = '', wakes = 0 WHERE ${WAKING}`);
  return rows.map(({ text }) => text).join(SEPARATOR);
}

/** Takes the oldest results that fit, and leaves the rest for the next time. */
export function takeHeld(sql: SqlStorage, maxChars: number, answerId: string): HeldResult[] {
  sql.exec("UPDATE held SET text = NULL, summary = NULL WHERE answer_id != ? AND text IS NOT NULL", answerId);
  const taken: HeldResult[] = [];
  let room = maxChars;

  for (const row of sql.exec<Row>("SELECT * FROM held WHERE text IS NOT NULL ORDER BY seq").toArray()) {
    if (row.text.length > room) continue;
    room -= row.text.length + SEPARATOR.length;
    taken.push({ text: row.text, wakes: row.wakes === 1, summary: row.summary ?? undefined });
    sql.exec("UPDATE held SET answer_id = ? WHERE seq = ?", answerId, row.seq);
  }
  return taken;
}

export function returnHeld(sql: SqlStorage, answerId: string): void {
  sql.exec("UPDATE held SET answer_id = NULL, wakes = 0 WHERE answer_id = ?", answerId);
}
