import fc from "fast-check";
import { expect, test } from "vitest";
import { prettyJson, visible } from "../../workers/console/app/lib/json-text.ts";
import { patchBetween } from "../../workers/console/app/lib/patch.ts";
import { mergePatch } from "../../workers/management/merge-patch.ts";

const SEEDED = { seed: 1, numRuns: 300 };

test("JSON is laid out as JSON.stringify would lay it out", () => {
  const matches = (value: unknown) => prettyJson(JSON.stringify([value])) === JSON.stringify([value], null, 2);
  fc.assert(fc.property(fc.jsonValue({ maxDepth: 6 }), matches), SEEDED);
});

test.each([
  ['{"2":1e400,"1":9007199254740993}', '{\n  "2": 1e400,\n  "1": 9007199254740993\n}'],
  ['{"cut":"in a, str\\', '{\n  "cut": "in a, str\\'],
  ['{"cut":tru', '{\n  "cut": tru'],
  ["[error]  two  spaces, kept", "[error]  two  spaces, kept"],
  ["plain: text", "plain: text"],
])("%s loses nothing", (text, expected) => {
  expect(prettyJson(text)).toBe(expected);
});

test("deep nesting does not multiply the size without bound", () => {
  const text = "[".repeat(30_000) + "]".repeat(30_000);
  expect(prettyJson(text).length).toBeLessThan(text.length * 60);
});

test("characters that reorder or hide text are spelled out", () => {
  expect(visible("a\u202eb\u001b[0m\té\n")).toBe("a\\u202eb\\u001b[0m\té\n");
});

test("a patch between two objects turns the one into the other", () => {
  const key = fc.constantFrom("a", "b", "constructor", "__proto__");
  const leaf = fc.oneof(fc.nat(2), fc.array(fc.nat(2)));
  const object = fc.dictionary(key, fc.oneof(leaf, fc.dictionary(key, leaf)));
  const sorted = (value: unknown): unknown =>
    typeof value === "object"
      ? Object.entries(value ?? {})
          .sort(([a], [b]) => a.localeCompare(b))
          .map(([name, member]) => [name, sorted(member)])
      : value;

  fc.assert(
    fc.property(object, object, (before, after) => {
      expect(sorted(mergePatch(before, patchBetween(before, after)))).toEqual(sorted(after));
    }),
    SEEDED,
  );
});
