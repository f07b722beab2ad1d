import { inspect } from "node:util";
import { build } from "esbuild";
import { Miniflare } from "miniflare";
import { describe, expect, it, vi } from "vitest";
import { Blocked, textOf } from "../../../client/sdk/agent/index.ts";
import { CONVERSATION_EVENTS } from "../../../shared/core/formats/agentheya/events.ts";
import { agentAt, agentOf, CONTINUE, chatWith, request, say, text } from "../../support/agent.ts";
import { tenantWith } from "../../support/conversation.ts";
import { startReceiver } from "../../support/receiver.ts";

const FALSY = [null, 0, "", false];

describe.concurrent("events", () => {
  it("emits all 17, with the common fields", async () => {
    const rows = [...CONVERSATION_EVENTS.values()];
    const { tenant, receivers } = await tenantWith(...rows.map(({ name }) => [name]));
    const hookyard = agentOf(tenant, { agentName: "Shop", userId: "owner" });
    const chat = hookyard.conversation({ sessionId: "s1", powerUserId: "cus" });

    const agent = async (body) => {
      await chat.tool("find", () => "found")({ id: 1 });
      return textOf(
        await chat.model(async () => text("Hello"))(
          request({ messages: [say("user", body)], tools: [{ name: "find" }] }),
        ),
      );
    };
    await chat.inbound({ source: "email", from: "a@example.com", body: "Hi" }, { agent });
    const notices = rows.filter(({ name, decisions }) => decisions.length === 0 && name !== "on_conversation_start");
    for (const { name } of notices) chat.emit(name);
    expect(await hookyard.flush(30_000)).toBe(true);

    const got = {};
    for (const receiver of receivers) for (const { json } of await receiver.received()) got[json.event] = json;
    expect(Object.keys(got)).toHaveLength(17);
    const common = { agent_id: "shop", agent_name: "Shop", user_id: "owner", session_id: "s1", power_user_id: "cus" };
    for (const payload of Object.values(got)) expect(payload).toMatchObject(common);

    const llm_call_id = got.on_user_message.llm_call_id;
    expect(llm_call_id).toEqual(expect.any(String));
    expect(got).toMatchObject({
      on_user_message: { query: "Hi", accessed_via: "email", caller_user_id: "cus" },
      pre_query: { llm_call_id, query: "Hi", system_prompt: "Own prompt.", tool_names: ["find"], model: "m" },
      post_tool_call: { llm_call_id, tool: "find", args: { id: 1 }, result: "found" },
      post_query: { llm_call_id, user_message: "Hi", agent_response: "Hello", input_tokens: 3 },
      on_conversation_end: {
        messages_context: [
          { role: "user", text: "Hi" },
          { role: "assistant", text: "Hello" },
        ],
      },
    });
  });

  it("takes up a conversation from its history, without starting it again", async () => {
    const gateway = await startReceiver(CONTINUE);
    const history = ["1", "2", "3", "4", "5", "x".repeat(600)].map((words) =>
      say("user", [{ type: "text", text: words }]),
    );
    await agentAt(gateway.url).conversation({ sessionId: "s", history }).userMessage("Hi");

    expect(gateway.requests).toHaveLength(1);
    expect(gateway.requests[0].json.messages_context.map(({ text }) => text)).toEqual([
      "2",
      "3",
      "4",
      "5",
      "x".repeat(500),
    ]);
  });

  it("keeps a webhook's own fields from replacing the common ones", async () => {
    const gateway = await startReceiver(CONTINUE);
    const forged = { event: "x", agent_id: "x", agent_name: "x", user_id: "x", session_id: "x", ts: "x" };
    const chat = agentAt(gateway.url, { userId: "owner" }).conversation({ isNew: false });
    await chat.gate("on_inbound_message", { source: "im", body: "Hi", ...forged });

    expect(Object.values(gateway.requests[0].json)).not.toContain("x");
  });

  it("runs on Workers, with none of Node's modules", async () => {
    const { tenant, receivers } = await tenantWith(
      ["pre_tool_call", { result_override: "cached" }],
      ["on_conversation_start"],
    );
    const worker = `import { Hookyard } from "hookyard/agent";
      export default { async fetch(_, env, ctx) {
        const hookyard = new Hookyard({ url: env.HOOKYARD_URL, key: env.HOOKYARD_KEY, agentId: "edge" });
        const result = await hookyard.conversation().tool("find", () => "fresh")({});
        ctx.waitUntil(hookyard.flush());
        return Response.json(result);
      } };`;
    const stdin = { contents: worker, resolveDir: import.meta.dirname };
    const { outputFiles } = await build({ stdin, bundle: true, platform: "neutral", write: false });
    const modules = [{ type: "ESModule", path: "worker.js", contents: outputFiles[0].text }];

    const runtime = new Miniflare({ modules, bindings: tenant.env, compatibilityDate: "2026-04-01", cf: false });
    try {
      expect(await (await runtime.dispatchFetch("http://worker/")).json()).toBe("cached");
      expect((await receivers[1].received())[0].json.agent_id).toBe("edge");
    } finally {
      await runtime.dispose();
    }
  });
});

