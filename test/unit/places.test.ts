import fc from "fast-check";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import type { HookCall } from "../../shared/core/engine/call.ts";
import type { HandlerContext } from "../../shared/core/handlers/handler.ts";
import { withPlace } from "../../shared/core/handlers/model/places.ts";
import { PLACE_LEASE_MS, type PlaceTicket } from "../../shared/protocol/places.ts";
import { Places } from "../../workers/state/session/places.ts";

// No request can make the runtime evict a busy object or cut a Worker off from it, so here both ends of the lease
// run on fake time, with the object's storage and its RPC stood in for.

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function session() {
  const rows = new Map<number, number>();
  const exec = (_: string, place?: number, untilMs = 0) => {
    if (place !== undefined) rows.set(place, untilMs);
    return { toArray: () => [...rows].map(([place, taken_until_ms]) => ({ place, taken_until_ms })) };
  };

  const start = () => {
    const reset = new AbortController();
    const broken = new Promise<never>((_, reject) => reset.signal.addEventListener("abort", reject));
    broken.catch(() => {});
    const places = new Places(() => (reset.signal.aborted ? { exec() {} } : { exec }) as unknown as SqlStorage);
    return { places, reset, broken };
  };
  let object = start();
  const state = { running: 0, mostRunning: 0, started: [] as number[] };

  /** Runs one event's one hook. From `cutOffAfterMs` on, none of its calls gets through. */
  function run(id: number, { durationMs = 1000, timeoutMs = 1e9, cutOffAfterMs = Infinity } = {}) {
    const cutOffAtMs = Date.now() + cutOffAfterMs;
    const getByName = () => {
      const { places, reset, broken } = object;
      const send = async <Result>(call: () => Result) => {
        if (Date.now() >= cutOffAtMs) return new Promise<never>(() => {});
        return reset.signal.aborted ? broken : Promise.race([call(), broken]);
      };
      return {
        claimPlace: (ticket: PlaceTicket) => send(() => places.claim(ticket)),
        releasePlace: (ticket: PlaceTicket) => send(() => places.release(ticket)),
      };
    };
    const call = { hook: { timeoutMs }, signal: new AbortController().signal, offClock: (wait: unknown) => wait };
    const context = { env: { SESSION: { getByName } }, session: {}, waitUntil() {} };

    const work = (signal: AbortSignal) =>
      new Promise((resolve, reject) => {
        state.started.push(id);
        state.mostRunning = Math.max(state.mostRunning, ++state.running);
        setTimeout(resolve, durationMs, "done");
        signal.addEventListener("abort", reject);
      }).finally(() => state.running--);
    return withPlace(call as HookCall, context as unknown as HandlerContext, work).catch(() => "lost");
  }

  function evict() {
    object.reset.abort();
    object = start();
  }
  return Object.assign(state, { run, evict });
}

const ids = (count: number, first = 0) => Array.from({ length: count }, (_, index) => first + index);

it("an eviction costs no hook its place or its turn", async () => {
  const places = session();
  const runs = ids(24).map((id) => places.run(id, { durationMs: 20_000 + 500 * id }));
  for (const id of ids(10, 24)) {
    runs.push(places.run(id, { durationMs: 20_000 }));
    await vi.advanceTimersByTimeAsync(370);
  }
  places.evict();
  await vi.advanceTimersByTimeAsync(60_000);

  expect(new Set(await Promise.all(runs))).toEqual(new Set(["done"]));
  expect(places).toMatchObject({ mostRunning: 24, started: ids(34) });
});

it("a hook that is cut off stops before its place is given to another", async () => {
  const places = session();
  const runs = ids(48).map((id) => places.run(id, { durationMs: 60_000, cutOffAfterMs: id < 24 ? 100 : Infinity }));
  await vi.advanceTimersByTimeAsync(2 * PLACE_LEASE_MS);

  expect(new Set(await Promise.all(runs.slice(0, 24)))).toEqual(new Set(["lost"]));
  expect(places).toMatchObject({ running: 24, mostRunning: 24, started: ids(48) });
});

it("no mix of evictions and cut-offs passes a limit or leaks a place", async () => {
  const burst = fc.record({
    count: fc.integer({ min: 1, max: 30 }),
    durationMs: fc.integer({ min: 1, max: 9000 }),
    cutOffAfterMs: fc.oneof(fc.constant(Infinity), fc.nat(5000)),
    evicts: fc.boolean(),
    pauseMs: fc.nat(4000),
  });
  const limits = fc.constantFrom({ timeoutMs: 1e9, limit: 24 }, { timeoutMs: 500, limit: 36 });

  const property = fc.asyncProperty(fc.array(burst, { maxLength: 6 }), limits, async (bursts, { timeoutMs, limit }) => {
    const places = session();
    for (const { count, evicts, pauseMs, ...hook } of bursts) {
      for (const id of ids(count)) places.run(id, { ...hook, timeoutMs });
      await vi.advanceTimersByTimeAsync(pauseMs);
      if (evicts) places.evict();
    }
    await vi.advanceTimersByTimeAsync(120_000);
    expect(places.mostRunning).toBeLessThanOrEqual(limit);

    for (const id of ids(40)) places.run(id, { timeoutMs: 1 });
    await vi.advanceTimersByTimeAsync(10);
    expect(places.running).toBe(36);
    vi.clearAllTimers();
  });
  await fc.assert(property, { seed: 24, numRuns: 40 });
});
