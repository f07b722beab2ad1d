import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { sharedGateway } from "../support/gateway.ts";
import { installedFor } from "../support/installed-device.ts";
import { bash } from "../support/payloads.ts";
import { memoryMbOf } from "../support/process.ts";

const WATCH_SECONDS = 15;
const LOOKS_A_SECOND = 5;

/** How often the process's main thread has gone to sleep. */
const sleepsOf = (pid: number) =>
  Number(/^voluntary_ctxt_switches:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);

it("an idle device holds under 80 MB and wakes at most once a second", async (context) => {
  const tenant = await sharedGateway().tenant();
  await tenant.request("POST", "/v1/packs/starter");
  const { device } = await installedFor(context, tenant);
  // Enough for the heap to grow as it does in a day's use.
  for (let event = 0; event < 300; event++) await device.send("PreToolUse", bash(`git push --force origin ${event}`));
  await tenant.trace(await device.send("PreToolUse", bash("git push --force")));
  const pid = device.program.child.pid as number;
  await sleep(3000);

  // One garbage collection waits for its helper threads many times. So a wake is a look that finds the count changed.
  const counts = new Set([sleepsOf(pid)]);
  for (let look = 0; look < WATCH_SECONDS * LOOKS_A_SECOND; look++) {
    await sleep(1000 / LOOKS_A_SECOND);
    counts.add(sleepsOf(pid));
  }

  expect(Math.min(...counts)).toBeGreaterThan(0);
  expect(counts.size - 1).toBeLessThanOrEqual(WATCH_SECONDS);
  // The supervisor's shell takes under 2 MB.
  expect(memoryMbOf([pid])).toBeLessThan(78);
});
