import fc from "fast-check";
import { type ParseError, parse } from "jsonc-parser";
import { expect, it } from "vitest";
import { insertAt, removeAt } from "../../client/base/json-edit.ts";

const gap = fc.constantFrom("", " ", "\n", "\r\n\t", "\n    ", " /* a, } */ ", " // b, ]\n");

/** An object of numbers, with any mix of white space, comments and a trailing comma. */
const sloppyObject = fc
  .tuple(fc.array(fc.tuple(gap, gap), { maxLength: 4 }), fc.boolean(), gap)
  .map(([members, trailingComma, end]) => {
    const body = members.map(([before, after], index) => `${before}"k${index}": ${index}${after}`).join(",");
    return `{${body}${trailingComma && body ? "," : ""}${end}}`;
  });

function read(text: string) {
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true });
  expect(errors, text).toEqual([]);
  return { value, comments: text.match(/\/\* a, \} \*\/|\/\/ b, \]/g) };
}

it("an insertion adds its value, and keeps every character that was there", () => {
  const property = fc.property(sloppyObject, (text) => {
    const edited = insertAt(insertAt(text, ["hooks", "Stop", -1], 1), ["hooks", "Stop", -1], 2);
    expect(read(edited)).toEqual({ ...read(text), value: { ...read(text).value, hooks: { Stop: [1, 2] } } });

    let position = 0;
    for (const character of text) {
      position = edited.indexOf(character, position) + 1;
      expect(position).toBeGreaterThan(0);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it("a removal takes one member, and keeps the others and the comments", () => {
  const property = fc.property(sloppyObject, fc.nat(3), (text, index) => {
    const { [`k${index}`]: _, ...value } = read(text).value;
    expect(read(removeAt(text, [`k${index}`]))).toEqual({ ...read(text), value });
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