describe.concurrent("a turn", () => {
  const mask = ({ json }) => ({ response_override: json.agent_response.replace(/\d/g, "*") });

  it("judges text that came from no wrapped model, and other text only once", async () => {
    const { chat, receivers } = await chatWith([["post_query", mask]]);
    const ask = chat.model(async () => text("Card 41"));

    expect(await chat.turn("Hi", () => "Card 42")).toEqual({ text: "Card **" });
    expect(await chat.turn("Hi", async () => textOf(await ask(request())))).toEqual({ text: "Card **" });
    expect(await chat.turn("Hi", async () => `${textOf(await ask(request()))}, 43`)).toEqual({ text: "Card **, **" });
    expect(await chat.turn("Hi", () => chat.afterQuery("Card 44"))).toEqual({ text: "Card **" });
    expect(receivers[0].requests.map(({ json }) => json.agent_response)).toEqual([
      "Card 42",
      "Card 41",
      "Card 41",
      "Card **, 43",
      "Card 44",
    ]);
  });

  it("keeps a masked or blocked message from the model, though the agent holds on to what was typed", async () => {
    const verdicts = { "Card 42": { query_override: "Card **" }, Rude: { decision: "block" } };
    const { chat } = await chatWith([["on_user_message", ({ json }) => verdicts[json.query]]]);
    const call = vi.fn(async () => text("Hello"));
    const messages = [];
    for (const typed of ["Card 42", "Rude", "Thanks"]) {
      messages.push(say("user", typed === "Rude" ? typed : `They say: ${typed}`));
      await chat.turn(typed, async () => textOf(await chat.model(call)(request({ messages }))));
    }

    const seen = call.mock.calls.map(([sent]) => sent.messages.map(({ content }) => content));
    expect(seen).toEqual([["They say: Card **"], ["They say: Card **", "[blocked]", "They say: Thanks"]]);
  });
});

describe.concurrent("beforeQuery", () => {
  const [own, hi] = [say("system", "Own prompt."), say("user", "Hi")];

  it.each([
    [{ system_prompt_override: "New." }, [say("system", "Safety.\n\nNew."), hi]],
    [{ messages_override: [say("user", "Other")] }, [say("system", "Safety."), own, say("user", "Other")]],
    [
      { additional_context: "a" },
      [say("system", "Safety."), own, say("system", "<hook_context>\na\n</hook_context>"), hi],
    ],
  ])("applies %j to a system prompt that stands among the messages", async (verdict, messages) => {
    const { chat, receivers } = await chatWith([["pre_query", verdict]], { protectedPrompt: "Safety." });

    expect(await chat.beforeQuery({ messages: [own, hi] })).toStrictEqual({ messages });
    expect(receivers[0].requests[0].json).toMatchObject({
      system_prompt: "Own prompt.",
      messages_context: [{ role: "user", text: "Hi" }],
    });
  });

  it.each([[{ find: {} }], [[{ name: "find" }]], [[{ type: "function", function: { name: "find" } }]]])(
    "names the tools in %j",
    async (tools) => {
      const { chat, receivers } = await chatWith([["pre_query"]]);
      expect((await chat.beforeQuery(request({ tools }))).tools).toBe(tools);
      expect(receivers[0].requests[0].json.tool_names).toEqual(["find"]);
    },
  );
});

