import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { type ProcessPlan, workerdConfig } from "./miniflare/config.ts";

/** workerd reads its configuration from standard input, and reports each socket that listens on descriptor 3. */
const ARGS = ["serve", "--binary", "--experimental", "--control-fd=3", "-"];

const NOISE = [
  // workerd follows each failed connection with kilobytes of addresses in its own binary.
  /^stack: \S+@[0-9a-f]+/,
  // One process is waiting for the other to start.
  /Could not connect to the server: No such file or directory/,
  /^Listening on /,
];

export interface Workerd {
  /** That of the plan's first listener. */
  port: number;
  /** Says how the process ended, once it has. */
  ended: Promise<string>;
  isRunning(): boolean;
  /** It takes no new connection, and ends with the last of those that it has. */
  stopListening(): void;
  kill(): Promise<void>;
}

/** Settles once the process listens. It cannot outlive this one. */
export async function startWorkerd(
  plan: ProcessPlan,
  objectsDir: string,
  log: (line: string) => void,
): Promise<Workerd> {
  const config = await workerdConfig(plan, objectsDir);
  const program = process.env.MINIFLARE_WORKERD_PATH ?? createRequire(import.meta.url)("workerd").default;
  // Ctrl+C goes to a whole process group, and would end workerd on the spot.
  const child = spawn(program, ARGS, {
    stdio: ["pipe", "pipe", "pipe", "pipe"],
    detached: process.platform !== "win32",
  });
  await once(child, "spawn");

  const ended = once(child, "close").then(([code, signal]) => signal ?? `exit code ${code}`);
  killWhenOrphaned(child);
  for (const stream of [child.stdout, child.stderr]) {
    createInterface(stream).on("line", (line) => NOISE.some((noise) => noise.test(line)) || log(line));
  }
  // If it ends before it has read this, its exit is what gets reported.
  child.stdin.on("error", () => {}).end(config);

  const port = await firstListenersPort(child.stdio[3] as Readable, plan);
  if (port === undefined) throw new Error(`The Workers runtime could not start (${await ended}).`);
  return {
    port,
    ended,
    isRunning: () => child.exitCode === null && child.signalCode === null,
    stopListening: () => child.kill("SIGTERM"),
    async kill(): Promise<void> {
      child.kill("SIGKILL");
      await ended;
    },
  };
}

/** Waits for every listener, and gives nothing if the process ends first. */
function firstListenersPort(control: Readable, { listeners }: ProcessPlan): Promise<number | undefined> {
  const ports = new Map<string, number>();
  return new Promise((resolve) => {
    const onLine = (line: string): void => {
      const { event, socket, port } = JSON.parse(line);
      if (event === "listen") ports.set(socket, port);
      if (ports.size === listeners.length) resolve(listeners.map(({ worker }) => ports.get(worker))[0]);
    };
    createInterface(control)
      .on("line", onLine)
      .on("close", () => resolve(undefined));
  });
}

/** A process that gets SIGKILL cannot clean up, but its pipes close, and a shell that reads one of them can. */
function killWhenOrphaned(child: ChildProcess): void {
  // On Windows, Node's children end with it anyway.
  if (process.platform === "win32") return;
  const watchdog = spawn("/bin/sh", ["-c", 'read -r _; kill -9 "$1"', "hookyard-watchdog", String(child.pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  child.once("exit", () => watchdog.kill("SIGKILL"));
}
