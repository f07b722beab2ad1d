import { afterAll, vi } from "vitest";
import { stopLeftovers } from "./leftovers.ts";
import { scratchDirs } from "./scratch.ts";
import { devicesIn } from "./supervised.ts";

const env = { ...process.env };

// Leaves the process as the file found it, for the next one.
afterAll(async () => {
  // `install` leaves a device running, which would otherwise last until the run's folders are removed.
  for (const device of scratchDirs.splice(0).flatMap(devicesIn)) device.stop();
  await stopLeftovers();

  vi.unstubAllEnvs().unstubAllGlobals().useRealTimers();
  for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
  Object.assign(process.env, env);
});
