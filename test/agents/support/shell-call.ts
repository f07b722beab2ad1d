import { dirname } from "node:path";
import { pinned, type RunOptions, type Step } from "../../support/clients/client.ts";
import { CLIENTS } from "./every-client.ts";
import type { Machine } from "./machine.ts";
import { bash, runTurn } from "./session.ts";

/** The clients whose forwarders call a script. */
export const SCRIPT_CLIENTS = { codex: CLIENTS.codex, gemini: CLIENTS.gemini, copilot: CLIENTS.copilot };
export type ScriptClient = keyof typeof SCRIPT_CLIENTS;

/** For a Hookyard command that should find the pinned clients. */
export const WITH_CLIENTS = { PATH: `${dirname(pinned("codex"))}:${process.env.PATH}` };

export function runSteps(agent: ScriptClient, machine: Machine, steps: Step[], options?: Partial<RunOptions>) {
  return SCRIPT_CLIENTS[agent].run({ home: machine.dir, cwd: machine.project.dir, steps, ...options }, machine);
}

/** A whole session in which the model asks for one command. Returns all that the model and the user were told. */
export async function runShell(
  agent: ScriptClient | "claude-code",
  machine: Machine,
  line: string,
  options?: Partial<RunOptions>,
) {
  if (agent === "claude-code") {
    const { modelSaw, userSaw } = await runTurn(machine, [bash(line)], options);
    return modelSaw + userSaw;
  }
  const { modelSaw, stdout, stderr } = await runSteps(agent, machine, [SCRIPT_CLIENTS[agent].shell(line)], options);
  return modelSaw + stdout + stderr;
}
