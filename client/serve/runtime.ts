import { setTimeout as sleep } from "node:timers/promises";
import { drain } from "./drain.ts";
import type { ProcessPlan } from "./miniflare/config.ts";
import { startWorkerd, type Workerd } from "./workerd.ts";

/** How long the requests in flight get to finish at a stop. A device's connection never finishes by itself. */
const REQUEST_WAIT_MS = 2000;

export interface RuntimeOptions {
  /** The first listener of the first is the public one. */
  processes: ProcessPlan[];
  /** That listener's host, as a URL writes it. */
  host: string;
  objectsDir: string;
  /** Where the router takes the request that waits for background work. */
  drainPath: string;
  log(line: string): void;
}

export interface Runtime {
  url: string;
  /** Says how a process ended, once one has. */
  ended: Promise<string>;
  stop(): Promise<void>;
}

/** Runs the processes as one: all start or none does, and they stop in an order that loses nothing. */
export async function startRuntime(options: RuntimeOptions): Promise<Runtime> {
  const { processes, host, objectsDir, drainPath, log } = options;
  // Once a stop has cut the calls between the processes, such as a console's wait for traces, their errors are no news.
  let isCut = false;
  const logUntilCut = (line: string): unknown => isCut || log(line);
  const starts = processes.map((plan) => startWorkerd(plan, objectsDir, logUntilCut));
  const all = await Promise.all(starts).catch(async (error: unknown) => {
    await Promise.allSettled(starts.map(async (start) => (await start).kill()));
    throw error;
  });
  const [front, ...others] = all as [Workerd, ...Workerd[]];
  const url = `http://${host}:${front.port}`;

  async function stop(): Promise<void> {
    const isWhole = all.every((workerd) => workerd.isRunning());
    const requestsEnded = isWhole && Promise.race([front.ended, sleep(REQUEST_WAIT_MS, undefined, { ref: false })]);
    if (isWhole) {
      await drain(url + drainPath, front.stopListening).catch((error: Error) =>
        log(`The last events' traces may be missing: ${error.message}`),
      );
    }

    isCut = true;
    // The front would wait for their connections to it.
    await Promise.all(others.map((workerd) => workerd.kill()));
    await requestsEnded;
    await front.kill();
  }
  return { url, ended: Promise.race(all.map(({ ended }) => ended)), stop };
}
