import { Agent, assistant, tool as functionTool, MemorySession, Runner, Usage } from "@openai/agents";
import {
  convertToModelMessages,
  jsonSchema,
  readUIMessageStream,
  simulateReadableStream,
  ToolLoopAgent,
  tool,
} from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { textOf } from "../../client/sdk/agent/index.ts";
import { guard as guardAiSdk } from "../../client/sdk/ai-sdk/index.ts";
import { guard as guardOpenAi } from "../../client/sdk/openai-agents/index.ts";

/** What a scripted model answers. `call` holds the arguments for the tool `find`. */
export interface Answer {
  thought?: string;
  text?: string;
  call?: object;
}

export interface Script {
  /** Gets the request in one plain form, and as the framework wrote it. */
  model(seen: { system: string; talk: string[] }, request: unknown): Answer;
  find(args: object): unknown;
}

/** `pieces` is the text that was streamed, and `exposed` all that the caller can get at, the history included. */
type Send = (typed: string) => Promise<{ text: string; pieces: string[]; exposed: unknown }>;

export const SYSTEM = "Own prompt.";
export const PARAMETERS = { type: "object", properties: { id: { type: "string" } }, additionalProperties: true };

const halves = (text = "") => (text ? [text.slice(0, 2), text.slice(2)] : []);
const plain = (content) => (typeof content === "string" ? content : content.map(({ text }) => text ?? "").join(""));
const json = (value) => (typeof value === "string" ? value : JSON.stringify(value));
let callsMade = 0;
const newCallId = () => `call_${++callsMade}`;

function ownWrapper(chat, script: Script, streamed: boolean): Send {
  const line = (role, block) =>
    ({
      text: `${role}: ${block.text}`,
      thinking: `thought: ${block.thinking}`,
      tool_use: `call: ${json(block.input)}`,
      tool_result: `result: ${block.content}`,
    })[block.type];
  const call = async (request, onText) => {
    const talk = request.messages.flatMap(({ role, content }) =>
      typeof content === "string" ? `${role}: ${content}` : content.map((block) => line(role, block)),
    );
    const { thought, text, call } = script.model({ system: request.system ?? "", talk }, request);
    if (streamed) for (const piece of halves(text)) onText(piece);
    const content = [
      thought && { type: "thinking", thinking: thought },
      text && { type: "text", text },
      call && { type: "tool_use", id: newCallId(), name: "find", input: call },
    ];
    return { content: content.filter(Boolean), usage: { input_tokens: 3, output_tokens: 2 } };
  };

  const find = chat.tool("find", script.find);
  const messages = [];
  return async (typed) => {
    const pieces = [];
    const ask = chat.model(call, { onText: (piece) => pieces.push(piece) });
    const { text, blocked } = await chat.turn(typed, async (question) => {
      messages.push({ role: "user", content: question });
      for (;;) {
        const reply = await ask({ system: SYSTEM, messages, tools: [{ name: "find" }] });
        messages.push({ role: "assistant", content: reply.content });
        const use = reply.content.find(({ type }) => type === "tool_use");
        if (!use) return textOf(reply);
        const content = await find(use.input).then(json, ({ message }) => message);
        messages.push({ role: "user", content: [{ type: "tool_result", tool_use_id: use.id, content }] });
      }
    });
    return { text, pieces: blocked ? [...pieces, text] : pieces, exposed: [pieces, messages] };
  };
}

export function aiSdkModel(answer: Script["model"]) {
  const line = (role, part) =>
    ({
      text: `${role}: ${part.text}`,
      reasoning: `thought: ${part.text}`,
      "tool-call": `call: ${json(part.input)}`,
      "tool-result": `result: ${json(part.output?.value)}`,
    })[part.type];
  const generate = (request) => {
    const system = request.prompt.flatMap(({ role, content }) => (role === "system" ? content : [])).join("\n\n");
    const talk = request.prompt.flatMap(({ role, content }) =>
      role === "system" ? [] : content.map((part) => line(role, part)),
    );
    const { thought, text, call } = answer({ system, talk }, request);
    const content = [
      thought && { type: "reasoning", text: thought },
      text && { type: "text", text },
      call && { type: "tool-call", toolCallId: newCallId(), toolName: "find", input: json(call) },
    ].filter(Boolean);
    return {
      content,
      finishReason: { unified: call ? "tool-calls" : "stop" },
      usage: { inputTokens: { total: 3 }, outputTokens: { total: 2 } },
      providerMetadata: { scripted: { logprobs: [text ?? ""] } },
      warnings: [],
    };
  };
  const piecesOf = (part) => {
    const { type } = part;
    if (type === "tool-call") {
      const { toolCallId: id, toolName, input } = part;
      return [
        { type: "tool-input-start", id, toolName },
        { type: "tool-input-delta", id, delta: input },
        { type: "tool-input-end", id },
        part,
      ];
    }
    const deltas = halves(part.text).map((delta) => ({ type: `${type}-delta`, id: type, delta }));
    return [{ type: `${type}-start`, id: type }, ...deltas, { type: `${type}-end`, id: type }];
  };

  return new MockLanguageModelV3({
    async doGenerate(request) {
      const result = generate(request);
      return { ...result, request: { body: request.prompt }, response: { body: result.content } };
    },
    async doStream(request) {
      const { content, warnings, ...finish } = generate(request);
      const chunks = [{ type: "stream-start", warnings }, ...content.flatMap(piecesOf), { type: "finish", ...finish }];
      return {
        request: { body: request.prompt },
        stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }),
      };
    },
  });
}

