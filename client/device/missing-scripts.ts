import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { isScript } from "../../shared/core/match/shell-words.ts";
import type { MissingScript } from "../../shared/protocol/device.ts";
import { MAX_MISSING_SCRIPTS } from "../../shared/protocol/device-frames.ts";
import { eventText } from "../../shared/protocol/feed.ts";
import type { HandlerOf } from "../../shared/protocol/handler.ts";
import type { Surroundings } from "./launch.ts";
import type { LocalHook } from "./local-hook.ts";
import { expandedCommands, interpretedFile, missingProgram } from "./programs.ts";

/** After one of these, a script may be elsewhere than it seems, or be allowed to be absent. */
const MAKES_UNSURE = new Set(["cd", "pushd", "test", "["]);

/** The program or script that a command needs and that is not there. It says nothing where it is unsure. */
export function missingFile(handler: HandlerOf<"command">, surroundings: Surroundings): string | undefined {
  const program = missingProgram(handler, surroundings);
  if (program || (handler.args === undefined && /\$\(|`|\[\[/.test(handler.command))) return program;

  for (const words of expandedCommands(handler, surroundings)) {
    if (MAKES_UNSURE.has(words[0] ?? "")) break;
    const script = interpretedFile(words) ?? "";
    if ((isScript(script) || isAbsolute(script)) && !existsSync(resolve(surroundings.cwd, script))) return script;
  }
  return undefined;
}

/** The hooks that a device has found without their script, until they next run with it. */
export class MissingScripts {
  readonly #byHook = new Map<string, MissingScript>();

  /** `changed` gets the script that has gone missing, or nothing when one is back. */
  constructor(private readonly changed: (missing: MissingScript | undefined) => void) {}

  get all(): MissingScript[] {
    return [...this.#byHook.values()].slice(-MAX_MISSING_SCRIPTS);
  }

  note({ id, definition: { name, event } }: LocalHook, path: string | undefined): void {
    if (this.#byHook.get(id)?.path === path) return;
    if (path === undefined) this.#byHook.delete(id);
    else this.#byHook.set(id, { id, name, event: eventText(event), path });
    this.changed(this.#byHook.get(id));
  }
}
