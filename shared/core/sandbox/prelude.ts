export const PRELUDE_FILE = "prelude";

/**
 * Runs once inside the engine, before any hook. It is given the one function that leads out, and returns helpers that
 * only the host can call. A hook can change the built-ins that they use, but that harms nothing but its own call.
 */
export const PRELUDE = `(ask) => {
  const { parse, stringify, rawJSON } = JSON;

  // An integer that a number cannot hold is a bigint, so that it is written back with the digits it came with.
  const exactly = (key, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\\d+$/.test(source) ? BigInt(source) : value;
  Object.defineProperty(BigInt.prototype, "toJSON", { value() { return rawJSON(String(this)); }, writable: true });

  const show = (value) => {
    if (typeof value !== "object" || value === null || value instanceof Error || value instanceof RegExp) return String(value);
    try {
      return stringify(value instanceof Map || value instanceof Set ? [...value] : value);
    } catch {
      return Object.prototype.toString.call(value);
    }
  };
  const log = (...values) => void ask("log", values.map(show).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  // Mulberry32.
  let state;
  Math.random = function random() {
    state = ((state ?? ask("seed")) + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };

  // In a backtest, reading a text that holds a trace's mask tells the host that the result is not to be trusted.
  let mask;
  const watched = (holder) => {
    if (mask === undefined || holder === null || holder === undefined) return holder;
    if (typeof holder === "string" && holder.includes(mask)) ask("readMask");
    if (typeof holder !== "object") return holder;
    for (const [key, value] of Object.entries(holder)) {
      if (typeof value !== "string") watched(value);
      else if (value.includes(mask)) {
        const set = (next) => void Object.defineProperty(holder, key, { value: next, writable: true });
        Object.defineProperty(holder, key, { get: () => watched(value), set });
      }
    }
    return holder;
  };

  const context = {};
  for (const name of ["commands", "paths", "unreadable", "projectRoot"]) {
    let value;
    Object.defineProperty(context, name, { get: () => (value ??= watched(ask(name))), enumerable: true });
  }

  return {
    context,
    watch: (event, text) => void ((mask = text), watched(event)),
    parseExactly: (json) => parse(json, exactly),
    write: (reply) => (reply === undefined || reply === null ? "" : (stringify(reply) ?? "null")),
    describe: (thrown) => show(thrown).slice(0, 8000),
    stackOf: (thrown) => (typeof thrown?.stack === "string" ? thrown.stack.slice(0, 4000) : ""),
  };
}`;
