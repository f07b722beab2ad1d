const TIME_DIGITS = 12;
const COUNTER_DIGITS = 4;
export const RANDOM_DIGITS = 12;

let lastMs = 0;
let counter = 0;

/** An id that sorts by time, and by order of creation within one isolate, so that it can serve as a cursor. */
export function newId(prefix: string, nowMs: number = Date.now()): string {
  counter = nowMs === lastMs ? counter + 1 : 0;
  lastMs = nowMs;
  const random = crypto.randomUUID().slice(-RANDOM_DIGITS);
  return `${firstIdAt(prefix, nowMs)}${hex(counter, COUNTER_DIGITS)}${random}`;
}

/** Sorts before every id made at or after this time. */
export function firstIdAt(prefix: string, timeMs: number): string {
  return `${prefix}_${hex(timeMs, TIME_DIGITS)}`;
}

export function timeOfId(id: string): number {
  const start = id.indexOf("_") + 1;
  return Number.parseInt(id.slice(start, start + TIME_DIGITS), 16);
}

function hex(value: number, digits: number): string {
  return value.toString(16).padStart(digits, "0");
}
