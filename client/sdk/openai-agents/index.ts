import {
  type Agent,
  type AgentInputItem,
  type NonStreamRunOptions,
  Runner,
  type RunResult,
  RunState,
  type StreamedRunResult,
  type StreamRunOptions,
} from "@openai/agents";
import type { Conversation } from "../agent/conversation.ts";
import { type AnyAgent, GuardedAgents, isGuarded } from "./agents.ts";
import { OPENAI_AGENTS } from "./form.ts";

// biome-ignore lint/suspicious/noExplicitAny: only the context is wanted
type ContextOf<Given> = Given extends Agent<infer Context, any> ? Context : never;
type Input<Given extends AnyAgent> = string | AgentInputItem[] | RunState<ContextOf<Given>, Given>;

export interface Guarded<Given extends AnyAgent, Context = ContextOf<Given>> {
  /** For `RunState.fromString` and `asTool`. */
  agent: Given;
  /** The framework's `run`. It masks the input first, so that the session and `history` get it masked too. */
  run(input: Input<Given>, options?: NonStreamRunOptions<Context, Given>): Promise<RunResult<Context, Given>>;
  run(input: Input<Given>, options: StreamRunOptions<Context, Given>): Promise<StreamedRunResult<Context, Given>>;
}

/**
 * Puts an agent, with its tools and handoffs, under a conversation's five gates. The one given stays as it is, and can
 * serve other conversations.
 *
 * @example const { finalOutput } = await guard(chat, agent).run("Where is my order?");
 */
export function guard<Given extends AnyAgent>(
  chat: Conversation,
  given: Given,
  runner: Runner = new Runner(),
): Guarded<Given> {
  const agent = new GuardedAgents(chat, runner.config).of(given);

  const run = async (input: Input<AnyAgent>, options?: NonStreamRunOptions): Promise<unknown> => {
    if (input instanceof RunState) {
      if (isGuarded(input.currentAgent)) return runner.run(agent, input, options);
      throw new TypeError(
        "This state would go on with an unguarded agent. Give RunState.fromString the guard's `agent`.",
      );
    }
    const items: AgentInputItem[] =
      typeof input === "string" ? [{ type: "message", role: "user", content: input }] : input;
    return runner.run(agent, [...(await chat.admit(OPENAI_AGENTS, items, options?.signal))], options);
  };
  return { agent, run } as Guarded<Given>;
}
