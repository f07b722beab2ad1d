import {
  type Agent,
  getDefaultModel,
  getDefaultModelSettings,
  getHandoff,
  type Handoff,
  type ModelRequest,
  type RunConfig,
  type Runner,
  type ToolsToFinalOutputResult,
  type ToolToFinalOutputFunction,
  type ToolUseBehavior,
} from "@openai/agents";
import type { Conversation } from "../agent/conversation.ts";
import { Blocked } from "../agent/errors.ts";
import { type ChosenModel, GuardedModel } from "./model.ts";
import { asText, guardTool, noteGuarded } from "./tools.ts";

// biome-ignore lint/suspicious/noExplicitAny: the framework's own way to say any agent
export type AnyAgent = Agent<any, any>;

/** A result's `lastAgent` is a guarded one, and is often given to `guard` for the next turn. */
const originals = new WeakMap<AnyAgent, AnyAgent>();

export function isGuarded(agent: AnyAgent): boolean {
  return originals.has(agent);
}

/** An agent, and each that it can hand off to, as one conversation runs them. */
export class GuardedAgents {
  readonly #guarded = new Map<AnyAgent, AnyAgent>();

  constructor(
    private readonly chat: Conversation,
    private readonly config: Runner["config"],
  ) {}

  /** It inherits from the agent, since a clone would lose its listeners and its class. */
  of(given: AnyAgent): AnyAgent {
    const agent = originals.get(given) ?? given;
    const known = this.#guarded.get(agent);
    if (known) return known;

    const { chat } = this;
    const guarded: AnyAgent = Object.create(agent);
    // Before its handoffs, which may lead back to it.
    this.#guarded.set(agent, guarded);
    originals.set(guarded, agent);

    const model =
      agent.model instanceof GuardedModel ? agent.model : new GuardedModel(chat, modelOf(agent, this.config));
    return Object.assign(guarded, {
      model,
      handoffs: agent.handoffs.map((handoff) => this.#handoff(getHandoff(handoff))),
      toolUseBehavior: judgingFinalOutput(chat, agent.toolUseBehavior),
      // These include the tools of its MCP servers.
      getAllTools: async (...given) => (await agent.getAllTools(...given)).map((tool) => guardTool(chat, tool)),
      asTool: ((options: never) => noteGuarded(chat, agent.asTool.call(guarded, options))) as AnyAgent["asTool"],
      clone: (config) => this.of(agent.clone(config)),
    } satisfies Partial<AnyAgent>);
  }

  #handoff(handoff: Handoff): Handoff {
    return handoff.clone({
      agent: this.of(handoff.agent),
      agentName: handoff.agentName,
      onInvokeHandoff: async (context, args) => {
        const next = await handoff.onInvokeHandoff(context, args);
        this.chat.emit("on_handoff", { to: next.name });
        return this.of(next);
      },
    });
  }
}

/** The runner gives a model its default settings only if it knows it by name, which a guarded model hides. */
function modelOf(
  agent: AnyAgent,
  config: Required<Pick<RunConfig, "modelProvider">> & Pick<RunConfig, "model">,
): ChosenModel {
  const model = agent.model || config.model;
  if (typeof model === "object") return { name: undefined, get: () => model, complete: (request) => request };

  const hasOwnSettings = (agent as AnyAgent & { hasExplicitModelSettings(): boolean }).hasExplicitModelSettings();
  const defaults = hasOwnSettings ? {} : getDefaultModelSettings(model || undefined);
  const complete = (request: ModelRequest & { _internal?: object }): ModelRequest & { _internal: object } => {
    const own = request.modelSettings;
    const reasoningEffortImplicit = defaults.reasoning?.effort !== undefined && own.reasoning?.effort === undefined;
    const modelSettings = {
      ...own,
      ...(defaults.reasoning && { reasoning: { ...defaults.reasoning, ...own.reasoning } }),
      ...(defaults.text && { text: { ...defaults.text, ...own.text } }),
    };
    const _internal = { ...request._internal, reasoningEffortImplicit };
    return { ...request, modelSettings, overridePromptModel: Boolean(model), _internal };
  };
  return { name: model || getDefaultModel(), get: () => config.modelProvider.getModel(model ?? ""), complete };
}

/** A tool's output can end the run in place of a reply, and then it is the response that `post_query` must see. */
function judgingFinalOutput(chat: Conversation, behavior: ToolUseBehavior): ToolUseBehavior {
  if (behavior === "run_llm_again") return behavior;
  const decide = typeof behavior === "function" ? behavior : stoppingAt(behavior);

  return async (context, results) => {
    const decision = await decide(context, results);
    if (!decision.isFinalOutput) return decision;
    const finalOutput = await chat.afterQuery(decision.finalOutput).catch((error) => {
      if (error instanceof Blocked) return error.message;
      throw error;
    });
    return { ...decision, finalOutput };
  };
}

function stoppingAt(behavior: "stop_on_first_tool" | { stopAtToolNames: string[] }): ToolToFinalOutputFunction {
  // A tool in a namespace may be listed under its full name.
  const stops = (name: string): boolean =>
    typeof behavior === "string" || behavior.stopAtToolNames.some((listed) => `.${listed}`.endsWith(`.${name}`));

  return (_, results): ToolsToFinalOutputResult => {
    const result = results.find(({ tool }) => stops(tool.name));
    return result?.type === "function_output"
      ? { isFinalOutput: true, isInterrupted: undefined, finalOutput: asText(result.output) }
      : { isFinalOutput: false, isInterrupted: undefined };
  };
}
