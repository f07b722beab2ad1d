import fc from "fast-check";
import { expect, it } from "vitest";
import { scrubberFor } from "../../shared/platform/tenancy/scrub.ts";

const scrubberOf = (values) => scrubberFor({ secrets: values.map((value) => ({ value })), hooks: [], mcpServers: [] });

it("shows no part of a secret, wherever the text is cut", () => {
  const secret = fc.string({ unit: fc.constantFrom(..."AB$*("), minLength: 6, maxLength: 30 });
  const filler = fc.string({ unit: fc.constantFrom(..."xy "), minLength: 1 });
  const property = fc.property(fc.array(fc.tuple(filler, secret)), fc.nat(200), (parts, maxChars) => {
    const scrubbed = scrubberOf(parts.map(([, value]) => value))(parts.flat().join(""), maxChars);
    expect(scrubbed.length).toBeLessThanOrEqual(maxChars);
    expect(
      parts
        .map(([text]) => `${text}[redacted]`)
        .join("")
        .startsWith(scrubbed),
    ).toBe(true);
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});

it("leaves text alone that only starts like a secret", () => {
  expect(scrubberOf(["sk-test-0123456789"])("sk-test-01234 and sk-test-0123456789.", 100)).toBe(
    "sk-test-01234 and [redacted].",
  );
});

it("gives up on text that is all near misses, and shows none of the rest", () => {
  const secret = `${"=".repeat(16_000)}!`;
  expect(scrubberOf([secret])("=".repeat(40_000) + secret, 64_000).length).toBeLessThan(1000);
});
