import type { JsonDocument } from "../../../protocol/document.ts";
import { isObject } from "../../../util/json/raw.ts";
import type { Access, FileUse } from "../../match/shell/index.ts";
import { commandIn, type Description, filesOfUnknownTool, textsOnce } from "../description.ts";

const SHELL_TOOL = /^(?:Bash|Monitor|PowerShell)$|^mcp__.*(?:shell|bash|exec|run|command|terminal|process)/i;

/** The member that names a built-in tool's file, and what the tool does to it. An edit shows the lines around it. */
const FILE_TOOLS = new Map<string, [member: string, ...Access[]]>([
  ["Read", ["file_path", "read"]],
  ["Write", ["file_path", "write"]],
  ["Edit", ["file_path", "read", "write"]],
  ["MultiEdit", ["file_path", "read", "write"]],
  ["NotebookEdit", ["notebook_path", "read", "write"]],
]);

export function describe(payload: JsonDocument): Description {
  const tool = payload.string("tool_name");
  const input = payload.value.tool_input;
  return {
    command: tool === undefined || SHELL_TOOL.test(tool) ? commandIn(input) : undefined,
    cwd: payload.string("cwd"),
    files: isObject(input) ? filesOf(tool ?? "", input) : [],
    texts: textsOnce(() => contentOf(payload.value)),
  };
}

function filesOf(tool: string, input: Record<string, unknown>): FileUse[] {
  if (tool === "Bash" || tool === "Glob") return [];
  if (tool === "Grep") {
    const directory = typeof input.path === "string" ? input.path : ".";
    const named = typeof input.glob === "string" ? [`${directory}/${input.glob}`] : [];
    return [directory, ...named].map((path) => ({ path, access: "read", recursive: true }));
  }

  const [member, ...accesses] = FILE_TOOLS.get(tool) ?? [];
  if (member === undefined) return filesOfUnknownTool(tool, input);
  const path = input[member];
  if (typeof path !== "string") return [];
  // Claude Code has no tool that deletes, so a file that another agent's patch deletes comes as a write with this mark.
  return [...accesses, ...(input.deleted === true ? (["delete"] as const) : [])].map((access) => ({ path, access }));
}

function contentOf(event: JsonDocument["value"]): unknown {
  const { tool_name: tool, tool_input: input } = event;
  if ("tool_response" in event) return event.tool_response;
  if (!isObject(input)) {
    const { session_id, transcript_path, cwd, hook_event_name, permission_mode, ...content } = event;
    return content;
  }

  // Text that an edit takes out is not the call's own, or nothing forbidden could ever be removed.
  const { old_string, ...added } = input;
  if (tool === "MultiEdit" && Array.isArray(input.edits)) added.edits = input.edits.map((edit) => edit?.new_string);
  return [tool === "Bash" ? input.command : added, event.error];
}
