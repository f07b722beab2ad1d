import { isObject } from "../../../util/json/raw.ts";
import {
  absolutePath,
  type Calls,
  type Fields,
  firstAndLast,
  type NativeCall,
  namedCall,
  offsetAndLimit,
  sameFields,
  severalCalls,
  type Tool,
  todoList,
  toolCall,
} from "../translation/calls.ts";

const GREP: Tool = { as: "Grep", fields: { pattern: "pattern", dir_path: "path", include_pattern: "glob" } };

export const GEMINI_TOOLS: ReadonlyMap<string, Tool> = new Map(
  Object.entries<Tool>({
    run_shell_command: { as: "Bash", fields: { command: "command", is_background: "run_in_background" } },
    read_file: {
      as: "Read",
      fields: sameFields("file_path"),
      convert: {
        toFormat: (native) => offsetAndLimit(native.start_line, native.end_line),
        toNative: (input) => ({ start_line: firstAndLast(input)[0], end_line: firstAndLast(input)[1] }),
      },
    },
    read_many_files: { as: "Read" },
    write_file: { as: "Write", fields: sameFields("file_path", "content") },
    replace: {
      as: "Edit",
      fields: { ...sameFields("file_path", "old_string", "new_string"), allow_multiple: "replace_all" },
    },
    grep_search: GREP,
    search_file_content: GREP,
    glob: { as: "Glob", fields: { pattern: "pattern", dir_path: "path" } },
    web_fetch: { as: "WebFetch" },
    google_web_search: { as: "WebSearch", fields: sameFields("query") },
    invoke_agent: { as: "Agent", fields: { prompt: "prompt", agent_name: "subagent_type" } },
    write_todos: { as: "TodoWrite", convert: todoList("todos", "description") },
    activate_skill: { as: "Skill", fields: { name: "skill" } },
    ask_user: { as: "AskUserQuestion" },
    enter_plan_mode: { as: "EnterPlanMode" },
    exit_plan_mode: { as: "ExitPlanMode" },
    read_mcp_resource: { as: "ReadMcpResourceTool", fields: sameFields("uri") },
    list_mcp_resources: { as: "ListMcpResourcesTool", fields: { serverName: "server" } },
  }),
);

export function calls(call: NativeCall, mcp: unknown): Calls {
  // The tool's own name cannot be split, since either half may hold an underscore.
  if (isObject(mcp)) return namedCall(call, [`mcp__${mcp.server_name}__${mcp.tool_name}`]);
  const tool = GEMINI_TOOLS.get(call.name);
  const { input } = call;
  if (!tool || !isObject(input)) return namedCall(call, [tool?.as ?? call.name]);

  const several = severalIn(input, call).map((each) => ({ name: tool.as, input: each }));
  if (several.length > 0) return severalCalls(several);

  // If a relative path names no file, `replace` edits one of that name in some other folder.
  const { file_path: path } = input;
  const isLoose = call.name === "replace" && typeof path === "string" && !/^(?:[\\/]|[a-z]:)/i.test(path);
  const exactInput = isLoose ? { ...input, file_path: absolutePath(path, { ...call, home: undefined }) } : undefined;

  const own = callWith(exactInput ?? input, call, tool);
  const alternatives = otherReadings(input).flatMap((other) => callWith(other, call, tool).calls);
  return { ...own, exactInput, calls: own.calls.map((each) => ({ ...each, alternatives })) };
}

/** A shell command runs in its `dir_path`. */
function callWith(input: Fields, call: NativeCall, tool: Tool): Calls {
  const own = toolCall({ ...call, input }, tool);
  if (tool.as !== "Bash" || typeof input.dir_path !== "string") return own;
  const cwd = absolutePath(input.dir_path, call);
  return { ...own, calls: own.calls.map((each) => ({ ...each, cwd })) };
}

/** The input of one call for each address or file, if the tool takes several. */
function severalIn(input: Fields, call: NativeCall): Fields[] {
  const { include, prompt, url } = input;
  if (call.name === "read_many_files" && Array.isArray(include)) {
    return include.map((glob) => ({ file_path: absolutePath(String(glob), call) }));
  }
  if (call.name !== "web_fetch") return [];
  const words = `${url ?? ""} ${prompt ?? ""}`.split(/\s+/).filter((word) => word.includes("://"));
  return [...new Set(words)].map((word) => ({ prompt, url: orAsWritten(word, (url) => new URL(url).href) }));
}

/** Gemini drops NULs from a path, decodes its `%xx`, and drops a leading `@` unless a file has it. */
function otherReadings(input: Fields): Fields[] {
  return ["file_path", "dir_path"].flatMap((name) => {
    const written = input[name];
    if (typeof written !== "string") return [];
    const cleaned = orAsWritten(written.replaceAll("\0", ""), decodeURIComponent).replace(/^file:\/\//, "");
    const readings = new Set([cleaned, cleaned.replace(/^@[\\/]*/, "")]);
    return [...readings].filter((path) => path !== written).map((path) => ({ ...input, [name]: path }));
  });
}

function orAsWritten(text: string, read: (text: string) => string): string {
  try {
    return read(text);
  } catch {
    return text;
  }
}
