import type { Turn } from "../../../shared/core/formats/agentheya/context.ts";
import type { ContentBlock, Gates, Message, Verdict } from "./events.ts";

/** A finished message, in the form of the Messages API. */
export interface ModelReply {
  content: readonly ContentBlock[];
  stop_reason?: string | null;
  usage?: { input_tokens?: number; output_tokens?: number };
}

/** Where a conversation stands, as its events report it. */
export interface Position {
  readonly context: readonly Turn[];
  readonly userMessage?: string | undefined;
  readonly llmCallId?: string | undefined;
}

interface ToolUse extends ContentBlock {
  id: string;
  name: string;
  input: unknown;
}

/** One question to the model, from `pre_query` through every round of tool calls to `post_query`. */
export class Query {
  /** The replies that asked for tools, as the model wrote them, by the id of their first call. */
  readonly #rounds = new Map<string | undefined, readonly ContentBlock[]>();
  #inputTokens = 0;
  #outputTokens = 0;

  constructor(
    readonly verdict: Verdict,
    /** Kept here, since a tool may put a question of its own to a model before this one ends. */
    readonly position: Position,
  ) {}

  /** The fields of `post_query` that the replies so far show. */
  get summary(): Gates["post_query"] {
    return {
      tool_calls: [...this.#rounds.values()].flatMap(toolUses).map(({ name, input }) => ({ tool: name, args: input })),
      input_tokens: this.#inputTokens,
      output_tokens: this.#outputTokens,
    };
  }

  record({ content, stop_reason, usage }: ModelReply): "wants_tools" | "done" {
    this.#inputTokens += usage?.input_tokens ?? 0;
    this.#outputTokens += usage?.output_tokens ?? 0;

    const id = roundOf(content);
    if (id === undefined || (stop_reason ?? "tool_use") !== "tool_use") return "done";
    this.#rounds.set(id, content);
    return "wants_tools";
  }

  wrote({ content }: Message): boolean {
    return this.#rounds.has(roundOf(content));
  }

  /** Gives the model back the text that was withheld from the agent, so that it keeps its train of thought. */
  restore(message: Message): Message {
    const content = this.verdict.mayStream ? undefined : this.#rounds.get(roundOf(message.content));
    return content?.some(({ type }) => type === "text") ? { ...message, content } : message;
  }
}

function roundOf(content: Message["content"]): string | undefined {
  return toolUses(content)[0]?.id;
}

function toolUses(content: Message["content"]): ToolUse[] {
  return typeof content === "string" ? [] : content.filter((block): block is ToolUse => block.type === "tool_use");
}
