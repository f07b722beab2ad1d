import type { LanguageModelMiddleware } from "ai";
import { Step } from "../adapter/step.ts";
import type { Conversation } from "../agent/conversation.ts";
import { textOfItem } from "../agent/form.ts";
import { AI_SDK, type Call, type Content, type Generated, type Model, type ModelMessage } from "./form.ts";
import { applyNotes, noteOn, withNote } from "./mask-notes.ts";
import { Collector, type Piece, piecesOf } from "./stream.ts";

type Outcome = Pick<Generated, "content" | "finishReason" | "usage" | "providerMetadata">;

const NOTHING: Outcome = {
  content: [],
  finishReason: { unified: "other", raw: undefined },
  usage: {
    inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 0, text: 0, reasoning: 0 },
  },
};

/** The pieces of a stream that hold nothing of the reply. */
const HARMLESS = ["stream-start", "response-metadata", "error"];

export function middlewareOf(chat: Conversation): LanguageModelMiddleware {
  return {
    specificationVersion: "v3",

    async wrapGenerate({ params, model }) {
      const { step, call, note } = await begin(chat, params, model);
      const result: Generated = step.blocked
        ? { ...NOTHING, warnings: [] }
        : await Promise.resolve(model.doGenerate(call)).catch(step.fail);

      const outcome = await judged(step, result);
      return {
        ...withoutBodies(result, step),
        ...outcome,
        content: outcome.content.map((part) => withNote(part, note)),
      };
    },

    async wrapStream({ params, model }) {
      const { step, call, note } = await begin(chat, params, model);
      const result: Awaited<ReturnType<Model["doStream"]>> = step.blocked
        ? { stream: new ReadableStream<Piece>({ start: (controller) => controller.close() }) }
        : await Promise.resolve(model.doStream(call)).catch(step.fail);
      return { ...withoutBodies(result, step), stream: judging(result.stream, step, note) };
    },
  };
}

type OwnStep = Step<ModelMessage, Content>;
type Note = ReturnType<typeof noteOn>;

async function begin(
  chat: Conversation,
  params: Call,
  model: Model,
): Promise<{ step: OwnStep; call: Call; note: Note }> {
  const { prompt, tools, responseFormat, toolChoice, abortSignal: signal } = params;
  const needsData = responseFormat?.type === "json" || toolChoice?.type === "required" || toolChoice?.type === "tool";
  const request = { messages: applyNotes(prompt), tools, model: model.modelId, needsData, signal };
  const step = await Step.begin(chat, AI_SDK, request);

  const { system, messages } = step.prompt;
  const first: ModelMessage[] = system ? [{ role: "system", content: textOfItem({ content: system }) }] : [];
  return { step, call: { ...params, prompt: [...first, ...messages] }, note: noteOn(prompt, step.masked) };
}

async function judged(step: OwnStep, { content, finishReason, usage, providerMetadata }: Outcome): Promise<Outcome> {
  const shown = await step.finish({
    parts: content,
    inputTokens: usage.inputTokens.total,
    outputTokens: usage.outputTokens.total,
    isCutOff: finishReason.unified === "length" || finishReason.unified === "content-filter",
  });

  const textOf = (parts: readonly Content[]): string => parts.map((part) => AI_SDK.textIn(part)).join("");
  return {
    content: shown as Content[],
    finishReason: step.blocked ? { unified: "content-filter", raw: step.blocked.event } : finishReason,
    usage,
    // Log probabilities spell out the text.
    providerMetadata: textOf(shown) === textOf(content) ? providerMetadata : undefined,
  };
}

/** The provider's own answer would show what is taken out of a reply, and so would the request that gives it back. */
function withoutBodies<Result extends object>(result: Result & Pick<Generated, "response">, step: OwnStep): Result {
  return step.mayStream ? result : { ...result, request: undefined, response: { ...result.response, body: undefined } };
}

/** Passes a stream on as it comes if no hook can replace the reply, and otherwise once the reply is judged. */
function judging(source: ReadableStream<Piece>, step: OwnStep, note: Note): ReadableStream<Piece> {
  const reader = source.getReader();
  const collector = new Collector();
  let end: Omit<Outcome, "content"> = NOTHING;
  let isCancelled = false;

  /** Undefined at the end of the stream. */
  async function nextToShow(): Promise<Piece | undefined> {
    for (;;) {
      const { value: piece } = await reader.read().catch(step.fail);
      if (!piece) return undefined;
      collector.add(piece);
      if (piece.type === "error") step.report(piece.error);
      if (piece.type === "finish") end = piece;
      else if (step.mayStream || HARMLESS.includes(piece.type)) return piece;
    }
  }

  // Piping through a TransformStream takes Node about a millisecond more.
  return new ReadableStream({
    async pull(controller) {
      const next = await nextToShow();
      if (isCancelled) return;
      if (next) return controller.enqueue(withNote(next, note));

      const { content, ...finish } = await judged(step, { ...end, content: collector.content });
      const isShown = step.mayStream && content === collector.content;
      for (const piece of isShown ? [] : piecesOf(content)) controller.enqueue(withNote(piece, note));
      controller.enqueue({ type: "finish", ...finish });
      controller.close();
    },
    cancel(reason) {
      isCancelled = true;
      return reader.cancel(reason);
    },
  });
}
