import { type ChildProcessByStdio, spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

// Node connects a child's standard streams with sockets. Linux cannot open a socket by name, so `/dev/stdin` would fail
// in a hook, and its guard would pass. Node cannot make a pipe, so a shell makes them, and they are opened through /proc.
// macOS needs none of this: there, opening `/dev/stdin` duplicates the descriptor, whatever it is.

/** For each line, a subshell holds three pipes as its descriptors 4, 7 and 8, says who it is, and waits for a line. */
const MAKER = `exec 5<&0 6>&1
while read -r _; do
  : | { : | { exec 7<&0 8>&1; read -r pid _ </proc/self/stat; echo "$pid" >&6; read -r _ <&5; } | :; } 4<&0
done`;

/** Enough for one event's hooks. They are replaced once those have had their turn on the processor. */
const STOCK = 8;
const RESTOCK_DELAY_MS = 100;

/** A process's three standard streams. */
export interface Pipes {
  /** The descriptors for the child, to be closed once it has them. */
  childEnds: number[];
  stdin: Socket;
  stdout: Socket;
  stderr: Socket;
}

type Ends = { read: number; write: number };

/** Hands out real pipes, from a stock so that a hook does not wait for them. */
export class PipeStock {
  readonly #stock: Ends[][] = [];
  #maker: { shell: ChildProcessByStdio<Writable, Readable, null>; lines: AsyncIterator<string> } | undefined;
  #making: Promise<unknown> = Promise.resolve();
  #restocking: NodeJS.Timeout | undefined;

  /** None where Node's own streams do as well. */
  async take(): Promise<Pipes | undefined> {
    if (process.platform !== "linux") return undefined;
    this.#restocking ??= setTimeout(() => this.#restock(), RESTOCK_DELAY_MS).unref();

    const [input, output, errors] = this.#stock.pop() ?? (await this.#makeInTurn()) ?? [];
    if (!input || !output || !errors) return undefined;
    return {
      childEnds: [input.read, output.write, errors.write],
      stdin: new Socket({ fd: input.write, readable: false }),
      stdout: new Socket({ fd: output.read, writable: false }),
      stderr: new Socket({ fd: errors.read, writable: false }),
    };
  }

  async #restock(): Promise<void> {
    while (this.#stock.length < STOCK) {
      const pipes = await this.#makeInTurn().catch(() => undefined);
      if (!pipes) break;
      this.#stock.push(pipes);
    }
    this.#restocking = undefined;
  }

  #makeInTurn(): Promise<Ends[] | undefined> {
    // The shell may have been killed since it last answered.
    const made = this.#making.then(async () => (await this.#make()) ?? this.#make());
    this.#making = made.catch(() => {});
    return made;
  }

  /** Makes none without /proc, where no stream has a name anyway. */
  async #make(): Promise<Ends[] | undefined> {
    this.#maker ??= startMaker();
    const { shell, lines } = this.#maker;
    const output = (shell.stdout as Socket).ref();
    shell.stdin.write("\n");
    const { value: pid, done } = await lines.next();
    output.unref();
    if (done) this.#maker = undefined;

    try {
      return pid ? openEnds([4, 7, 8].map((descriptor) => `/proc/${pid}/fd/${descriptor}`)) : undefined;
    } finally {
      shell.stdin.write("\n");
    }
  }
}

/** It ends with its input, and so with the device. */
function startMaker(): { shell: ChildProcessByStdio<Writable, Readable, null>; lines: AsyncIterator<string> } {
  const shell = spawn("/bin/sh", ["-c", MAKER, "hookyard-pipes"], {
    cwd: "/",
    env: {},
    stdio: ["pipe", "pipe", "ignore"],
  });
  shell.on("error", () => {}).unref();
  (shell.stdin as Socket).on("error", () => {}).unref();
  return { shell, lines: createInterface({ input: shell.stdout })[Symbol.asyncIterator]() };
}

function openEnds(paths: string[]): Ends[] {
  const opened: number[] = [];
  const open = (path: string, flags: string): number => opened[opened.push(openSync(path, flags)) - 1] as number;
  try {
    return paths.map((path) => ({ read: open(path, "r"), write: open(path, "w") }));
  } catch (error) {
    for (const descriptor of opened) closeSync(descriptor);
    throw error;
  }
}
