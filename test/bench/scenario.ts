import type { Bench } from "./bench.ts";

/** What one contender did in one round. */
export interface Sample {
  events: number;
  elapsedMs: number;
  latenciesMs: number[];
}

export interface Contender {
  /** The processes whose CPU time and memory count as this contender's. */
  pids?: number[];
  /** Works for about this long, and throws on any wrong answer. */
  run(durationMs: number): Promise<Sample>;
}

export type Metric = "p50Ms" | "p99Ms" | "perSecond" | "cpuUs";

/** Compares two contenders, round by round: `of` divided by `to`. */
export interface Ratio {
  metric: Metric;
  of: string;
  to: string;
  /** Compares `of` minus `to` instead. */
  difference?: true;
  atMost?: number;
  atLeast?: number;
}

/** The default export of a file in `scenarios/`. */
export interface Scenario {
  title: string;
  /** Starts what is needed and names the contenders. Whatever `bench` started ends with the scenario. */
  setup(bench: Bench): Promise<Record<string, Contender>>;
  ratios: Ratio[];
}

/** A scenario with too many rows to give each a turn in every round. It times and prints them itself. */
export interface Survey {
  title: string;
  run(bench: Bench): Promise<void>;
}
