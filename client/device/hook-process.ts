import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import type { CallResult } from "../../shared/protocol/device-frames.ts";
import { MAX_BODY_BYTES } from "../../shared/protocol/limits.ts";
import { BLOCKING_EXIT_CODE, failed } from "../../shared/protocol/outcome.ts";
import { PipeStock } from "./pipes.ts";
import { ENROL, Reaper } from "./reaper.ts";

/** Everything that decides what a process is. */
export interface Launch {
  file: string;
  args: string[];
  /** The last argument, when `file` is a POSIX shell. */
  script?: string;
  cwd: string;
  env: Record<string, string>;
}

/** A descendant may hold the pipes open for ever, so after the exit they are read for only this long. */
const DRAIN_MS = 100;
const KILL_GRACE_MS = 500;
/** @limit Devices: What is kept of a command's standard error */
const MAX_STDERR_BYTES = 1024 * 1024;
/** Output past the limit is dropped while we wait for the exit code, which may be a block. This is where that ends. */
const RUNAWAY_BYTES = 10 * MAX_BODY_BYTES;

/**
 * Waits for a line, and only then looks at the script. That comes in a variable, so that `pgrep` cannot take a waiting
 * shell for a running hook. Where `sh` is Bash, it has been counting the seconds meanwhile.
 */
const AWAIT_CUE =
  'read -r HOOKYARD_CUE || exit; [ -z "$SECONDS" ] || SECONDS=0; ' +
  'eval "unset HOOKYARD_CUE HOOKYARD_SCRIPT; $HOOKYARD_SCRIPT"';

type Streams = { stdin: Writable; stdout: Readable; stderr: Readable };

const reaper = new Reaper();
const pipeStock = new PipeStock();

/** One run of a command, in a process group of its own. It can be started before its event exists. */
export class HookProcess {
  /** Never rejects. */
  readonly ended: Promise<CallResult>;

  readonly #child: ChildProcess;
  readonly #streams: Streams;
  readonly #pid: number;
  readonly #stdout = new Capture(MAX_BODY_BYTES);
  readonly #stderr = new Capture(MAX_STDERR_BYTES);
  #stopping = false;
  #onOutput: (() => void) | undefined;
  #keeper: Reaper | undefined;
  #cue = "";

  /** Rejects if the program cannot be started. */
  static async start({ file, args, script, cwd, env }: Launch): Promise<HookProcess> {
    const pipes = await pipeStock.take();
    const list = reaper.input;
    const enrols = script !== undefined && list !== undefined;
    try {
      const child = spawn(file, script === undefined ? args : [...args, enrols ? ENROL + script : script], {
        cwd,
        env,
        stdio: [...(pipes?.childEnds ?? (["pipe", "pipe", "pipe"] as const)), ...(enrols ? [list] : [])],
        detached: process.platform !== "win32",
        windowsHide: true,
      });
      if (child.pid === undefined) throw (await once(child, "error"))[0];

      if (!enrols) reaper.watch(child.pid);
      return new HookProcess(child, child.pid, pipes ?? (child as Streams));
    } catch (error) {
      for (const stream of pipes ? [pipes.stdin, pipes.stdout, pipes.stderr] : []) stream.destroy();
      throw error;
    } finally {
      for (const descriptor of pipes?.childEnds ?? []) closeSync(descriptor);
    }
  }

  /** Starts the whole command ahead of its event. */
  static async startWarm(launch: Launch): Promise<HookProcess> {
    const hook = await HookProcess.start(launch);
    // If the device dies, the command must not take the end of its input for an empty event.
    hook.#keeper = new Reaper(hook.#streams.stdin);
    hook.#keeper.watch(hook.#pid);
    return hook;
  }

  /** Starts the shell alone, which runs nothing of the command until it is fed. */
  static async startShell({ script = "", env, ...launch }: Launch): Promise<HookProcess> {
    const hook = await HookProcess.start({ ...launch, script: AWAIT_CUE, env: { ...env, HOOKYARD_SCRIPT: script } });
    hook.#cue = "\n";
    return hook;
  }

