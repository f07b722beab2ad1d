import { fileURLToPath } from "node:url";
import type { CodingAgent } from "../../../shared/protocol/agent.ts";
import { runClaudeCode } from "../../support/clients/claude-code.ts";
import { type Call, MODULES, type Run, type RunOptions, type Step } from "../../support/clients/client.ts";
import { runCodex } from "../../support/clients/codex.ts";
import { runCopilot } from "../../support/clients/copilot.ts";
import { GEMINI_SETTINGS, runGemini } from "../../support/clients/gemini.ts";
import { patchOf } from "../../support/native-calls.ts";
import type { TestTenant } from "../../support/tenant.ts";
import { Machine } from "./machine.ts";
import { hookyard } from "./setup.ts";

/** Its hyphen is one that Codex drops and that Copilot makes ambiguous. It has a tool `echo`, which shouts its text. */
const SERVER = "demo-sql";
const MCP = { command: process.execPath, args: [fileURLToPath(new URL("mcp-server.js", import.meta.url))] };

/** The same actions, as each client's model asks for them. Paths are relative to the project. */
export interface Client {
  run(options: RunOptions, machine: Machine): Promise<Run>;
  setUp?(machine: Machine): void;
  shell(command: string): Call;
  read(path: string): Call;
  write(path: string, line: string): Call;
  /** Replaces a whole line. */
  edit(path: string, from: string, to: string): Call;
  mcp(text: string): Call;
  /** Only OpenAI's models write patches. */
  patch?(...lines: string[]): Call;
}

const patch = (...lines: string[]) => ({ name: "apply_patch", input: patchOf(...lines) });

export const CLIENTS: Record<CodingAgent, Client> = {
  "claude-code": {
    run: (options, machine) =>
      runClaudeCode({
        args: [`--allowedTools=Bash,Read,Write,Edit,mcp__${SERVER}`],
        ...options,
        env: machine.clientEnv(""),
      }),
    setUp: (machine) =>
      machine.write(".claude.json", { ...JSON.parse(machine.read(".claude.json")), mcpServers: { [SERVER]: MCP } }),
    shell: (command) => ({ name: "Bash", input: { command } }),
    read: (file_path) => ({ name: "Read", input: { file_path } }),
    write: (file_path, line) => ({ name: "Write", input: { file_path, content: `${line}\n` } }),
    edit: (file_path, old_string, new_string) => ({ name: "Edit", input: { file_path, old_string, new_string } }),
    mcp: (text) => ({ name: `mcp__${SERVER}__echo`, input: { text } }),
  },
  codex: {
    run: runCodex,
    setUp: (machine) =>
      machine.write(
        ".codex/config.toml",
        `[mcp_servers.${SERVER}]\ncommand = ${JSON.stringify(MCP.command)}\nargs = ${JSON.stringify(MCP.args)}\n` +
          'required = true\ndefault_tools_approval_mode = "approve"\n',
      ),
    shell: (cmd) => ({ name: "exec_command", input: { cmd } }),
    read: (path) => ({ name: "exec_command", input: { cmd: `sed -n 1,200p ${path}` } }),
    write: (path, line) => patch(`*** Add File: ${path}`, `+${line}`),
    edit: (path, from, to) => patch(`*** Update File: ${path}`, "@@", `-${from}`, `+${to}`),
    mcp: (text) => ({ name: "mcp__demo_sql__echo", input: { text } }),
    patch,
  },
  gemini: {
    run: runGemini,
    setUp: (machine) => machine.write(".gemini/settings.json", { ...GEMINI_SETTINGS, mcpServers: { [SERVER]: MCP } }),
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
    read: (file_path) => ({ name: "read_file", input: { file_path } }),
    write: (file_path, line) => ({ name: "write_file", input: { file_path, content: `${line}\n` } }),
    edit: (file_path, old_string, new_string) => ({
      name: "replace",
      input: { file_path, old_string, new_string, instruction: "Change it." },
    }),
    mcp: (text) => ({ name: `mcp_${SERVER}_echo`, input: { text } }),
  },
  copilot: {
    run: runCopilot,
    setUp: (machine) =>
      machine.write(".copilot/mcp-config.json", { mcpServers: { [SERVER]: { ...MCP, tools: ["*"] } } }),
    shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
    read: (path) => ({ name: "view", input: { path } }),
    write: (path, line) => ({ name: "create", input: { path, file_text: `${line}\n` } }),
    edit: (path, old_str, new_str) => ({ name: "edit", input: { path, old_str, new_str } }),
    mcp: (text) => ({ name: `${SERVER}-echo`, input: { text } }),
    patch,
  },
};

/** A machine on which the real `hookyard install` has connected this agent, and a way to run it there. */
export async function connectedMachine(agent: CodingAgent, { env }: Pick<TestTenant, "env">) {
  const machine = new Machine();
  const client = CLIENTS[agent];
  client.setUp?.(machine);
  await hookyard(machine, ["install", agent, "--yes"], { ...env, PATH: `${MODULES}.bin:${process.env.PATH}` });

  const run = (steps: Step[], options?: Partial<RunOptions>) =>
    client.run({ home: machine.dir, cwd: machine.project.dir, steps, ...options }, machine);
  return { machine, project: machine.project, run };
}
