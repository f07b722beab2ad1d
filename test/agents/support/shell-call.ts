import { dirname } from "node:path";
import { pinned, type RunOptions, type Step } from "../../support/clients/client.ts";
import { runCodex } from "../../support/clients/codex.ts";
import { runCopilot } from "../../support/clients/copilot.ts";
import { runGemini } from "../../support/clients/gemini.ts";
import type { Machine } from "./machine.ts";
import { bash, runTurn } from "./session.ts";

/** The clients whose forwarders call a script, and how a model asks each for a shell command. */
export const SCRIPT_CLIENTS = {
  codex: { run: runCodex, shell: (cmd: string) => ({ name: "exec_command", input: { cmd } }) },
  gemini: { run: runGemini, shell: (command: string) => ({ name: "run_shell_command", input: { command } }) },
  copilot: {
    run: runCopilot,
    shell: (command: string) => ({ name: "bash", input: { command, description: "A step." } }),
  },
};
export type ScriptClient = keyof typeof SCRIPT_CLIENTS;

/** For a Hookyard command that should find the pinned clients. */
export const WITH_CLIENTS = { PATH: `${dirname(pinned("codex"))}:${process.env.PATH}` };

export function runSteps(agent: ScriptClient, machine: Machine, steps: Step[], options?: Partial<RunOptions>) {
  return SCRIPT_CLIENTS[agent].run({ home: machine.dir, cwd: machine.project.dir, steps, ...options });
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