  private constructor(child: ChildProcess, pid: number, streams: Streams) {
    this.#streams = streams;
    this.#child = child;
    this.#pid = pid;

    // A hook may exit without reading its input, and its exit code still counts.
    streams.stdin.on("error", () => {});
    streams.stdout.on("data", (chunk: Buffer) => this.#capture(this.#stdout, chunk));
    streams.stderr.on("data", (chunk: Buffer) => this.#capture(this.#stderr, chunk));
    this.ended = exitCodeOf(child, streams).then((exitCode) => this.#finish(exitCode));
  }

  /** Whether it is alive and has said nothing, as a process that waits for its event should be. */
  get isWaiting(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null && this.#outputBytes === 0;
  }

  feed(payload: string): void {
    this.#streams.stdin.end(`${this.#cue}${payload}\n`);
    this.#keeper?.dismiss();
  }

  /** Replaces any earlier listener, as `onFirstLine` does. */
  onOutput(listener: () => void): void {
    this.#onOutput = listener;
  }

  /** Offers the first line of stdout to `consume`. A line that it takes is left out of the result. */
  onFirstLine(consume: (line: string) => boolean): void {
    this.#onOutput = () => {
      if (this.#stdout.offerFirstLine(consume)) this.#onOutput = undefined;
    };
  }

  /** Asks the whole group to end, and insists after a moment. */
  stop(): void {
    if (this.#stopping) return;
    this.#stopping = true;
    this.#signal("SIGTERM");
    setTimeout(() => this.kill(), KILL_GRACE_MS).unref();
  }

  kill(): void {
    this.#stopping = true;
    this.#signal("SIGKILL");
    void this.ended.then(() => reaper.forget(this.#pid));
  }

  get #outputBytes(): number {
    return this.#stdout.bytes + this.#stderr.bytes;
  }

  #capture(stream: Capture, chunk: Buffer): void {
    stream.add(chunk);
    this.#onOutput?.();
    if (this.#outputBytes > RUNAWAY_BYTES) this.stop();
  }

  #signal(signal: NodeJS.Signals): void {
    if (process.platform === "win32") {
      const taskkill = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
      spawn(taskkill, ["/pid", String(this.#pid), "/t", "/f"], { stdio: "ignore" }).on("error", () => {});
      return;
    }
    try {
      process.kill(-this.#pid, signal);
    } catch {
      // The group has ended already.
    }
  }

  #finish(exitCode: number): CallResult {
    // What a hook leaves running on purpose, such as a server or a sound, goes on as it would under the client.
    if (!this.#stopping) reaper.forget(this.#pid);
    this.#keeper?.dismiss();
    this.#streams.stdin.destroy();
    for (const stream of [this.#streams.stdout, this.#streams.stderr]) {
      (stream as Socket).removeAllListeners("data").resume().unref();
    }

    const tooLarge = this.#stdout.overflowed || this.#outputBytes > RUNAWAY_BYTES;
    if (tooLarge && exitCode !== BLOCKING_EXIT_CODE) {
      return failed("reply_too_large", `The command wrote more than the limit of ${MAX_BODY_BYTES} bytes.`);
    }
    return { kind: "process", exitCode, stdout: tooLarge ? "" : this.#stdout.text, stderr: this.#stderr.text };
  }
}

/** A death by signal is reported as a shell would report it. */
function exitCodeOf(child: ChildProcess, { stdout, stderr }: Streams): Promise<number> {
  return new Promise((resolve) => {
    let drain: NodeJS.Timeout | undefined;
    const settle = (): void => {
      clearTimeout(drain);
      resolve(child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1));
    };
    // On a busy machine the timer can fire before the pipes were polled, so one more turn of the loop follows it.
    child.once("exit", () => {
      drain = setTimeout(() => setImmediate(settle), DRAIN_MS);
    });

    let open = 3;
    for (const part of [child, stdout, stderr]) part.once("close", () => --open === 0 && settle());
  });
}

const MAX_FIRST_LINE_BYTES = 1024;

/** The start of a stream. It is decoded only when whole, since a chunk can end inside a character. */
class Capture {
  bytes = 0;
  #chunks: Buffer[] = [];

  constructor(readonly limitBytes: number) {}

  add(chunk: Buffer): void {
    if (this.bytes < this.limitBytes) this.#chunks.push(chunk.subarray(0, this.limitBytes - this.bytes));
    this.bytes += chunk.length;
  }

  get overflowed(): boolean {
    return this.bytes > this.limitBytes;
  }

  get text(): string {
    return Buffer.concat(this.#chunks).toString();
  }

  /** Returns false while the line is still incomplete. A long line is never offered. */
  offerFirstLine(consume: (line: string) => boolean): boolean {
    const head = Buffer.concat(this.#chunks);
    const end = head.subarray(0, MAX_FIRST_LINE_BYTES).indexOf("\n");
    if (end === -1) return head.length >= MAX_FIRST_LINE_BYTES;

    if (consume(head.toString("utf8", 0, end))) this.#chunks = [head.subarray(end + 1)];
    return true;
  }
}
