import { AsyncLocalStorage } from "node:async_hooks";
import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import type { MiniflareOptions, WorkerOptions } from "miniflare";
import { CLOSED_ENTRY, closeLoopbackService } from "./side-doors.ts";
import { withV8Flag } from "./v8-flag.ts";

// An import would scan all of this large CommonJS file for its exports first, which doubles the time to load it.
const { Miniflare }: typeof import("miniflare") = createRequire(import.meta.url)("miniflare");

/**
 * Without it workerd can hang for good. It spins until a background thread has swept one isolate, while that thread,
 * on two cores the only one, waits for it to collect another.
 */
const V8_FLAG = "--single-threaded-gc";

const NOISE = [
  // workerd follows each failed connection with kilobytes of addresses in its own binary.
  /^stack: \S+@[0-9a-f]+/,
  // One process is waiting for the other to start.
  /connect\(\): .*; address = unix:/,
];

export interface Workerd {
  /** The first Worker's direct socket. */
  url(): Promise<string>;
  /** Says how the process ended, once it has. */
  ended: Promise<string>;
  isRunning(): boolean;
  /** It takes no new connection, and ends with the last of those that it has. */
  stopListening(): void;
  kill(): Promise<void>;
}

interface Spawned {
  child: ChildProcess;
  ended: Promise<string>;
}

/** Miniflare does not hand out its child process, but Node announces each one, in the context of whoever starts it. */
const onSpawned = new AsyncLocalStorage<(spawned: Spawned) => void>();

subscribe("child_process", (message) => {
  const claim = onSpawned.getStore();
  if (!claim) return;

  const child = (message as { process: ChildProcess }).process;
  adjustIfWorkerd(child);
  child.once("spawn", () => isWorkerd(child.spawnargs) && claim({ child, ended: supervise(child) }));
});

/**
 * Starts Miniflare, and makes up for where it is a development tool: it does not notice that workerd has died,
 * leaves it running when killed, and opens ports of its own.
 */
export async function startWorkerd(
  workers: WorkerOptions[],
  objectsDir: string,
  log: (line: string) => void,
): Promise<Workerd> {
  const options: MiniflareOptions = {
    ...CLOSED_ENTRY,
    workers,
    cf: false,
    durableObjectsPersist: objectsDir,
    handleRuntimeStdio(...streams: Readable[]): void {
      const pass = (line: string): unknown => NOISE.some((noise) => noise.test(line)) || log(line);
      for (const stream of streams) createInterface(stream).on("line", pass);
    },
  };

  let claim = (_: Spawned): void => {};
  const spawned = new Promise<Spawned>((resolve) => {
    claim = resolve;
  });
  const miniflare = onSpawned.run(claim, () => keepingSignals(() => new Miniflare(options)));
  // Disposing of a Miniflare that failed to start throws the reason again.
  await miniflare.ready.catch((error) => miniflare.dispose().then(() => Promise.reject(error)));

  const { child, ended } = await spawned;
  const forgetLoopback = closeLoopbackService(child, log);
  return {
    url: async () => (await miniflare.unsafeGetDirectURL()).origin,
    ended,
    isRunning: () => child.exitCode === null && child.signalCode === null,
    stopListening: () => child.kill("SIGTERM"),
    kill: () => miniflare.dispose().finally(forgetLoopback),
  };
}

/** Miniflare answers these signals by exiting on the spot, so its listeners are taken off again. */
function keepingSignals<T>(construct: () => T): T {
  const before = (["SIGINT", "SIGTERM"] as const).map((signal) => ({ signal, ours: process.listeners(signal) }));
  const result = construct();
  for (const { signal, ours } of before) {
    for (const listener of process.listeners(signal)) if (!ours.includes(listener)) process.off(signal, listener);
  }
  return result;
}

function isWorkerd(args: string[]): boolean {
  return args.includes("--control-fd=3");
}

/** Node announces a child before it starts it. */
function adjustIfWorkerd(child: ChildProcess): void {
  const unstarted = child as ChildProcess & { spawn(options: SpawnOptions & { args: string[] }): unknown };
  const start = unstarted.spawn.bind(child);
  unstarted.spawn = (options) => {
    if (!isWorkerd(options.args)) return start(options);

    // Ctrl+C goes to a whole process group, and would end workerd on the spot.
    const result = start({ ...options, detached: process.platform !== "win32" });
    const stdin = child.stdin as Writable;
    const write = stdin.write.bind(stdin);
    stdin.write = (config: Buffer) => write(withV8Flag(config, V8_FLAG));
    return result;
  };
}

/** A process that gets SIGKILL cannot clean up, but its pipes close, and a shell that reads one of them can. */
function supervise(child: ChildProcess): Promise<string> {
  // On Windows, Node's children end with it anyway.
  if (process.platform !== "win32") {
    const watchdog = spawn("/bin/sh", ["-c", 'read -r _; kill -9 "$1"', "hookyard-watchdog", String(child.pid)], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
    child.once("exit", () => watchdog.kill("SIGKILL"));
  }
  return new Promise((resolve) => child.once("exit", (code, signal) => resolve(signal ?? `exit code ${code}`)));
}
