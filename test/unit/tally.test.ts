import fc from "fast-check";
import { expect, it } from "vitest";
import { addDuration, addTally, countsOf, durationsUpTo, emptyTally } from "../../shared/platform/traces/tally.ts";

const durations = fc.array(fc.integer({ min: 1, max: 600_000 }), { minLength: 1, maxLength: 200 });

function tallyOf(durationsMs: number[]) {
  const tally = emptyTally();
  for (const durationMs of durationsMs) addDuration(tally, durationMs);
  return tally;
}

it("gives percentiles within a tenth of the true ones, after tallies are added", () => {
  const property = fc.property(durations, durations, (first, second) => {
    const sorted = [...first, ...second].sort((a, b) => a - b);
    const { p50Ms, p95Ms } = countsOf(addTally(tallyOf(first), tallyOf(second)));

    for (const [fraction, estimate] of [
      [0.5, p50Ms],
      [0.95, p95Ms],
    ] as [number, number][]) {
      const exact = sorted[Math.ceil(sorted.length * fraction) - 1] as number;
      expect(Math.abs(estimate / exact - 1)).toBeLessThan(0.1);
    }
  });
  fc.assert(property, { seed: 1 });
});

it.each([1, 4, 16, 1024, 65_536])("counts exactly the durations of up to %i ms", (limitMs) => {
  expect(durationsUpTo(tallyOf([0, limitMs - 1, limitMs, limitMs + 1]), limitMs)).toBe(3);
});
