import { type AgentInputItem, type AgentOutputItem, assistant, user } from "@openai/agents";
import { tryParseJson } from "../../../shared/util/text.ts";
import { type HookMessage, readHookMessages } from "../adapter/hook-messages.ts";
import type { Form } from "../agent/form.ts";

export const OPENAI_AGENTS: Form<AgentInputItem, AgentOutputItem> = {
  itemsOf: (messages) => readHookMessages(messages).flatMap(itemsOf),
  callIdsIn: (item) => ("callId" in item && item.callId ? [item.callId] : []),
  restore: (items, { callId, parts }) =>
    items.flatMap((item) => (OPENAI_AGENTS.callIn(item as AgentOutputItem)?.id === callId ? [...parts, item] : item)),

  textPart: (text) => assistant(text),
  textIn: (item) =>
    "role" in item && item.role === "assistant"
      ? item.content.map((part) => ("text" in part ? part.text : "refusal" in part ? part.refusal : "")).join("")
      : undefined,

  callIn(item) {
    switch (item.type) {
      case "function_call":
        return { id: item.callId, tool: item.name, args: tryParseJson(item.arguments) ?? item.arguments };
      case "shell_call":
        return { id: item.callId, tool: "shell", args: item.action };
      case "apply_patch_call":
        return { id: item.callId, tool: "apply_patch", args: item.operation };
      default:
        return undefined;
    }
  },

  withoutProse(item) {
    if (item.type !== "reasoning") return "role" in item ? undefined : item;
    // The Responses API refuses a history in which a stored item comes without the reasoning before it.
    return item.id?.startsWith("rs_") ? { ...item, content: [], rawContent: undefined } : undefined;
  },
};

function itemsOf({ isUser, text, calls, results }: HookMessage): AgentInputItem[] {
  const answered = results.map(
    ({ id, tool, text }): AgentInputItem => ({
      type: "function_call_result",
      callId: id,
      name: tool,
      status: "completed",
      output: text,
    }),
  );
  const asked = calls.map(
    ({ id, tool, args }): AgentInputItem => ({
      type: "function_call",
      callId: id,
      name: tool,
      arguments: JSON.stringify(args),
    }),
  );
  return [...answered, ...(text ? [isUser ? user(text) : assistant(text)] : []), ...asked];
}
