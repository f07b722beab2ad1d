import type { LanguageModelMiddleware } from "ai";
import { tryParseJson } from "../../../shared/util/text.ts";
import { type HookMessage, readHookMessages } from "../adapter/hook-messages.ts";
import type { Form } from "../agent/form.ts";

// `ai` does not export the types of its provider interface, whose names change with each major version.
export type Model = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0]["model"];
export type Call = Parameters<Model["doGenerate"]>[0];
export type Generated = Awaited<ReturnType<Model["doGenerate"]>>;
export type ModelMessage = Call["prompt"][number];
export type Content = Generated["content"][number];
export type Prose = Extract<Content, { type: "text" | "reasoning" }>;

export const AI_SDK: Form<ModelMessage, Content> = {
  itemsOf: (messages) => readHookMessages(messages).flatMap(messagesOf),
  callIdsIn: ({ content }) =>
    typeof content === "string" ? [] : content.flatMap((part) => ("toolCallId" in part ? part.toolCallId : [])),

  restore(messages, { callId, parts }) {
    const restored = parts.flatMap((part) =>
      isProse(part) ? { type: part.type, text: part.text, providerOptions: part.providerMetadata } : [],
    );
    return messages.map((message) => {
      if (message.role !== "assistant" || !AI_SDK.callIdsIn(message).includes(callId)) return message;
      const start = message.content.findIndex(({ type }) => type !== "reasoning");
      return { ...message, content: message.content.toSpliced(start, 0, ...restored) };
    });
  },

  textPart: (text) => ({ type: "text", text }),
  textIn: (part) => (part.type === "text" ? part.text : undefined),
  callIn: (part) =>
    part.type === "tool-call" && !part.providerExecuted
      ? { id: part.toolCallId, tool: part.toolName, args: tryParseJson(part.input) ?? part.input }
      : undefined,

  withoutProse(part) {
    if (!isProse(part)) return part;
    // OpenAI's Responses API refuses a history in which a stored item comes without the reasoning before it.
    const isStored = Object.values(part.providerMetadata ?? {}).some(({ itemId }) => itemId !== undefined);
    return part.type === "reasoning" && isStored ? { ...part, text: "" } : undefined;
  },
};

export function isProse(part: Content): part is Prose {
  return part.type === "text" || part.type === "reasoning";
}

function messagesOf({ isUser, text, calls, results }: HookMessage): ModelMessage[] {
  const said = text ? [{ type: "text" as const, text }] : [];
  const asked = calls.map(({ id, tool, args }) => ({
    type: "tool-call" as const,
    toolCallId: id,
    toolName: tool,
    input: args,
  }));
  const answered = results.map(({ id, tool, text, isError }) => ({
    type: "tool-result" as const,
    toolCallId: id,
    toolName: tool,
    output: { type: isError ? ("error-text" as const) : ("text" as const), value: text },
  }));

  const messages: ModelMessage[] = [
    { role: "tool", content: answered },
    isUser ? { role: "user", content: said } : { role: "assistant", content: [...said, ...asked] },
  ];
  return messages.filter(({ content }) => content.length > 0);
}
