import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DIST } from "../../scripts/bundle.ts";
import { scratchDir } from "./scratch.ts";

/** A copy of the built Workers with each module altered, for `startGateway({ workersDir })`. */
export function alteredWorkers(alter: (source: string, fileName: string) => string) {
  const workersDir = scratchDir();
  cpSync(join(DIST, "workers"), workersDir, { recursive: true });
  let isAltered = false;
  for (const name of readdirSync(workersDir).filter((name) => name.endsWith(".js"))) {
    const source = readFileSync(join(workersDir, name), "utf8");
    const altered = alter(source, name);
    isAltered ||= altered !== source;
    writeFileSync(join(workersDir, name), altered);
  }
  if (!isAltered) throw new Error("The alteration changed no module.");
  return workersDir;
}

/**
 * Workers whose clock is off by this much. To let days pass, write data with a clock that is behind and open it with
 * the real one. The runtime keeps the real time, so an alarm that it would find overdue is set a moment ahead.
 */
export function workersWithClock(shiftMs: number) {
  const clock = `if (!Date.shifted) {
    const realNow = Date.now;
    globalThis.Date = class extends Date {
      static shifted = true;
      static now() { return realNow() + ${shiftMs}; }
      constructor(...time) { super(...(time.length > 0 ? time : [Date.now()])); }
    };
    globalThis.setRealAlarm = (storage, atMs) => storage.setAlarm(Math.max(atMs, realNow() + 200));
  }`;
  const setAlarm = /([\w.]*storage)\.setAlarm\(/g;
  let alarms = 0;
  const workersDir = alteredWorkers((source) => {
    const altered = source.replace(setAlarm, "setRealAlarm($1,");
    if (/\.setAlarm\((?!\))/.test(altered)) throw new Error(`A call of setAlarm does not match ${setAlarm}.`);
    alarms += source.match(setAlarm)?.length ?? 0;
    return clock + altered;
  });
  if (alarms === 0) throw new Error(`No module matches ${setAlarm}.`);
  return workersDir;
}
