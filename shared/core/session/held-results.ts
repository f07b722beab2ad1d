import type { HeldResult } from "../../protocol/session.ts";

// What background hooks said after their event was answered, until the session's next turn or its waiter takes it.

/**
 * A session that takes no more turns must not grow without end. The oldest results go first.
 * @limit Hooks: Results of `async` commands that wait for a session's next prompt
 */
const MAX_HELD = 200;
const SEPARATOR = "\n\n";

/** A row outlives its text, so that a result which is reported twice is told once. */
export interface HeldRow extends Omit<HeldResult, "text"> {
  id: string;
  text?: string | undefined;
  /** The answer that it was put in. Its text is kept until a later answer takes results, in case this one was lost. */
  answerId?: string | undefined;
}

/** Where one session's rows are kept. */
export interface HeldTable {
  /** Oldest first. */
  all(): HeldRow[];
  /** A row whose id is known keeps its place. */
  put(row: HeldRow): void;
  remove(id: string): void;
}

export function addHeld(table: HeldTable, id: string, result: HeldResult): void {
  const rows = table.all();
  if (rows.some((row) => row.id === id)) return;
  table.put({ id, ...result });
  for (const old of rows.slice(0, 1 - MAX_HELD)) table.remove(old.id);
}

export function holdsWake(table: HeldTable): boolean {
  return table.all().some(isWaking);
}

/** Takes the text of every result that wakes. Their summaries stay, for the prompt that the wake will submit. */
export function takeWakes(table: HeldTable): string {
  const rows = table.all().filter(isWaking);
  for (const row of rows) table.put({ ...row, text: "", wakes: false });
  return rows.map(({ text }) => text).join(SEPARATOR);
}

/** Takes the oldest results that fit, and leaves the rest for the next time. */
export function takeHeld(table: HeldTable, maxChars: number, answerId: string): HeldResult[] {
  const taken: HeldResult[] = [];
  const told: HeldRow[] = [];
  let room = maxChars;

  for (const row of table.all()) {
    const { text, wakes, summary } = row;
    if (text === undefined) continue;
    if (row.answerId !== undefined && row.answerId !== answerId) {
      told.push(row);
    } else if (text.length <= room) {
      room -= text.length + SEPARATOR.length;
      taken.push({ text, wakes, summary });
      table.put({ ...row, answerId });
    }
  }
  // Word that an answer was lost can come after the next turn has begun.
  if (taken.length > 0) for (const row of told) table.put({ ...row, text: undefined, summary: undefined });
  return taken;
}

export function returnHeld(table: HeldTable, answerId: string): void {
  for (const row of table.all()) {
    if (row.answerId === answerId) table.put({ ...row, answerId: undefined, wakes: false });
  }
}

/** For a non-blocking hook, whose event has been answered. Hold it under the notice as its id, so that it is shown once. */
export function notStartedResult({ name }: { name: string }, notice: string): HeldResult {
  return {
    text: "",
    wakes: false,
    summary: `The background hook "${name}" could not start when it was due. ${notice}`,
  };
}

function isWaking({ wakes, answerId }: HeldRow): boolean {
  return wakes && answerId === undefined;
}
