import { print, printTable } from "../../client/base/output.ts";
import { quantile, type Round } from "./measure.ts";
import type { Ratio } from "./scenario.ts";

/** Prints each contender's medians over the rounds, then each ratio beside its target. */
export function report(results: Map<string, Round[]>, ratios: Ratio[]) {
  const series = (name: string, metric: keyof Round) => {
    const rounds = results.get(name);
    if (!rounds) throw new Error(`The scenario has no contender "${name}".`);
    return rounds.map((round) => round[metric]);
  };
  const compare = ({ metric, of, to, difference }: Ratio) =>
    series(of, metric).map((value, round) => {
      const other = series(to, metric)[round] as number;
      return difference ? value - other : value / other;
    });

  printTable([...results.keys()], {
    contender: (name) => name,
    "p50 ms (range)": (name) => withRange(series(name, "p50Ms")),
    "p99 ms": (name) => figure(median(series(name, "p99Ms"))),
    "events/s (range)": (name) => withRange(series(name, "perSecond")),
    "cpu us/event": (name) => figure(median(series(name, "cpuUs"))),
    "rss mb": (name) => figure(Math.max(...series(name, "memoryMb"))),
  });
  if (ratios.length === 0) return;

  print("");
  printTable(ratios, {
    comparison: ({ of, to, difference }) => `${of} ${difference ? "-" : "/"} ${to}`,
    metric: ({ metric }) => metric,
    "median (range)": (ratio) => withRange(compare(ratio)),
    target: (ratio) => againstTarget(median(compare(ratio)), ratio),
  });
}

function againstTarget(value: number, { atMost, atLeast }: Ratio) {
  if (atMost !== undefined) return `at most ${atMost}: ${value <= atMost ? "met" : "MISSED"}`;
  if (atLeast !== undefined) return `at least ${atLeast}: ${value >= atLeast ? "met" : "MISSED"}`;
  return undefined;
}

function median(values: number[]) {
  return quantile(values, 0.5);
}

function withRange(values: number[]) {
  return `${figure(median(values))} (${figure(Math.min(...values))} to ${figure(Math.max(...values))})`;
}

function figure(value: number) {
  return Number.isNaN(value) ? "-" : value.toLocaleString("en", { maximumSignificantDigits: 3 });
}