export function aiSdkAgent(script: Script, settings = {}) {
  const tools = { find: tool({ inputSchema: jsonSchema(PARAMETERS), execute: (args) => script.find(args) }) };
  return new ToolLoopAgent({ model: aiSdkModel(script.model), instructions: SYSTEM, tools, ...settings });
}

function aiSdk(chat, script: Script, streamed: boolean): Send {
  const agent = guardAiSdk(chat, aiSdkAgent(script));
  const messages = [];
  return async (typed) => {
    messages.push({ role: "user", content: typed });
    const result = await agent[streamed ? "stream" : "generate"]({ messages: [...messages] });
    const events = [];
    for await (const event of result.fullStream ?? []) events.push(event);

    messages.push(...(await result.response).messages);
    const pieces = events.flatMap(({ type, text }) => (type === "text-delta" ? text : []));
    return { text: await result.text, pieces, exposed: [events, await result.steps] };
  };
}

/** One request of `useChat`: the browser adds a message to its history, and then the reply as it was streamed. */
export async function sendFromBrowser(agent, history, typed: string | object[]) {
  history.push({ role: "user", parts: typeof typed === "string" ? [{ type: "text", text: typed }] : typed });
  const result = await agent.stream({ messages: await convertToModelMessages(history) });
  let reply: unknown;
  for await (reply of readUIMessageStream({ stream: result.toUIMessageStream() }));
  history.push(JSON.parse(JSON.stringify(reply)));
}

export function openAiModel(answer: Script["model"]) {
  const line = (item) => {
    if (item.type === "function_call") return `call: ${item.arguments}`;
    if (item.type === "function_call_result") return `result: ${item.output.text ?? item.output}`;
    return `${item.role ?? "thought"}: ${plain(item.content ?? json(item))}`;
  };
  const respond = (request) => {
    const seen = { system: request.systemInstructions ?? "", talk: request.input.map(line) };
    const { thought, text, call, name = "find", items = [] } = answer(seen, request);
    const output = [
      thought && { type: "reasoning", content: [{ type: "input_text", text: thought }] },
      text && assistant(text),
      call && { type: "function_call", callId: newCallId(), name, arguments: json(call) },
      ...items,
    ].filter(Boolean);
    return {
      text,
      response: { output, usage: new Usage({ inputTokens: 3, outputTokens: 2 }), providerData: { output } },
    };
  };

  return {
    getResponse: async (request) => respond(request).response,
    async *getStreamedResponse(request) {
      const { text, response } = respond(request);
      yield { type: "response_started" };
      for (const delta of halves(text)) yield { type: "output_text_delta", delta };
      yield { type: "model", event: response.output };
      yield { type: "response_done", response: { id: "response", ...response } };
    },
  };
}

export function openAiAgent(script: Script, settings = {}) {
  const find = functionTool({
    name: "find",
    description: "",
    parameters: PARAMETERS,
    strict: false,
    execute: (args) => script.find(args),
  });
  return new Agent({
    name: "shop",
    model: openAiModel(script.model),
    instructions: SYSTEM,
    tools: [find],
    ...settings,
  });
}

export const untracedRunner = (config = {}) => new Runner({ tracingDisabled: true, ...config });

function openAiAgents(chat, script: Script, streamed: boolean): Send {
  const { run } = guardOpenAi(chat, openAiAgent(script), untracedRunner());
  const session = new MemorySession();
  return async (typed) => {
    const result = await run(typed, { session, stream: streamed });
    const events = [];
    if (streamed) for await (const event of result) events.push(event);
    await result.completed;

    const pieces = events.flatMap(({ data }) => (data?.type === "output_text_delta" ? data.delta : []));
    return {
      text: result.finalOutput,
      pieces,
      exposed: [events, result.history, result.state, await session.getItems()],
    };
  };
}

/** The same agent, with a system prompt and one tool, written in each way that Hookyard can guard. */
export const FRAMEWORKS = { "hookyard/agent": ownWrapper, "AI SDK": aiSdk, "OpenAI Agents": openAiAgents };
