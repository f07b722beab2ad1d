import type { ContentBlock, Message } from "./events.ts";
import type { Form } from "./form.ts";
import type { Prompt } from "./prompt.ts";
import type { Round } from "./round.ts";

/** The part of a model request that hooks can change, in the form of the Messages API. */
export type ModelRequest = Prompt<Message>;

/** A finished message, in the form of the Messages API. */
export interface ModelReply {
  content: readonly ContentBlock[];
  stop_reason?: string | null;
  usage?: { input_tokens?: number; output_tokens?: number };
}

/** Calls the model. A call that streams passes each piece of text to `onText`, and not to the user. */
export type ModelCall<Request, Reply> = (request: Request, onText: (text: string) => void) => PromiseLike<Reply>;

export interface ModelOptions {
  /** Gets the text that the user may see: as it streams if no hook can replace it, and otherwise once it is judged. */
  onText?: (text: string) => void;
}

/** The members of the blocks that make and answer tool calls. */
export interface ToolBlock extends ContentBlock {
  id: string;
  name: string;
  input: unknown;
  tool_use_id: string;
  content?: unknown;
  is_error?: boolean;
}

export const MESSAGES_API: Form<Message, ContentBlock> = {
  itemsOf: (messages) => messages,
  callIdsIn: ({ content }) =>
    (Array.isArray(content) ? (content as ToolBlock[]) : []).flatMap(({ type, id, tool_use_id }) =>
      type === "tool_use" ? id : type === "tool_result" ? tool_use_id : [],
    ),
  restore: (items, { callId, wholeReply }) =>
    items.map((item) =>
      item.role === "assistant" && MESSAGES_API.callIdsIn(item).includes(callId)
        ? { ...item, content: wholeReply }
        : item,
    ),

  textPart: (text) => ({ type: "text", text, citations: null }),
  textIn: ({ type, text }) => (type === "text" ? text : undefined),
  callIn({ type, id, name, input }: ToolBlock) {
    return type === "tool_use" ? { id, tool: name, args: input } : undefined;
  },
  withoutProse: (block) => (["text", "thinking", "redacted_thinking"].includes(block.type) ? undefined : block),
};

export async function callModel<Request extends ModelRequest, Reply extends ModelReply>(
  call: ModelCall<Request, Reply>,
  request: Request,
  round: Round<Message, ContentBlock>,
  { onText }: ModelOptions,
): Promise<Reply> {
  let streamed = false;
  const stream = (text: string): void => {
    if (!round.mayStream) return;
    streamed = true;
    onText?.(text);
  };

  let reply: Reply;
  try {
    reply = await call({ ...request, ...round.rewrite(request) }, stream);
  } catch (error) {
    round.failed(error);
    throw error;
  }
  if (!Array.isArray(reply?.content)) {
    throw new TypeError("A wrapped model call must return the finished message. For a stream, return finalMessage().");
  }

  const { stop_reason, usage } = reply;
  const isCutOff = (stop_reason ?? "tool_use") !== "tool_use";
  const tokens = { inputTokens: usage?.input_tokens, outputTokens: usage?.output_tokens };
  const content = await round.finish({ parts: reply.content, isCutOff, ...tokens });

  const text = textOf({ content });
  const isChanged = text !== textOf(reply);
  const isLast = isCutOff || !content.some(({ type }) => type === "tool_use");
  if ((!streamed || isChanged) && (isLast || text)) onText?.(text);

  if (content === reply.content) return reply;
  return { ...reply, content, ...(isChanged && "parsed_output" in reply && { parsed_output: null }) };
}

export function textOf({ content }: Pick<ModelReply, "content">): string {
  return content.map(({ type, text }) => (type === "text" ? text : "")).join("");
}
