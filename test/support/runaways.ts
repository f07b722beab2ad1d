/** A code handler whose function has this body, which starts on line 2. */
export function codeOf(body: string) {
  return { type: "code" as const, source: `export default (event, context) => {\n${body}\n};` };
}

/** Bodies that would never end, with the cause of their failure. Each runs away on its last line. */
export const RUNAWAYS = {
  "an empty loop": ["let turns = 0;\nfor (;;);", "out_of_fuel"],
  "a loop that catches": ["for (;;) try { while (true) {} } catch {}", "out_of_fuel"],
  "a regular expression": ['/(a+)+$/.test("a".repeat(60) + "b");', "out_of_fuel"],
  "a loop round a built-in": ['const text = "a".repeat(1e6);\nfor (;;) text.indexOf("b");', "out_of_fuel"],
  "one call of a built-in": ["new Array(2 ** 32 - 1).join();", "out_of_fuel"],
  "copying memory": ["const bytes = new Uint8Array(4e6);\nfor (;;) bytes.copyWithin(1, 0);", "out_of_fuel"],
  "big integers": ["const big = 3n ** 50000n;\nfor (;;) (big * big).toString();", "out_of_fuel"],
  "the console": ['for (;;) console.log("again");', "out_of_fuel"],
  recursion: ["const deeper = () => deeper() + 1; deeper();", "code_error"],
  "recursion in a built-in": ['JSON.parse("[".repeat(1e5));', "code_error"],
  "one large allocation": ["new ArrayBuffer(1e9);", "out_of_memory"],
  "allocation that catches": [
    "const kept = [];\nfor (;;) try { kept.push(new ArrayBuffer(1e6)); } catch {}",
    "out_of_memory",
  ],
} as const;
