// What the delivery scenarios share.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { scratchDir } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import type { Bench } from "./bench.ts";
import type { Contender } from "./scenario.ts";

export const SECRET = `whsec_${Buffer.from("the benchmark's signing secret").toString("base64")}`;
/** Hookyard's limit for one hook. */
export const CONCURRENCY = 24;
/** An event passes through four isolates, and V8 takes more than one round to optimise them all. */
export const WARM_UP_MS = 4000;

/** Counts the deliveries that each of the intake's requests leads to, and keeps the clock running until the last has arrived. */
export function delivering(
  receiver: Awaited<ReturnType<Bench["receiver"]>>,
  each: number,
  intake: Contender,
): Contender {
  return {
    pids: intake.pids,
    async run(durationMs) {
      const before = await receiver.count();
      const startMs = performance.now();
      const { events, latenciesMs } = await intake.run(durationMs);
      await receiver.count(before + events * each);
      return { events: events * each, elapsedMs: performance.now() - startMs, latenciesMs };
    },
  };
}

export async function startRedis(bench: Bench) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");

  const settings = { port, bind: "127.0.0.1", dir: scratchDir(), save: "", appendonly: "yes", appendfsync: "always" };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const redis = spawn("redis-server", args);
  bench.defer(() => redis.kill("SIGKILL"));
  await once(redis, "spawn").catch(() => Promise.reject(new Error("This scenario needs redis-server on the PATH.")));

  let log = "";
  redis.stdout.on("data", (chunk) => (log += chunk));
  await until(() => log.includes("Ready to accept connections"), "Redis to start");
  return { port, pid: redis.pid as number };
}
