import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { leftovers } from "./leftovers.ts";
import { scratchDir } from "./scratch.ts";
import { until } from "./wait.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

export interface CliOptions {
  /** A fresh folder by default. Pass the same one to commands that should share a profile. */
  home?: string;
  /** The home folder by default. */
  cwd?: string;
  /** Added to `PATH`, `TMPDIR` and `HOME`. Nothing else is inherited. */
  env?: Record<string, string | undefined>;
  stdin?: string | Uint8Array;
  /** In a process group of its own, as a shell would start it. */
  detached?: boolean;
  /** A command that runs the program in its own place, such as `nsenter` and its options. */
  under?: string[];
}

/** A Node program in a child process, with a scratch home. */
export class Program {
  stdout = "";
  stderr = "";
  readonly home;
  readonly child;
  /** Settles once the program has ended and its output is complete. */
  readonly ended;
  #closed = false;

  constructor(args: string[], { home = scratchDir(), cwd = home, env, stdin, detached, under = [] }: CliOptions = {}) {
    const { PATH, TMPDIR } = process.env;
    this.home = home;
    const [command, ...rest] = [...under, process.execPath, ...args];
    this.child = spawn(command, rest, { cwd, detached, env: { PATH, TMPDIR, HOME: home, ...env } });
    for (const stream of ["stdout", "stderr"] as const) {
      this.child[stream].setEncoding("utf8").on("data", (text) => {
        this[stream] += text;
      });
    }
    // A program may end without reading its input.
    this.child.stdin.on("error", () => {}).end(stdin);

    const kill = () => this.child.kill("SIGKILL");
    leftovers.add(kill);
    this.ended = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
      this.child.once("close", (code) => {
        leftovers.delete(kill);
        this.#closed = true;
        resolve({ code, stdout: this.stdout, stderr: this.stderr });
      });
    });
  }

  /** Waits for either stream to match, and returns the match. */
  waitFor(pattern: RegExp) {
    const wanted = () => `${pattern} in:\n${this.stdout}${this.stderr}`;
    const probe = () => {
      const match = pattern.exec(this.stdout) ?? pattern.exec(this.stderr);
      if (!match && this.#closed) throw new Error(`The program ended without ${wanted()}`);
      return match as RegExpExecArray;
    };
    return until(probe, wanted);
  }

  stop(signal: NodeJS.Signals = "SIGTERM") {
    this.child.kill(signal);
    return this.ended;
  }
}

/** Starts a command that keeps running, such as `serve` or `device`. */
export function startCli(args: string[], options?: CliOptions) {
  return new Program([CLI, ...args], options);
}

/** Runs a command to its end. */
export function runCli(args: string[], options?: CliOptions) {
  return startCli(args, options).ended;
}
