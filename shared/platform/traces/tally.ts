import { type Counts, SHADOW_FLAGS } from "../../protocol/activity.ts";

const COUNTERS = [
  "count",
  "blocks",
  "failures",
  "letThrough",
  "shadowRuns",
  "shadowFailures",
  ...Object.values(SHADOW_FLAGS),
] as const;

/** Counts that can be added up over any stretch of time. */
export interface Tally extends Record<(typeof COUNTERS)[number], number> {
  sumMs: number;
  /** How many durations fell in each bucket. Bucket `n` ends at `2 ** (n / 4)` milliseconds. */
  histogram: Record<number, number>;
}

const BUCKETS_PER_DOUBLING = 4;
const SHORTEST_MS = 1 / 16;

export function emptyTally(): Tally {
  return { ...Object.fromEntries(COUNTERS.map((counter) => [counter, 0])), sumMs: 0, histogram: {} } as Tally;
}

export function addDuration(tally: Tally, durationMs: number): void {
  const bucket = Math.ceil(Math.log2(Math.max(durationMs, SHORTEST_MS)) * BUCKETS_PER_DOUBLING);
  tally.histogram[bucket] = (tally.histogram[bucket] ?? 0) + 1;
  tally.sumMs += durationMs;
}

export function addTally(sum: Tally, other: Tally): Tally {
  for (const counter of COUNTERS) sum[counter] += other[counter];
  for (const [bucket, count] of bucketsOf(other)) sum.histogram[bucket] = (sum.histogram[bucket] ?? 0) + count;
  sum.sumMs += other.sumMs;
  return sum;
}

/** Exact where the limit is a power of two. */
export function durationsUpTo(tally: Tally, limitMs: number): number {
  const last = Math.log2(limitMs) * BUCKETS_PER_DOUBLING;
  return bucketsOf(tally).reduce((sum, [bucket, count]) => (bucket <= last ? sum + count : sum), 0);
}

export function countsOf(tally: Tally): Counts {
  const { sumMs: _sumMs, histogram: _histogram, ...counters } = tally;
  return { ...counters, p50Ms: percentileMs(tally, 0.5), p95Ms: percentileMs(tally, 0.95) };
}

function percentileMs(tally: Tally, fraction: number): number | undefined {
  let remaining = durationsUpTo(tally, Number.POSITIVE_INFINITY) * fraction;

  for (const [bucket, count] of bucketsOf(tally).sort(([a], [b]) => a - b)) {
    remaining -= count;
    // The bucket's middle is at most 9% from any duration in it.
    if (remaining <= 0) return Number((2 ** ((bucket - 0.5) / BUCKETS_PER_DOUBLING)).toPrecision(3));
  }
  return undefined;
}

function bucketsOf({ histogram }: Tally): [bucket: number, count: number][] {
  return Object.entries(histogram).map(([bucket, count]) => [Number(bucket), count]);
}
