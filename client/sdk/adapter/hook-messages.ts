import type { Message } from "../agent/events.ts";
import { textOfItem } from "../agent/form.ts";
import type { ToolBlock } from "../agent/model.ts";

/** A hook's message, sorted into what every framework can say. */
export interface HookMessage {
  isUser: boolean;
  text: string;
  calls: { id: string; tool: string; args: unknown }[];
  results: { id: string; tool: string; text: string; isError: boolean }[];
}

const KNOWN_BLOCKS = ["text", "tool_use", "tool_result"];

export function readHookMessages(messages: readonly Message[]): HookMessage[] {
  const toolsByCall = new Map<string, string>();
  return messages.map((message) => {
    const blocks = (typeof message.content === "string" ? [] : message.content) as readonly ToolBlock[];
    const unknown = blocks.find(({ type }) => !KNOWN_BLOCKS.includes(type));
    if (unknown) {
      throw new TypeError(
        `A hook's message has a block of the type "${unknown.type}". Use ${KNOWN_BLOCKS.join(", ")}.`,
      );
    }

    const calls = blocks.flatMap(({ type, id, name, input }) =>
      type === "tool_use" ? { id, tool: name, args: input } : [],
    );
    for (const { id, tool } of calls) toolsByCall.set(id, tool);
    const results = blocks.flatMap(({ type, tool_use_id: id, content, is_error = false }) =>
      type === "tool_result"
        ? { id, tool: toolsByCall.get(id) ?? "", text: textOfItem({ content }), isError: is_error }
        : [],
    );
    return { isUser: message.role === "user", text: textOfItem(message), calls, results };
  });
}
