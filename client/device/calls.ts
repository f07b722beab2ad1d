import {
  type CallFrame,
  type CallResult,
  COMMAND_START_WINDOW_MS,
  type DeviceFrame,
  type GatewayFrame,
  MAX_FRAME_BYTES,
} from "../../shared/protocol/device-frames.ts";
import { messageOf } from "../../shared/protocol/errors.ts";
import { BLOCKING_EXIT_CODE, failed } from "../../shared/protocol/outcome.ts";

/** The gateway cancels a call at its timeout and names the cause. Ours is for when that frame never comes. */
const TIMEOUT_MARGIN_MS = 250;
const MAX_UNSTORED_RESULTS = 500;
const BACKGROUND_OUTPUT_CHARS = 200_000;

export const EXPIRED = failed("expired", "The call reached the device too late, so it was not started.");

/** What the code that runs a hook knows of its call. */
export interface Run {
  signal: AbortSignal;
  /** False once nobody wants the work to begin any longer. */
  mayStart(): boolean;
  /** Answers the call as started. From then on, only `timeoutMs` or the device's own end stops the work. */
  detach(timeoutMs: number | undefined): void;
}

export interface CallsOptions {
  run(call: CallFrame, run: Run): Promise<CallResult>;
  send(frame: DeviceFrame): void;
  gatewayNowMs(): number;
}

interface Running {
  controller: AbortController;
  detached: boolean;
  timer?: NodeJS.Timeout | undefined;
}

/** The calls that a device has in hand. It starts each at most once, and keeps late results until they are stored. */
export class Calls {
  readonly #options: CallsOptions;
  readonly #running = new Map<string, Running>();
  /** Background commands that have ended, for as long as the gateway might send them again. */
  readonly #ended = new Set<string>();
  readonly #unstored = new Map<string, DeviceFrame>();

  constructor(options: CallsOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#running.size;
  }

  receive(frame: GatewayFrame): void {
    if (frame.type === "hook_callback") this.#start(frame);
    else if (frame.type === "hook_cancel") this.#cancel(frame.callId);
    else if (frame.type === "result_stored") this.#unstored.delete(frame.callId);
  }

  #start(call: CallFrame): void {
    const { callId } = call;
    const running = this.#running.get(callId);
    if (running?.detached || this.#ended.has(callId)) this.#options.send({ type: "hook_started", callId });
    else if (!running) void this.#run(call);
  }

  #cancel(callId: string): void {
    const running = this.#running.get(callId);
    if (!running || running.detached) return;
    this.#running.delete(callId);
    running.controller.abort();
  }

  /** With the connection gone, nobody can receive an answer. Background commands go on. */
  cancelAwaited(): void {
    for (const callId of this.#running.keys()) this.#cancel(callId);
  }

  stopAll(): void {
    for (const { controller } of this.#running.values()) controller.abort();
    this.#running.clear();
  }

  /** Says again whatever the gateway may have missed. */
  resend(): void {
    const { send } = this.#options;
    for (const [callId, { detached }] of this.#running) if (detached) send({ type: "hook_started", callId });
    for (const [callId, result] of this.#unstored) {
      send({ type: "hook_started", callId });
      send(result);
    }
  }

  async #run(call: CallFrame): Promise<void> {
    const { callId } = call;
    const { run, send, gatewayNowMs } = this.#options;
    const running: Running = { controller: new AbortController(), detached: false };
    const { signal } = running.controller;
    this.#running.set(callId, running);

    const limitTime = (timeoutMs: number | undefined): void => {
      clearTimeout(running.timer);
      if (timeoutMs !== undefined) running.timer = setTimeout(() => running.controller.abort(), timeoutMs).unref();
    };
    const mayStart = (): boolean => !signal.aborted && gatewayNowMs() <= call.startByMs;
    const detach = (timeoutMs: number | undefined): void => {
      running.detached = true;
      limitTime(timeoutMs);
      send({ type: "hook_started", callId });
    };
    if (!call.background && call.timeoutMs !== undefined) limitTime(call.timeoutMs + TIMEOUT_MARGIN_MS);

    const startedAtMs = performance.now();
    const work = mayStart() ? run(call, { signal, mayStart, detach }) : Promise.resolve(EXPIRED);
    const outcome = await work.catch((error) => failed("internal", `The device had an error: ${messageOf(error)}`));
    clearTimeout(running.timer);
    if (this.#running.get(callId) !== running) return;
    this.#running.delete(callId);

    const timedOut = signal.aborted && failed("timeout", `No answer within the timeout of ${call.timeoutMs} ms.`);
    const result = timedOut || (running.detached ? shortened(outcome) : fitted(outcome));
    const frame = { type: "hook_result", callId, result, durationMs: performance.now() - startedAtMs } as const;
    if (running.detached) this.#remember(frame);
    send(frame);
  }

  #remember(frame: DeviceFrame & { callId: string }): void {
    this.#ended.add(frame.callId);
    setTimeout(() => this.#ended.delete(frame.callId), 2 * COMMAND_START_WINDOW_MS).unref();

    this.#unstored.set(frame.callId, frame);
    const [oldest = ""] = this.#unstored.keys();
    if (this.#unstored.size > MAX_UNSTORED_RESULTS) this.#unstored.delete(oldest);
  }
}

function shortened(result: CallResult): CallResult {
  if (result.kind !== "process") return result;
  // A slice would keep the whole of a long string alive.
  const cut = (text: string): string => structuredClone(text.slice(0, BACKGROUND_OUTPUT_CHARS));
  return { ...result, stdout: cut(result.stdout), stderr: cut(result.stderr) };
}

/** JSON spends six bytes on a control character, so output within its limit can still be too much for a frame. */
function fitted(result: CallResult): CallResult {
  const text = result.kind === "process" ? result.stdout : result.kind === "body" ? result.text : "";
  if (text.length < MAX_FRAME_BYTES / 8) return result;
  if (Buffer.byteLength(JSON.stringify(result)) < MAX_FRAME_BYTES - 1024) return result;
  if (result.kind === "process" && result.exitCode === BLOCKING_EXIT_CODE) return { ...result, stdout: "" };
  return failed("reply_too_large", `As JSON, the reply is over the limit of ${MAX_FRAME_BYTES} bytes.`);
}
