import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect } from "vitest";
import { byDeadline, TIMED_OUT } from "../../shared/util/deadline.ts";
import { memoryMbOf, openFilesOf } from "./process.ts";

export const DURATION_MS = Number(process.env.FAULTS_SECONDS ?? 600) * 1000;
export const SEED = Number(process.env.FAULTS_SEED ?? 1);

/** Choices that follow from the seed. Each stream has its own, whatever the others draw meanwhile. */
export function dice(stream = 0) {
  const draws = fc.sample(fc.noBias(fc.nat(9999)), { seed: SEED + 1000 * stream, numRuns: 10_007 });
  let drawn = 0;
  const random = () => draws[drawn++ % draws.length] / 10_000;
  return {
    random,
    pick: <Item>(items: Item[]) => items[Math.floor(random() * items.length)],
    shuffle: <Item>(items: Item[]) =>
      items
        .map((item) => ({ item, place: random() }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
    /** The time between two faults, and the time that one lasts. */
    breathe: () => sleep(Math.min(DURATION_MS / 12, 15_000) * (0.5 + random())),
  };
}

/** Gives an end to a wait that has none, such as one for a process. `what` completes "Gave up waiting for ...". */
export async function within<T>(what: string, work: Promise<T>, timeoutMs = 90_000) {
  const result = await byDeadline(work, Date.now() + timeoutMs);
  if (result === TIMED_OUT) throw new Error(`Gave up waiting for ${what}`);
  return result;
}

/** Every step runs at least once, however slow the machine is. */
export async function forHalfTheTime(...steps: (() => unknown)[]) {
  const endMs = Date.now() + DURATION_MS / 2;
  do for (const step of steps) await step();
  while (Date.now() < endMs);
}

/** Watches processes that stay up, since a restart would hide a leak. Gives the peaks of the last two thirds. */
export async function watchLevels(pids: number[]) {
  const samples: { memoryMb: number; files: number }[] = [];
  const takeSample = async () => {
    samples.push({ memoryMb: memoryMbOf(pids), files: openFilesOf(pids) });
    await sleep(DURATION_MS / 200);
  };
  await forHalfTheTime(takeSample, takeSample, takeSample);

  // The first third is the warm-up after the last restart.
  const third = Math.floor(samples.length / 3);
  const peaks = (field: "memoryMb" | "files") =>
    [samples.slice(third, -third), samples.slice(-third)].map((part) =>
      Math.round(Math.max(...part.map((sample) => sample[field]))),
    );
  return { memoryMb: peaks("memoryMb"), files: peaks("files") };
}

/** A short run is still warming up, which the allowance covers, in megabytes and in descriptors. */
export function expectLevel({ memoryMb, files }: Awaited<ReturnType<typeof watchLevels>>, allowance: number) {
  expect(memoryMb[1]).toBeLessThan(memoryMb[0] * 1.1 + allowance);
  expect(files[1]).toBeLessThan(files[0] + allowance);
}
