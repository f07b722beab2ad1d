import { afterAll } from "vitest";
import { scratchDirs } from "./scratch.ts";
import { devicesIn } from "./supervised.ts";

// `install` leaves a device running, which would otherwise last until the run's folders are removed.
afterAll(() => {
  for (const device of scratchDirs.flatMap(devicesIn)) device.stop();
});
