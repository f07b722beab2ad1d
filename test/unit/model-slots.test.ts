import fc from "fast-check";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import type { HookCall } from "../../shared/core/engine/call.ts";
import type { HandlerContext } from "../../shared/core/handlers/handler.ts";
import { withSlot } from "../../shared/core/handlers/model/slots.ts";
import { modelSlots } from "../../shared/platform/handler-ports.ts";
import { SLOT_LEASE_MS, type SlotClaim } from "../../shared/protocol/model-slots.ts";
import { pause, systemClock } from "../../shared/util/clock.ts";
import { ModelSlots } from "../../workers/state/session/model-slots.ts";

// No request can make the runtime evict a busy object or cut a Worker off from it, so here both ends of the lease
// run on fake time, with the object's storage and its RPC stood in for.

vi.stubGlobal("scheduler", { wait: (ms) => pause(systemClock, ms) });
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function session() {
  const rows = new Map<number, number>();
  const exec = (_: string, slot?: number, untilMs = 0) => {
    if (slot !== undefined) rows.set(slot, untilMs);
    return { toArray: () => [...rows].map(([slot, taken_until_ms]) => ({ place: slot, taken_until_ms })) };
  };

  const start = () => {
    const reset = new AbortController();
    const broken = new Promise<never>((_, reject) => reset.signal.addEventListener("abort", reject));
    broken.catch(() => {});
    const slots = new ModelSlots(() => (reset.signal.aborted ? { exec() {} } : { exec }) as unknown as SqlStorage);
    return { slots, reset, broken };
  };
  let object = start();
  const state = { running: 0, mostRunning: 0, started: [] as number[] };

  /** Runs one event's one hook. From `cutOffAfterMs` on, none of its calls gets through. */
  function run(id: number, { durationMs = 1000, timeoutMs = 1e9, cutOffAfterMs = Infinity } = {}) {
    const cutOffAtMs = Date.now() + cutOffAfterMs;
    const getByName = () => {
      const { slots, reset, broken } = object;
      const send = async <Result>(call: () => Result) => {
        if (Date.now() >= cutOffAtMs) return new Promise<never>(() => {});
        return reset.signal.aborted ? broken : Promise.race([call(), broken]);
      };
      return {
        claimSlot: (claim: SlotClaim) => send(() => slots.claim(claim)),
        releaseSlot: (claim: SlotClaim) => send(() => slots.release(claim)),
      };
    };
    const call = { hook: { timeoutMs }, signal: new AbortController().signal, offClock: (wait: unknown) => wait };
    const context = {
      clock: systemClock,
      modelSlots: () => modelSlots({ SESSION: { getByName } }, {}),
      waitUntil() {},
    };

    const work = (signal: AbortSignal) =>
      new Promise((resolve, reject) => {
        state.started.push(id);
        state.mostRunning = Math.max(state.mostRunning, ++state.running);
        setTimeout(resolve, durationMs, "done");
        signal.addEventListener("abort", reject);
      }).finally(() => state.running--);
    return withSlot(call as HookCall, context as unknown as HandlerContext, work).catch(() => "lost");
  }

  function evict() {
    object.reset.abort();
    object = start();
  }
  return Object.assign(state, { run, evict });
}

const ids = (count: number, first = 0) => Array.from({ length: count }, (_, index) => first + index);

it("an eviction costs no hook its slot or its turn", async () => {
  const slots = session();
  const runs = ids(24).map((id) => slots.run(id, { durationMs: 20_000 + 500 * id }));
  for (const id of ids(10, 24)) {
    runs.push(slots.run(id, { durationMs: 20_000 }));
    await vi.advanceTimersByTimeAsync(370);
  }
  slots.evict();
  await vi.advanceTimersByTimeAsync(60_000);

  expect(new Set(await Promise.all(runs))).toEqual(new Set(["done"]));
  expect(slots).toMatchObject({ mostRunning: 24, started: ids(34) });
});

it("a hook that is cut off stops before its slot is given to another", async () => {
  const slots = session();
  const runs = ids(48).map((id) => slots.run(id, { durationMs: 60_000, cutOffAfterMs: id < 24 ? 100 : Infinity }));
  await vi.advanceTimersByTimeAsync(2 * SLOT_LEASE_MS);

  expect(new Set(await Promise.all(runs.slice(0, 24)))).toEqual(new Set(["lost"]));
  expect(slots).toMatchObject({ running: 24, mostRunning: 24, started: ids(48) });
});

it("no mix of evictions and cut-offs passes a limit or leaks a slot", async () => {
  const burst = fc.record({
    count: fc.integer({ min: 1, max: 30 }),
    durationMs: fc.integer({ min: 1, max: 9000 }),
    cutOffAfterMs: fc.oneof(fc.constant(Infinity), fc.nat(5000)),
    evicts: fc.boolean(),
    pauseMs: fc.nat(4000),
  });
  const limits = fc.constantFrom({ timeoutMs: 1e9, limit: 24 }, { timeoutMs: 500, limit: 36 });

  const property = fc.asyncProperty(fc.array(burst, { maxLength: 6 }), limits, async (bursts, { timeoutMs, limit }) => {
    const slots = session();
    for (const { count, evicts, pauseMs, ...hook } of bursts) {
      for (const id of ids(count)) slots.run(id, { ...hook, timeoutMs });
      await vi.advanceTimersByTimeAsync(pauseMs);
      if (evicts) slots.evict();
    }
    await vi.advanceTimersByTimeAsync(120_000);
    expect(slots.mostRunning).toBeLessThanOrEqual(limit);

    for (const id of ids(40)) slots.run(id, { timeoutMs: 1 });
    await vi.advanceTimersByTimeAsync(10);
    expect(slots.running).toBe(36);
    vi.clearAllTimers();
  });
  await fc.assert(property, { seed: 24, numRuns: 40 });
});