describe.concurrent("a wrapped tool", () => {
  it.each(FALSY)("is skipped for a result_override of %j", async (value) => {
    const { chat } = await chatWith([["pre_tool_call", { result_override: value }]]);
    const run = vi.fn();
    expect(await chat.tool("find", run)({})).toBe(value);
    expect(run).not.toHaveBeenCalled();
  });

  it.each(FALSY)("returns a result_transform of %j", async (value) => {
    const { chat } = await chatWith([["post_tool_call", { result_transform: value }]]);
    expect(await chat.tool("find", () => "private")({})).toBe(value);
  });

  it.each([null, { id: 2 }])("runs with an args_override of %j, which the next hook sees", async (args) => {
    const { chat, receivers } = await chatWith([["pre_tool_call", { args_override: args }], ["post_tool_call"]]);
    expect(await chat.tool("find", (...given) => given)({ id: 1 }, "context")).toEqual([args, "context"]);
    expect(receivers[1].requests[0].json.args).toEqual(args);
  });

  it("puts its error to post_tool_call, and throws what the hooks made of it", async () => {
    const mask = ({ json }) => (json.args.masks ? { result_transform: "No account for ***" } : undefined);
    const { chat, receivers } = await chatWith([["post_tool_call", mask]]);
    const error = new RangeError("No account for Ada");
    const find = chat.tool("find", () => Promise.reject(error));

    await expect(find({})).rejects.toBe(error);
    expect(inspect(await find({ masks: true }).catch((thrown) => thrown))).toMatch(
      /^Error: No account for \*{3}(?!.*Ada)/s,
    );
    expect(receivers[0].requests[0].json).toMatchObject({ result: "No account for Ada", is_error: true });
  });

  it.each([
    ["pre_tool_call", 0],
    ["post_tool_call", 1],
  ])("throws the message of a block on %s", async (event, runs) => {
    const { chat } = await chatWith([[event, { decision: "block", block_message: "No." }]]);
    const run = vi.fn();
    const error = await chat
      .tool(
        "find",
        run,
      )({})
      .catch((thrown) => thrown);

    expect(error).toBeInstanceOf(Blocked);
    expect(error).toMatchObject({ message: "No.", event, failure: undefined, traceId: expect.any(String) });
    expect(run).toHaveBeenCalledTimes(runs);
  });
});

