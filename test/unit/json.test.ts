import fc from "fast-check";
import { expect, it } from "vitest";
import { JsonDocument } from "../../shared/protocol/document.ts";
import { RawJson } from "../../shared/util/json/raw.ts";
import { compact, measure } from "../../shared/util/json/scan.ts";

const SETTINGS = { seed: 7, numRuns: 500 };

const awkward = fc.string({
  unit: fc.constantFrom('"', "\\", "{", "}", "[", "]", ",", ":", " ", "a", "🐢"),
  maxLength: 5,
});
const value = fc.oneof(awkward, fc.jsonValue({ stringUnit: fc.constantFrom('"', "\\", "}", "]", ",") }));
const object = fc.dictionary(awkward, value);
const indent = fc.constantFrom(0, 2, "\r\n\t");

const depthOf = (item) => (typeof item === "object" && item ? 1 + Math.max(0, ...Object.values(item).map(depthOf)) : 0);

it("finds each member and item where JSON.parse does", () => {
  const property = fc.property(object, indent, (members, space) => {
    const document = JsonDocument.parse(JSON.stringify(members, null, space));
    for (const [key, member] of Object.entries(members))
      expect(compact(document.member(key).text)).toBe(JSON.stringify(member));

    const items = new RawJson(JSON.stringify(Object.values(members), null, space)).items();
    expect(items.map(({ text }) => compact(text))).toEqual(Object.values(members).map((item) => JSON.stringify(item)));
    expect(measure(document.text).depth).toBe(depthOf(members));
  });
  fc.assert(property, SETTINGS);
});

it("changes members so that text and value agree", () => {
  const property = fc.property(object, object, indent, (members, changes, space) => {
    const changed = JsonDocument.parse(JSON.stringify(members, null, space)).with(changes);
    const expected = JSON.stringify({ ...members, ...changes });
    expect([JSON.stringify(JSON.parse(changed.text)), JSON.stringify(changed.value)]).toEqual([expected, expected]);
  });
  fc.assert(property, SETTINGS);
});

it("replaces every copy of a repeated key, however it is spelt", () => {
  expect(JsonDocument.parse('{"a":1,"\\u0061":2}').with({ a: 3 }).text).toBe('{"a":3,"\\u0061":3}');
});
