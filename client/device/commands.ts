import { existsSync } from "node:fs";
import type { CallFrame, CallResult } from "../../shared/protocol/device-frames.ts";
import { messageOf } from "../../shared/protocol/errors.ts";
import type { HandlerOf } from "../../shared/protocol/handler.ts";
import { type Failure, failed } from "../../shared/protocol/outcome.ts";
import { Limiter } from "../../shared/util/limiter.ts";
import { CONVENTIONS } from "../agents/index.ts";
import { hasCode } from "../base/files.ts";
import { EXPIRED, type Run } from "./calls.ts";
import { confinedLaunch, withSandboxFailure } from "./confine/index.ts";
import { throughShell } from "./exec-form.ts";
import { HookProcess, type Launch } from "./hook-process.ts";
import { launchOf, SH, type Surroundings } from "./launch.ts";
import type { LocalHook } from "./local-hook.ts";
import { stampOfDirectory, stampOfFiles } from "./programs.ts";
import type { SpareOrder, Spares } from "./spares.ts";

/**
 * For the commands that an event waits for, and as many again for the rest, so that those cannot starve a gate.
 * @limit Devices: Blocking commands that run at once; more wait their turn
 */
export const MAX_RUNNING_COMMANDS = 64;

export interface CommandCall {
  hook: LocalHook;
  handler: HandlerOf<"command">;
  call: CallFrame;
  surroundings: Surroundings;
}

/** Runs command hooks, a bounded number at once. */
export class Commands {
  readonly #awaited = new Limiter(MAX_RUNNING_COMMANDS);
  readonly #background = new Limiter(MAX_RUNNING_COMMANDS);

  constructor(readonly spares: Spares) {}

  async run(command: CommandCall, run: Run): Promise<CallResult> {
    const release = await (command.call.background ? this.#background : this.#awaited).acquire();
    try {
      return run.mayStart() ? await this.#start(command, run, release) : EXPIRED;
    } finally {
      release();
    }
  }

  async #start(command: CommandCall, run: Run, release: () => void): Promise<CallResult> {
    const { hook, handler, call, surroundings } = command;
    const launch = handler.sandbox
      ? confinedLaunch(hook, handler, surroundings)
      : throughShell(launchOf(handler, surroundings));
    if ("cause" in launch) return launch;

    const order = handler.warm || canStartShellEarly(launch) ? orderFor(command, launch) : undefined;
    const spare = order && this.spares.take(order);
    const process = spare ?? (await HookProcess.start(launch).catch((error) => startFailure(error, launch)));
    if (!(process instanceof HookProcess)) return process;

    if (run.signal.aborted) {
      process.kill();
      return EXPIRED;
    }

    process.feed(call.payload);
    run.signal.addEventListener("abort", () => process.stop());
    if (call.background) run.detach(call.timeoutMs);

    process.onFirstLine((line) => {
      const asked = CONVENTIONS.backgroundRequest(hook.definition, line);
      if (asked && !call.background) {
        run.detach(asked.timeoutMs);
        // It may now run for hours, and must not keep a gate's slot for that long.
        void this.#background.acquire().then((releaseLater) => {
          release();
          return process.ended.then(releaseLater);
        });
      }
      return asked !== undefined;
    });

    const result = handler.sandbox ? withSandboxFailure(await process.ended, hook) : await process.ended;
    if (order && !CONVENTIONS.endsSession(hook.definition)) this.spares.restock(order);
    return spare && handler.warm ? { ...result, notes: ["A warm process took the event."] } : result;
  }
}

/** Bash under its own name would run the file in `BASH_ENV` as it starts. */
function canStartShellEarly({ file, script }: Launch): boolean {
  return file === SH && script !== undefined;
}

function orderFor({ hook, handler, call, surroundings }: CommandCall, launch: Launch): SpareOrder {
  return {
    hookKey: hook.id,
    hookName: hook.definition.name,
    sessionKey: `${call.sender} ${call.sessionId}`,
    launch,
    shellOnly: !handler.warm,
    stamp: () => (handler.warm ? stampOfFiles(handler, surroundings) : stampOfDirectory(launch.cwd)),
  };
}

function startFailure(error: unknown, { file, cwd }: Launch): Failure {
  const fault = (why: string): Failure => failed("not_started", `${file} could not be started: ${why}.`);
  if (!existsSync(cwd)) return fault(`the directory ${cwd} does not exist`);
  if (hasCode(error, "ENOENT")) return fault("there is no such program on the device, or its #! line names none");
  if (hasCode(error, "EACCES")) return fault("it is not executable. Try chmod +x");
  return fault(messageOf(error));
}
