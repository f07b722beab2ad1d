import { setTimeout as sleep } from "node:timers/promises";
import { CONFIG_LEASE_MS } from "../../../shared/protocol/limits.ts";
import type { Bench } from "../bench.ts";
import type { Stock } from "./stock.ts";

/** One walk through an interface, which leaves the tenant much as it found it. */
export interface Visit extends Stock {
  bench: Bench;
  /** The gateway, perhaps at a distance. */
  url: string;
  record(row: string, ms: number): void;
}

export interface Interface {
  /** The row that does the least that this interface can. */
  floor: string;
  /** Whether a row can take several round trips, so that its time from a distance tells something. */
  isTimedFromAfar: boolean;
  tour(visit: Visit): Promise<void>;
  /** What must have a row. A row's name is one of these, perhaps with a comma and more after it. */
  everything(stock: Stock): Promise<string[]> | string[];
}

export async function timed<T>({ record }: Visit, row: string, work: () => Promise<T>) {
  const startMs = performance.now();
  const result = await work();
  record(row, performance.now() - startMs);
  return result;
}

/** A write waits for the lease that an event took, which would hide what the write costs. */
export function outlastLease() {
  return sleep(CONFIG_LEASE_MS);
}
