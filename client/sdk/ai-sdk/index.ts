import {
  gateway,
  type LanguageModel,
  type PrepareStepFunction,
  type Tool,
  ToolLoopAgent,
  type ToolLoopAgentSettings,
  type ToolSet,
  wrapProvider,
} from "ai";
import type { Conversation } from "../agent/conversation.ts";
import { middlewareOf } from "./middleware.ts";

/** What `guard` changes among the options of `generateText`, `streamText` or an agent. */
export interface Settings {
  model: LanguageModel;
  tools?: ToolSet | undefined;
  // biome-ignore lint/suspicious/noExplicitAny: it may be written for any tools
  prepareStep?: PrepareStepFunction<any> | undefined;
}

/** The same `ToolLoopAgent` under a conversation's five gates. The one given can go on to serve others. */
export function guard<Agent extends Pick<ToolLoopAgent, "version">>(chat: Conversation, agent: Agent): Agent;
/**
 * Puts a model and its tools under a conversation's five gates.
 *
 * @example streamText({ ...guard(chat, { model, tools }), messages });
 */
export function guard<Given extends Settings>(chat: Conversation, settings: Given): Given;
export function guard(chat: Conversation, given: object): object {
  if (!(given instanceof ToolLoopAgent)) {
    if ("model" in given) return guardSettings(chat, given as Settings);
    throw new TypeError("guard takes a ToolLoopAgent, or options with a `model`.");
  }

  // Public from version 7 on. Version 6 has the same member, and keeps it out of its types.
  const { settings } = given as unknown as { settings: ToolLoopAgentSettings };
  return new ToolLoopAgent({
    ...settings,
    // Last, since the agent's own `prepareCall` may choose another model or other tools.
    prepareCall: async (call) => guardSettings(chat, (await settings.prepareCall?.(call)) ?? call),
  });
}

function guardSettings<Given extends Settings>(chat: Conversation, settings: Given): Given {
  const { tools, prepareStep } = settings;
  const model = guardModel(chat, settings.model);

  const guardedStep: Settings["prepareStep"] = async (step) => {
    // The user's function gets the unguarded model. It may return a wrapper of it, which must not be guarded twice.
    const prepared = await prepareStep?.({ ...step, model: settings.model });
    return prepared?.model ? { ...prepared, model: guardModel(chat, prepared.model) } : prepared;
  };
  const guardedTools = Object.entries(tools ?? {}).map(([name, tool]) => [name, guardTool(chat, name, tool)]);
  return {
    ...settings,
    model,
    ...(tools && { tools: Object.fromEntries(guardedTools) }),
    ...(prepareStep && { prepareStep: guardedStep }),
  };
}

function guardModel(chat: Conversation, model: LanguageModel): LanguageModel {
  const found =
    typeof model === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(model) : model;
  // Unlike `wrapLanguageModel`, this also takes a model of an older provider interface.
  const provider = { languageModel: () => found } as unknown as Parameters<typeof wrapProvider>[0]["provider"];
  return wrapProvider({ provider, languageModelMiddleware: middlewareOf(chat) }).languageModel(found.modelId);
}

function guardTool(chat: Conversation, name: string, tool: Tool): Tool {
  const { execute } = tool;
  if (!execute) return tool;
  const run = (...given: Parameters<typeof execute>): Promise<unknown> => finalOf(execute.apply(tool, given));
  const gated: typeof run = (args, options) => chat.tool(name, run, options?.abortSignal)(args, options);
  return { ...tool, execute: gated } as Tool;
}

/** A tool may yield drafts of its result. No hook would see those, so they are left out. */
async function finalOf(output: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(output))) return output;
  let last: unknown;
  for await (last of output as AsyncIterable<unknown>);
  return last;
}
