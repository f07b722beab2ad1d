import { isObject } from "../../../util/json/raw.ts";
import { readShell } from "../../match/shell/index.ts";
import {
  type Call,
  type Calls,
  type NativeCall,
  namedCall,
  sameFields,
  type Tool,
  todoList,
  toolCall,
} from "../translation/calls.ts";
import type { McpNames } from "../translation/mcp-names.ts";
import { patchCalls } from "../translation/patch.ts";

const SUBAGENT: Tool = {
  as: "Agent",
  fields: { message: "prompt", agent_type: "subagent_type", task_name: "description" },
};

export const CODEX_TOOLS: ReadonlyMap<string, Tool> = new Map(
  Object.entries({
    Bash: { as: "Bash", fields: sameFields("command") },
    view_image: { as: "Read", fields: { path: "file_path" } },
    spawn_agent: SUBAGENT,
    collaborationspawn_agent: SUBAGENT,
    update_plan: { as: "TodoWrite", convert: todoList("plan", "step") },
    read_mcp_resource: { as: "ReadMcpResourceTool", fields: sameFields("server", "uri") },
    list_mcp_resources: { as: "ListMcpResourcesTool", fields: sameFields("server") },
  }),
);

const PATCH_PROGRAM = /^apply_?patch$/;
/** Codex applies such a line itself, and fires a second event for its patch. */
const ONLY_A_PATCH = /^(?:cd [\w./-]+ && )?apply_patch <<'(\w+)'\n/;

export function calls(call: NativeCall, isBeforeRun: boolean, mcpNames: McpNames): Calls {
  const command = isObject(call.input) && typeof call.input.command === "string" ? call.input.command : "";
  const patch = call.name === "apply_patch" ? patchCalls(command, call) : undefined;
  if (patch?.calls.length) {
    const nativeInput: Calls["nativeInput"] = (inputs) => {
      const rewritten = patch.nativeInput(inputs);
      return rewritten && { command: rewritten };
    };
    return { ...patch, nativeInput };
  }

  const tool = CODEX_TOOLS.get(call.name);
  if (!tool) return namedCall(call, spellingsOf(call.name, mcpNames));
  const own = toolCall(call, tool);
  const files = isBeforeRun ? filesPatchedInShell(command, call) : [];
  return {
    calls: [...own.calls, ...files],
    nativeInput: (inputs) => (inputs.slice(1).some(Boolean) ? undefined : own.nativeInput(inputs)),
  };
}

/** Beside other commands, `apply_patch` runs as a program and fires no event of its own. */
function filesPatchedInShell(line: string, { cwd = "/", home }: NativeCall): Call[] {
  if (!line.includes("*** Begin Patch")) return [];
  const tag = ONLY_A_PATCH.exec(line)?.[1];
  const end = `\n${tag}\n`;
  const ended = `${line.trimEnd()}\n`;
  if (tag !== undefined && ended.indexOf(end) === ended.length - end.length) return [];

  const { commands, unreadable } = readShell(line, { cwd, home: home ?? "~" });
  if (unreadable) return patchCalls(line, { cwd, home }).calls;
  return commands
    .filter(({ program }) => PATCH_PROGRAM.test(program))
    .flatMap((command) => patchCalls(command.args[0] ?? command.input ?? "", { cwd: command.cwd, home }).calls);
}

/** Codex writes each hyphen in an MCP server's or tool's name as an underscore. Hooks get the spelling that they use. */
function spellingsOf(name: string, mcpNames: McpNames): string[] {
  if (!name.startsWith("mcp__")) return [name];
  const hyphenated = [...mcpNames.words].filter((word) => word.includes("-"));
  const words = name.split("__");
  const respelled = words.map((word) => hyphenated.find((other) => other.replaceAll("-", "_") === word) ?? word);
  const isUsedAsSent = words.some((word, index) => word !== respelled[index] && mcpNames.words.has(word));
  const spellings = [respelled.join("__"), ...(isUsedAsSent ? [name] : [])];

  const guesses = withHyphens(respelled);
  for (const selects of mcpNames.hyphenatedMatchers) {
    const guess = spellings.some((each) => selects(each)) ? undefined : guesses.find((each) => selects(each));
    if (guess) spellings.push(guess);
  }
  return spellings;
}

/** The name with hyphens all through its server, its tool, or both. */
function withHyphens([prefix, server = "", ...rest]: readonly string[]): string[] {
  const both = (word: string): string[] => [word, word.replaceAll("_", "-")];
  return both(server).flatMap((each) => both(rest.join("__")).map((tool) => `${prefix}__${each}__${tool}`));
}
