import {
  type ApplyPatchOperation,
  type ApplyPatchResult,
  type Editor,
  type FunctionTool,
  getClientToolSearchExecutor,
  type Shell,
  type ShellResult,
  type Tool,
} from "@openai/agents";
import { tryParseJson } from "../../../shared/util/text.ts";
import type { Conversation } from "../agent/conversation.ts";
import { Blocked } from "../agent/errors.ts";

/** The tools that were made of guarded agents, each with the session that its gates report to. */
const guardedAgentTools = new WeakMap<object, string>();

export function noteGuarded<Made extends object>(chat: Conversation, agentTool: Made): Made {
  guardedAgentTools.set(agentTool, chat.sessionId);
  return agentTool;
}

/** Refuses a tool that acts on this machine where no gate can stand. One that the provider runs is left as it is. */
export function guardTool<Context>(chat: Conversation, tool: Tool<Context>): Tool<Context> {
  // Only `asTool` gives a tool listeners. It keeps its agent out of reach, whose own tools would pass no gate.
  if ("on" in tool && guardedAgentTools.get(tool) !== chat.sessionId) {
    throw new TypeError(
      `The tool "${tool.name}" is an agent that this conversation does not guard. ` +
        "Make it with guard(chat, agent).agent.asTool(options).",
    );
  }
  if (tool.type === "function") return { ...tool, invoke: guardInvoke(chat, tool) };
  if (tool.type === "shell") return tool.shell ? { ...tool, shell: guardShell(chat, tool.name, tool.shell) } : tool;
  if (tool.type === "apply_patch") return { ...tool, editor: guardEditor(chat, tool.name, tool.editor) };
  if (tool.type === "hosted_tool" && !getClientToolSearchExecutor(tool)) return tool;
  throw new TypeError(`Hookyard cannot put the tool "${tool.name}" under its hooks. Make it a function tool.`);
}

function guardInvoke<Context>(chat: Conversation, tool: FunctionTool<Context>): FunctionTool<Context>["invoke"] {
  return async (context, input, details) => {
    const proposed = tryParseJson(input) ?? input;
    const run = (args: unknown): unknown =>
      tool.invoke(context, args === proposed ? input : JSON.stringify(args), details);
    try {
      return await chat.tool(tool.name, run, details?.signal)(proposed);
    } catch (error) {
      // A throw would end the run. The message goes to the model, as that of a guardrail's rejection does.
      if (error instanceof Blocked && !tool.outputSchema) return error.message;
      if (error instanceof Blocked && tool.errorFunction) return tool.errorFunction(context, error, details);
      throw error;
    }
  };
}

/** Hooks get one `command`, which is where a rule looks for a shell line. */
function guardShell(chat: Conversation, name: string, shell: Shell): Shell {
  return {
    async run(action) {
      const proposed = { command: action.commands.join("\n") };
      const run = (args: typeof proposed): unknown =>
        shell.run(args === proposed ? action : { ...action, commands: [args.command] });
      const result = await chat.tool(name, run)(proposed);
      if (Array.isArray(Object(result).output)) return result as ShellResult;
      return { output: [{ stdout: asText(result), stderr: "", outcome: { type: "exit", exitCode: 0 } }] };
    },
  };
}

function guardEditor(chat: Conversation, name: string, editor: Editor): Editor {
  const gated = chat.tool(name, (operation: ApplyPatchOperation, context: Parameters<Editor["createFile"]>[1]) => {
    if (operation.type === "create_file") return editor.createFile(operation, context);
    return operation.type === "update_file"
      ? editor.updateFile(operation, context)
      : editor.deleteFile(operation, context);
  });
  const edit = async (...given: Parameters<typeof gated>): Promise<ApplyPatchResult> => {
    const result = await gated(...given);
    return typeof result === "string" ? { output: result } : Object(result);
  };
  return { createFile: edit, updateFile: edit, deleteFile: edit };
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? null);
}
