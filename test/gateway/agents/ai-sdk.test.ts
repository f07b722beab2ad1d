import { APICallError, generateText, jsonSchema, Output, stepCountIs, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { describe, expect, it, vi } from "vitest";
import { Blocked } from "../../../client/sdk/agent/index.ts";
import { guard } from "../../../client/sdk/ai-sdk/index.ts";
import { agentOf, chatWith } from "../../support/agent.ts";
import { tenantWith } from "../../support/conversation.ts";
import { aiSdkAgent, aiSdkModel, PARAMETERS, sendFromBrowser } from "../../support/frameworks.ts";

const BLOCK = { decision: "block", block_message: "No." };
const REPLACED = ["post_query", { response_override: "Judged." }];
const saying = (text) => aiSdkModel(() => ({ text }));
const lookingUp = () => aiSdkModel(({ talk }) => (talk.length === 1 ? { call: {} } : { text: talk.at(-1) }));

describe.concurrent("the AI SDK", () => {
  it("keeps masked and blocked messages from the model when a browser sends them again to a new server", async () => {
    const verdicts = { "Card 42": { query_override: "Card **" }, Rude: BLOCK };
    const { tenant, receivers } = await tenantWith(["on_user_message", ({ json }) => verdicts[json.query]]);
    const model = vi.fn(() => ({ text: "Hello" }));
    const history = [];
    for (const typed of ["Card 42", "Rude", "Thanks"]) {
      await sendFromBrowser(
        guard(agentOf(tenant).conversation({ isNew: false }), aiSdkAgent({ model })),
        history,
        typed,
      );
    }

    const talk = ["user: Card **", "assistant: Hello", "user: [blocked]", "assistant: No.", "user: Thanks"];
    expect(model.mock.lastCall[0].talk).toEqual(talk);
    expect(receivers[0].requests.map(({ json }) => json.query)).toEqual(["Card 42", "Rude", "Thanks"]);
    expect(receivers[0].requests[2].text).not.toMatch(/Card 42|Rude/);
  });

  it("keeps a message masked when the browser stopped its reply during the reasoning", async () => {
    const { tenant } = await tenantWith(["on_user_message", ({ json }) => ({ query_override: json.query[0] })]);
    const answers = [{ thought: "Hm" }, { text: "Hello" }];
    const model = vi.fn(() => answers.shift());
    const history = [];
    for (const typed of ["Card 42", "Thanks"]) {
      await sendFromBrowser(guard(agentOf(tenant).conversation(), aiSdkAgent({ model })), history, typed);
    }
    expect(model.mock.lastCall[0].talk).toEqual(["user: C", "thought: Hm", "user: T"]);
  });

  it.each([
    ["masked", { query_override: "Card **" }, "Card 42", ["file", "Card **"]],
    ["blocked", BLOCK, "Card 42", ["[blocked]"]],
    ["blocked and has no text", BLOCK, "", ["[blocked]"]],
  ])("keeps a file only with a message that passed, when it is %s", async (_, verdict, typed, kept) => {
    const { tenant } = await tenantWith(["on_user_message", ({ json }) => (json.query === typed ? verdict : {})]);
    const model = vi.fn(() => ({ text: "Hello" }));
    const file = { type: "file", mediaType: "image/png", url: "data:image/png;base64,AAAA" };
    const history = [];
    for (const parts of [typed ? [file, { type: "text", text: typed }] : [file], "Thanks"]) {
      await sendFromBrowser(guard(agentOf(tenant).conversation(), aiSdkAgent({ model })), history, parts);
    }
    expect(model.mock.lastCall[1].prompt[1].content.map(({ type, text = type }) => text)).toEqual(kept);
  });

  it("judges each message that has had no reply", async () => {
    const { chat } = await chatWith([
      ["on_user_message", ({ json }) => ({ query_override: json.query.toUpperCase() })],
    ]);
    const model = aiSdkModel(({ talk }) => ({ text: talk.join() }));
    const messages = ["a", "b"].map((content) => ({ role: "user", content }));
    expect((await generateText({ ...guard(chat, { model }), messages })).text).toBe("user: A,user: B");
  });

  it("asks no gate twice inside a turn, which tells of a block", async () => {
    const { chat, receivers } = await chatWith([["on_user_message"], ["post_query", BLOCK]]);
    const agent = async (prompt) => {
      const { text, finishReason } = await generateText(guard(chat, { model: saying("Hello"), prompt }));
      expect(finishReason).toBe("content-filter");
      return text;
    };

    expect(await chat.turn("Hi", agent)).toMatchObject({ text: "No.", blocked: { event: "post_query" } });
    expect(receivers.map(({ requests }) => requests.length)).toEqual([1, 1]);
  });

  it("reports a model's error, and asks no gate again for the retry", async () => {
    const { chat, receivers } = await chatWith([["on_user_message"], ["pre_query"], ["on_error"]]);
    const answer = vi
      .fn(() => ({ text: "Hello" }))
      .mockImplementationOnce(() => {
        throw new APICallError({ message: "Overloaded", statusCode: 529, responseHeaders: { "retry-after-ms": "1" } });
      });

    expect((await generateText(guard(chat, { model: aiSdkModel(answer), prompt: "Hi" }))).text).toBe("Hello");
    expect((await receivers[2].received())[0].json.error).toBe("Overloaded");
    expect(receivers.map(({ requests }) => requests.length)).toEqual([1, 1, 1]);
  });

  it("shows nothing of a held stream that breaks off, and reports the error", async () => {
    const { chat, receivers } = await chatWith([REPLACED, ["on_error"]]);
    const pieces = [
      { type: "text-start", id: "1" },
      { type: "text-delta", id: "1", delta: "Private" },
    ];
    const pull = (controller) =>
      pieces.length > 0 ? controller.enqueue(pieces.shift()) : controller.error(new Error("Reset"));
    const model = new MockLanguageModelV3({ doStream: async () => ({ stream: new ReadableStream({ pull }) }) });

    const shown = [];
    const read = async () => {
      for await (const text of streamText(guard(chat, { model, prompt: "Hi" })).textStream) shown.push(text);
    };
    await expect(read()).rejects.toThrow("Reset");
    expect(shown).toEqual([]);
    expect((await receivers[1].received())[0].json.error).toBe("Reset");
  });

  it("keeps the stored reasoning that a later request must name, without its text", async () => {
    const { chat } = await chatWith([["post_query"]]);
    const providerMetadata = { openai: { itemId: "rs_1" } };
    const reply = await saying("Hello").doGenerate({ prompt: [] });
    const content = [{ type: "reasoning", text: "Private", providerMetadata }, ...reply.content];
    const model = new MockLanguageModelV3({ doGenerate: { ...reply, content } });

    expect((await generateText(guard(chat, { model, prompt: "Hi" }))).content).toEqual([
      { type: "reasoning", text: "", providerMetadata },
      { type: "text", text: "Hello" },
    ]);
  });

  it("throws a block where the caller waits for structured output", async () => {
    const { chat } = await chatWith([["pre_query", BLOCK]]);
    const output = Output.object({ schema: jsonSchema(PARAMETERS) });
    await expect(generateText(guard(chat, { model: saying("{}"), output, prompt: "Hi" }))).rejects.toBeInstanceOf(
      Blocked,
    );
  });

  it("guards a model that is given by name, or chosen by prepareCall or prepareStep", async () => {
    const { chat, receivers } = await chatWith([REPLACED]);
    vi.stubGlobal("AI_SDK_DEFAULT_PROVIDER", { languageModel: () => saying("Named") });
    const choices = [
      { model: "some/model" },
      { prepareCall: (call) => ({ ...call, model: saying("Call") }) },
      { prepareStep: () => ({ model: saying("Step") }) },
      { model: saying("Same"), prepareStep: ({ model }) => ({ model }) },
    ];
    for (const settings of choices) {
      expect((await guard(chat, aiSdkAgent({}, settings)).generate({ prompt: "Hi" })).text).toBe("Judged.");
    }
    expect(receivers[0].requests.map(({ json }) => json.agent_response)).toEqual(["Named", "Call", "Step", "Same"]);
  });

  it("shows only the judged result of a tool that yields drafts", async () => {
    const { chat, receivers } = await chatWith([["post_tool_call", { result_transform: "Judged" }]]);
    const find = tool({
      inputSchema: jsonSchema(PARAMETERS),
      async *execute() {
        yield* ["Private draft", "Private result"];
      },
    });
    const events = [];
    const settings = guard(chat, { model: lookingUp(), tools: { find }, stopWhen: stepCountIs(2) });
    for await (const event of streamText({ ...settings, prompt: "Hi" }).fullStream) events.push(event);

    expect(events.filter(({ type }) => type === "tool-result")).toMatchObject([{ output: "Judged" }]);
    expect(receivers[0].requests[0].json.result).toBe("Private result");
  });

  it("gates a tool that runs after an approval, and keeps its result under a messages_override", async () => {
    const { tenant } = await tenantWith(
      ["pre_query", { messages_override: [{ role: "user", content: "Other" }] }],
      ["post_tool_call", { result_transform: "Judged" }],
    );
    const find = tool({ inputSchema: jsonSchema(PARAMETERS), needsApproval: true, execute: () => "Private" });
    const send = (messages) =>
      generateText(guard(agentOf(tenant).conversation(), { model: lookingUp(), tools: { find }, messages }));

    const question = { role: "user", content: "Hi" };
    const { content, response } = await send([question]);
    const approval = { type: "tool-approval-response", approvalId: content.at(-1).approvalId, approved: true };
    expect((await send([question, ...response.messages, { role: "tool", content: [approval] }])).text).toBe(
      "result: Judged",
    );
  });
});
