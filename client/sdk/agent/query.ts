import type { Turn } from "../../../shared/core/formats/agentheya/context.ts";
import type { Gates, Verdict } from "./events.ts";
import type { ToolCall, Withheld } from "./form.ts";

/** Where a conversation stands, as its events report it. */
export interface Position {
  readonly context: readonly Turn[];
  readonly userMessage?: string | undefined;
  readonly llmCallId?: string | undefined;
}

/** One question to the model, from `pre_query` through every round of tool calls to `post_query`. */
export class Query {
  readonly calls: ToolCall[] = [];
  /** What the model wrote beside its tool calls, where the agent may not see it. */
  readonly withheld: Withheld<unknown>[] = [];
  inputTokens = 0;
  outputTokens = 0;

  constructor(
    readonly verdict: Verdict,
    /** Kept here, since a tool may put a question of its own to a model before this one ends. */
    readonly position: Position,
  ) {}

  /** The fields of `post_query` that the replies so far show. */
  get summary(): Gates["post_query"] {
    return {
      tool_calls: this.calls.map(({ tool, args }) => ({ tool, args })),
      input_tokens: this.inputTokens,
      output_tokens: this.outputTokens,
    };
  }

  madeAny(callIds: readonly string[]): boolean {
    return this.calls.some(({ id }) => callIds.includes(id));
  }
}
