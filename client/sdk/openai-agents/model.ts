import {
  type AgentInputItem,
  type AgentOutputItem,
  type Model,
  type ModelRequest,
  type ModelResponse,
  type ModelRetryAdvice,
  type ModelRetryAdviceRequest,
  type StreamEvent,
  Usage,
  user,
} from "@openai/agents";
import { Step } from "../adapter/step.ts";
import type { Conversation } from "../agent/conversation.ts";
import { OPENAI_AGENTS } from "./form.ts";

type OwnStep = Step<AgentInputItem, AgentOutputItem>;
type Response = {
  output: AgentOutputItem[];
  usage: { inputTokens: number; outputTokens: number };
  providerData?: unknown;
};

/** The model that the runner would have used, and what the runner would have added to its requests. */
export interface ChosenModel {
  name: string | undefined;
  get(): Model | Promise<Model>;
  complete(request: ModelRequest): ModelRequest;
}

export class GuardedModel implements Model {
  constructor(
    private readonly chat: Conversation,
    private readonly chosen: ChosenModel,
  ) {}

  /** The runner reads this to tell which settings the model takes. */
  get name(): string | undefined {
    return this.chosen.name;
  }

  async getResponse(given: ModelRequest): Promise<ModelResponse> {
    const { step, request } = await this.#begin(given);
    if (step.blocked) return judged(step, { output: [], usage: new Usage(), responseId: given.previousResponseId });
    return judged(step, await (await this.chosen.get()).getResponse(request).catch(step.fail));
  }

  /** Passes events on as they come if no hook can replace the reply. Otherwise only the judged reply is sent. */
  async *getStreamedResponse(given: ModelRequest): AsyncIterable<StreamEvent> {
    const { step, request } = await this.#begin(given);
    for await (const event of step.blocked ? noReply(given.previousResponseId) : this.#stream(request, step)) {
      if (event.type === "response_done") {
        const response = await judged(step, event.response);
        const isShown = step.mayStream && response === event.response;
        for (const item of isShown ? [] : response.output) {
          const delta = OPENAI_AGENTS.textIn(item);
          if (delta) yield { type: "output_text_delta", delta };
        }
        yield isShown ? event : { type: event.type, response };
      } else if (step.mayStream || event.type === "response_started") {
        yield event;
      }
    }
  }

  async getRetryAdvice(failure: ModelRetryAdviceRequest): Promise<ModelRetryAdvice | undefined> {
    return (await this.chosen.get()).getRetryAdvice?.(failure);
  }

  async *#stream(request: ModelRequest, step: OwnStep): AsyncIterable<StreamEvent> {
    try {
      yield* (await this.chosen.get()).getStreamedResponse(request);
    } catch (error) {
      step.fail(error);
    }
  }

  async #begin(request: ModelRequest): Promise<{ step: OwnStep; request: ModelRequest }> {
    const { input, systemInstructions, tools, handoffs, outputType, previousResponseId, conversationId } = request;
    const step = await Step.begin(this.chat, OPENAI_AGENTS, {
      messages: typeof input === "string" ? [user(input)] : input,
      system: systemInstructions || undefined,
      tools: [...tools, ...handoffs.map(({ toolName }) => ({ name: toolName }))],
      model: this.name,
      needsData: outputType !== "text",
      continuesStored: Boolean(previousResponseId ?? conversationId),
      signal: request.signal,
    });

    const { system, messages } = step.prompt;
    const rewritten = { ...request, systemInstructions: system as string | undefined, input: [...messages] };
    return { step, request: this.chosen.complete(rewritten) };
  }
}

async function judged<Given extends Response>(step: OwnStep, response: Given): Promise<Given> {
  const { output: parts, usage } = response;
  const output = await step.finish({ parts, inputTokens: usage.inputTokens, outputTokens: usage.outputTokens });
  // The provider's own answer would show what was taken out.
  return output === parts ? response : { ...response, output, providerData: undefined };
}

/** The stream of a model that was not called. The next request goes on from the same response as this one. */
function noReply(previousResponseId = ""): StreamEvent[] {
  const response = { id: previousResponseId, output: [], usage: { inputTokens: 0, outputTokens: 0, totalTokens: 0 } };
  return [{ type: "response_started" }, { type: "response_done", response }];
}
