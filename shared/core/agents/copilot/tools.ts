import { isObject } from "../../../util/json/raw.ts";
import {
  absolutePath,
  type Call,
  type Calls,
  type Fields,
  firstAndLast,
  type NativeCall,
  namedCall,
  offsetAndLimit,
  sameFields,
  severalCalls,
  type Tool,
  toolCall,
} from "../translation/calls.ts";
import type { McpNames } from "../translation/mcp-names.ts";
import { patchCalls } from "../translation/patch.ts";

const SHELL: Omit<Tool, "as"> = {
  fields: sameFields("command"),
  convert: {
    toFormat: ({ mode }) => ({ run_in_background: mode === "async" || undefined }),
    toNative: ({ run_in_background: inBackground }) => ({ mode: inBackground ? "async" : undefined }),
  },
};
const READ: Tool = {
  as: "Read",
  fields: { path: "file_path" },
  convert: {
    toFormat: ({ view_range: range }) => (Array.isArray(range) ? offsetAndLimit(range[0], range[1]) : {}),
    toNative(input) {
      const [first, last] = firstAndLast(input);
      return { view_range: (first ?? last) === undefined ? undefined : [first ?? 1, last ?? -1] };
    },
  },
};
const WRITE: Tool = { as: "Write", fields: { path: "file_path", file_text: "content" } };
const EDIT: Tool = { as: "Edit", fields: { path: "file_path", old_str: "old_string", new_str: "new_string" } };
const SEARCH = { fields: { ...sameFields("pattern", "glob"), paths: "path" } };

export const COPILOT_TOOLS: ReadonlyMap<string, Tool> = new Map(
  Object.entries<Tool>({
    bash: { as: "Bash", ...SHELL },
    // What is typed into an open shell.
    write_bash: { as: "Bash", fields: { input: "command" } },
    powershell: { as: "PowerShell", ...SHELL },
    view: READ,
    create: WRITE,
    edit: EDIT,
    str_replace_editor: EDIT,
    grep: { as: "Grep", ...SEARCH },
    rg: { as: "Grep", ...SEARCH },
    glob: { as: "Glob", ...SEARCH },
    web_fetch: { as: "WebFetch", fields: sameFields("url") },
    web_search: { as: "WebSearch", fields: sameFields("query") },
    task: { as: "Agent", fields: { prompt: "prompt", agent_type: "subagent_type" } },
    skill: { as: "Skill", fields: sameFields("skill") },
    ask_user: { as: "AskUserQuestion" },
    update_todo: { as: "TodoWrite" },
  }),
);

/** On most events Copilot already gives a tool Claude Code's name, though not its fields. */
const BY_NEW_NAME = new Map([...COPILOT_TOOLS.values()].reverse().map((tool) => [tool.as, tool]));
const BUILT_IN_SERVER = "github-mcp-server";

export function calls(call: NativeCall, mcpNames: McpNames): Calls {
  const { name, input } = call;
  const tool = COPILOT_TOOLS.get(name) ?? BY_NEW_NAME.get(name);
  if (tool === EDIT || name === "apply_patch") return editCalls(call);
  if (!tool) return namedCall(call, readingsOf(name, mcpNames));

  if (!isObject(input) || !Array.isArray(input.paths)) return toolCall(call, tool);
  const paths = input.paths.length > 0 ? input.paths : ["."];
  const each = paths.map((path) => toolCall({ ...call, input: { ...input, paths: path } }, tool));
  return each.length === 1 ? (each[0] as Calls) : severalCalls(each.flatMap((one) => one.calls));
}

/** Several tools share the name `Edit`, and only their inputs tell them apart. */
function editCalls(call: NativeCall): Calls {
  const { input } = call;
  const text = isObject(input) ? (input.input ?? input.patch) : input;
  const patch = patchCalls(typeof text === "string" ? text : "", call);
  if (!isObject(input))
    return patch.calls.length > 0 ? patch : severalCalls([{ name: "Edit", input: { patch: input } }]);

  if (input.path === undefined && patch.calls.length > 0) return severalCalls(patch.calls);
  if (input.path === undefined && typeof input.diff === "string") return severalCalls([diffCall(input, call)]);
  return toolCall(call, input.command === "view" ? READ : input.command === "create" ? WRITE : EDIT);
}

/** A permission request has any write as a unified diff. */
function diffCall({ file_path: path, diff }: Fields, call: NativeCall): Call {
  const [header = "", ...hunks] = String(diff)
    .trimEnd()
    .split(/\n@@.*/);
  const lines = hunks.flatMap((hunk) => hunk.split("\n").slice(1));
  const without = (sign: string): string =>
    lines.flatMap((line) => (line.startsWith(sign) ? [] : line.slice(1))).join("\n");
  const file_path = absolutePath(String(path), call);
  return header.includes("\ncreate file mode")
    ? { name: "Write", input: { file_path, content: `${without("-")}\n` } }
    : { name: "Edit", input: { file_path, old_string: without("+"), new_string: without("-") } };
}

/**
 * An MCP tool comes as `SERVER-TOOL`, and either half may hold hyphens. Unless a hook names the server, each way to
 * split it is judged. The longest server comes first, since hyphens are more common there.
 */
function readingsOf(name: string, mcpNames: McpNames): string[] {
  if (name.includes("/")) return [`mcp__${name.replace(/\/(?=[^/]*$)/, "__")}`];

  const servers = Array.from(name.matchAll(/-/g), ({ index }) => name.slice(0, index)).reverse();
  const known = servers.filter((server) => server === BUILT_IN_SERVER || mcpNames.words.has(server));
  const readings = (known.length > 0 ? known : servers).map(
    (server) => `mcp__${server}__${name.slice(server.length + 1)}`,
  );
  return readings.length > 0 ? readings : [name];
}