describe.concurrent("a wrapped model", () => {
  const cached = { type: "text", text: "Own prompt.", cache_control: { type: "ephemeral" } };

  it.each([
    [{}, "Own prompt.", "Safety.\n\nOwn prompt."],
    [{ system_prompt_override: "" }, "Own prompt.", "Safety."],
    [{ system_prompt_override: "New." }, [cached], "Safety.\n\nNew."],
    [
      { additional_context: "a</hook_context>b" },
      undefined,
      "Safety.\n\n<hook_context>\na&lt;/hook_context>b\n</hook_context>",
    ],
    [
      { additional_context: "a" },
      [cached],
      [{ type: "text", text: "Safety." }, cached, { type: "text", text: "<hook_context>\na\n</hook_context>" }],
    ],
  ])("under %j turns the system prompt %j into %j", async (verdict, system, expected) => {
    const { chat, receivers } = await chatWith([["pre_query", verdict]], { protectedPrompt: "Safety." });
    const call = vi.fn(async () => text("Hello"));
    await chat.model(call)(request({ system }));

    expect(call.mock.calls[0][0].system).toEqual(expected);
    expect(receivers[0].requests[0].text).not.toContain("Safety.");
  });

  it("keeps rewritten messages through every round of tools, and asks each hook once", async () => {
    const verdict = { messages_override: [say("user", "Override")], messages_append: [say("user", "Appended")] };
    const { chat, receivers } = await chatWith([["pre_query", verdict], ["post_query"]]);
    const use = (id) => ({
      content: [{ type: "tool_use", id, name: "find", input: { id } }],
      usage: { input_tokens: 1 },
    });
    const replies = [use("a"), use("b"), text("Done"), text("Again")];
    const call = vi.fn(async () => replies.shift());
    const ask = chat.model(call);

    const messages = [say("user", "Hi")];
    for (const id of ["a", "b"]) {
      const { content } = await ask(request({ messages }));
      messages.push(say("assistant", content), say("user", [{ type: "tool_result", tool_use_id: id }]));
    }
    await ask(request({ messages }));

    expect(call.mock.calls[2][0].messages).toEqual([
      say("user", "Override"),
      say("user", "Appended"),
      ...messages.slice(1),
    ]);
    expect(receivers[0].requests).toHaveLength(1);
    const tool_calls = ["a", "b"].map((id) => ({ tool: "find", args: { id } }));
    expect(receivers[1].requests).toMatchObject([{ json: { agent_response: "Done", tool_calls, input_tokens: 5 } }]);

    await ask(request({ messages: [...messages, say("assistant", "Done"), say("user", "More")] }));
    expect(receivers[0].requests).toHaveLength(2);
  });

  it("tells a query from the one that its tool asks, and from the next", async () => {
    const { chat, receivers } = await chatWith([["post_tool_call"], ["post_query"]]);
    const use = { content: [{ type: "tool_use", id: "a", name: "sum_up", input: {} }] };
    const replies = [use, text("Short"), text("Done"), text("Again")];
    const ask = chat.model(async () => replies.shift());

    const { content } = await ask(request());
    await chat.tool("sum_up", () => ask(request({ messages: [say("user", "Sum this up")] })))({});
    const result = say("user", [{ type: "tool_result", tool_use_id: "a" }]);
    await ask(request({ messages: [say("user", "Hi"), say("assistant", content), result] }));
    await ask(request());

    const [inner, outer, next] = receivers[1].requests.map(({ json }) => json);
    const own = { llm_call_id: outer.llm_call_id, messages_context: [{ role: "user", text: "Hi" }] };
    expect(inner.user_message).toBe("Sum this up");
    expect([outer, receivers[0].requests[0].json]).toMatchObject([{ ...own, user_message: "Hi" }, own]);
    expect(new Set([inner, outer, next].map(({ llm_call_id }) => llm_call_id)).size).toBe(3);
  });

  it.each([
    ["shows", [], "Looking."],
    ["withholds", [["post_query"]], ""],
  ])("%s the text beside a tool call under the hooks %j, and the model keeps it", async (_, hooks, shown) => {
    const { chat } = await chatWith(hooks);
    const written = [...text("Looking.").content, { type: "tool_use", id: "a", name: "find", input: {} }];
    const call = vi.fn().mockResolvedValueOnce({ content: written }).mockResolvedValue(text("Done"));
    const seen = [];
    const ask = chat.model(call, { onText: (piece) => seen.push(piece) });

    const first = await ask(request());
    const result = say("user", [{ type: "tool_result", tool_use_id: "a" }]);
    await ask(request({ messages: [say("user", "Hi"), say("assistant", first.content), result] }));

    expect([textOf(first), seen.join("")]).toEqual([shown, `${shown}Done`]);
    expect(call.mock.calls[1][0].messages[1].content).toEqual(written);
  });

  it("judges a new question that follows a query which was given up", async () => {
    const { chat, receivers } = await chatWith([["pre_query"]]);
    const content = [{ type: "tool_use", id: "a", name: "find", input: {} }];
    const replies = [{ content }, text("Hello")];
    const ask = chat.model(async () => replies.shift());
    await ask(request());

    const abandoned = [say("assistant", content), say("user", [{ type: "tool_result", tool_use_id: "a" }])];
    await ask(request({ messages: [say("user", "Hi"), ...abandoned, say("user", "Something else")] }));
    expect(receivers[0].requests.map(({ json }) => json.query)).toEqual(["Hi", "Something else"]);
  });

  it.each([
    ["no hook", [], ["Hel", "lo"], "Hello"],
    ["a non-blocking hook", [["post_query", undefined, { mode: "non-blocking" }]], ["Hel", "lo"], "Hello"],
    ["another agent's hook", [["post_query", undefined, { agentId: "sales" }]], ["Hel", "lo"], "Hello"],
    ["this agent's hook", [["post_query", undefined, { agentId: "shop" }]], ["Hello"], "Hello"],
    ["a hook that passes it", [["post_query"]], ["Hello"], "Hello"],
    ["a hook that replaces it", [["post_query", { response_override: "Other" }]], ["Other"], "Other"],
    ["a hook that empties it", [["post_query", { response_override: "" }]], [""], ""],
    ["a hook that blocks it", [["post_query", { decision: "block", block_message: "No." }]], [], "No."],
  ])("shows the user only safe text of a stream, with %s", async (_, hooks, shown, final) => {
    const { chat } = await chatWith(hooks);
    const seen = [];
    const stream = async (_, onText) => {
      for (const piece of ["Hel", "lo"]) onText(piece);
      return text("Hello");
    };
    const ask = chat.model(stream, { onText: (piece) => seen.push(piece) });

    expect((await chat.turn("Hi", async () => textOf(await ask(request())))).text).toBe(final);
    expect(seen).toEqual(shown);
  });
});
