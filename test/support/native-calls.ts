import { nativePayload, payload } from "./payloads.ts";

export const patchOf = (...lines: string[]) => ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n");

const calling =
  (agent: string, recorded: string) =>
  (tool_name: string, tool_input: unknown, changes: object = {}) =>
    nativePayload(agent, recorded, { tool_name, tool_input, ...changes });

export const codexCall = calling("codex", "PreToolUse.Bash");
export const geminiCall = calling("gemini", "BeforeTool.read_file");
export const copilotCall = calling("copilot", "PreToolUse.Bash");
const claudeCall = (tool_name: string, tool_input: object) => payload("PreToolUse", { tool_name, tool_input });

/** How each coding agent announces the same three calls, and how it reads the answer. */
export const NATIVE_CALLS = {
  "claude-code": {
    gate: "/v1/events/claude-code/PreToolUse",
    shell: (command: string) => claudeCall("Bash", { command }),
    read: (file_path: string) => claudeCall("Read", { file_path }),
    write: (file_path: string) => claudeCall("Write", { file_path, content: "x\n" }),
    decisionIn: (answer) => answer?.hookSpecificOutput?.permissionDecision,
  },
  codex: {
    gate: "/v1/events/codex/PreToolUse",
    shell: (command: string) => codexCall("Bash", { command }),
    read: (path: string) => codexCall("Bash", { command: `sed -n 1,200p ${path}` }),
    write: (path: string) => codexCall("apply_patch", { command: patchOf(`*** Add File: ${path}`, "+x") }),
    decisionIn: (answer) => answer?.hookSpecificOutput?.permissionDecision,
  },
  gemini: {
    gate: "/v1/events/gemini/BeforeTool",
    shell: (command: string) => geminiCall("run_shell_command", { command }),
    read: (file_path: string) => geminiCall("read_file", { file_path }),
    write: (file_path: string) => geminiCall("write_file", { file_path, content: "x\n" }),
    decisionIn: (answer) => answer?.decision,
  },
  copilot: {
    gate: "/v1/events/copilot/PreToolUse",
    shell: (command: string) => copilotCall("Bash", { command }),
    read: (path: string) => copilotCall("Read", { path }),
    write: (path: string) => copilotCall("Write", { path, file_text: "x\n" }),
    decisionIn: (answer) => answer?.permissionDecision,
  },
};
