import { beforeAll, describe, expect, it, vi } from "vitest";
import { agentOf, say } from "../../support/agent.ts";
import { tenantWith } from "../../support/conversation.ts";
import { FRAMEWORKS, SYSTEM } from "../../support/frameworks.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { reply } from "../../support/receiver.ts";

const GATES = ["on_user_message", "pre_query", "pre_tool_call", "post_tool_call", "post_query"];
const CARD = "4242 4242 4242 4242";
const BLOCK = { decision: "block", reason: "Private", block_message: "No." };
const CALL = 'call: {"id":"1"}';

/** What the hooks answer in each session, by event, and what they were sent. */
const sessions = new Map();
const tenants = {};

beforeAll(async () => {
  const answer = ({ json }, response) => {
    const { verdicts, events } = sessions.get(json.session_id);
    events.push(json);
    const verdict = verdicts[json.event];
    return typeof verdict === "function" ? verdict({}, response) : verdict;
  };
  const hooks = GATES.map((event) => [event, answer]);
  const redacting = async () => {
    const tenant = await sharedGateway().tenant();
    const handler = { type: "rule", detects: "cards", decision: "redact" };
    for (const event of ["on_user_message", "post_tool_call", "post_query"])
      await tenant.hook({ event, handler, mode: "blocking" });
    return tenant;
  };

  [{ tenant: tenants.scripted }, { tenant: tenants.unheld }, tenants.redacting] = await Promise.all([
    tenantWith(...hooks),
    tenantWith(...hooks.slice(0, -1), ["post_query", answer, { mode: "non-blocking" }]),
    redacting(),
  ]);
});

describe.each(
  Object.keys(FRAMEWORKS).flatMap((name) => [
    [name, false],
    [name, true],
  ]),
)("%s, streamed: %s", (name, streamed) => {
  /** Unless told otherwise, the model looks an order up and then answers. */
  function start(
    verdicts = {},
    { tenant = "scripted", answers = [{ call: { id: "1" } }, { text: "Shipped." }], result = () => "sent" } = {},
  ) {
    const notices = [];
    const chat = agentOf(tenants[tenant], { failureMessage: "Back soon." }).conversation({
      isNew: false,
      onUiMessage: (text) => notices.push(text),
    });
    const events = [];
    sessions.set(chat.sessionId, { verdicts, events });

    const model = vi.fn(() => answers[(model.mock.calls.length - 1) % answers.length]);
    const find = vi.fn(result);
    const send = FRAMEWORKS[name](chat, { model, find }, streamed);
    return { send, model, find, notices, events, seen: () => model.mock.calls.map(([seen]) => seen) };
  }

  async function turn(verdicts, options) {
    const agent = start(verdicts, options);
    const { text, pieces, exposed } = await agent.send("Hi");
    if (streamed) expect(pieces.join("")).toBe(text);
    expect(JSON.stringify(exposed)).not.toContain("Private");
    return { ...agent, text, seen: agent.seen() };
  }

  it("asks each gate once a turn, in order, with its fields", async () => {
    const { send, events } = start();
    expect((await send("Hi")).text).toBe("Shipped.");

    const call = { tool: "find", args: { id: "1" } };
    expect(events).toMatchObject([
      { event: "on_user_message", query: "Hi" },
      { event: "pre_query", query: "Hi", system_prompt: SYSTEM, tool_names: ["find"] },
      { event: "pre_tool_call", ...call },
      { event: "post_tool_call", ...call, result: "sent" },
      {
        event: "post_query",
        user_message: "Hi",
        agent_response: "Shipped.",
        tool_calls: [call],
        input_tokens: 6,
        output_tokens: 4,
      },
    ]);
    expect(new Set(events.map(({ llm_call_id }) => llm_call_id)).size).toBe(1);

    await send("Hi");
    expect(events.map(({ event }) => event)).toEqual([...GATES, ...GATES]);
    expect(events[5].messages_context).toEqual([
      { role: "user", text: "Hi" },
      { role: "assistant", text: "Shipped." },
    ]);
  });

  it.each(["continue", "allow", "approve"])("goes on at %s, and shows each ui_message", async (decision) => {
    const { text, notices } = await turn(
      Object.fromEntries(GATES.map((event) => [event, { decision, ui_message: event }])),
    );
    expect({ text, notices }).toEqual({ text: "Shipped.", notices: GATES });
  });

  it.each([
    ["on_user_message", BLOCK, "No.", 0],
    ["on_user_message", { decision: "deny", reason: "Private" }, "Sorry, I can't help with that.", 0],
    ["on_user_message", reply.status(500), "Back soon.", 0],
    ["pre_query", BLOCK, "No.", 0],
    ["post_query", BLOCK, "No.", 2],
    ["post_query", { response_override: "Other." }, "Other.", 2],
  ])("answers for the agent when %s gives %j", async (event, verdict, expected, modelCalls) => {
    const { text, model, events } = await turn({ [event]: verdict });
    expect(text).toBe(expected);
    expect(model).toHaveBeenCalledTimes(modelCalls);
    expect(events.map((sent) => sent.event)).toEqual(GATES.slice(0, GATES.indexOf(event) + 1));
  });

  it("keeps a blocked message from the model in later turns", async () => {
    const verdicts = { on_user_message: BLOCK };
    const { send, seen } = start(verdicts);
    await send("Rude");
    verdicts.on_user_message = undefined;

    expect((await send("Hi")).text).toBe("Shipped.");
    expect(JSON.stringify(seen())).not.toContain("Rude");
  });

  const earlierCall = [
    say("assistant", [{ type: "tool_use", id: "earlier", name: "find", input: { id: "0" } }]),
    say("user", [
      { type: "tool_result", tool_use_id: "earlier", content: "lost" },
      { type: "text", text: "And now?" },
    ]),
  ];
  it.each([
    ["on_user_message", { query_override: "Hello" }, SYSTEM, ["user: Hello"]],
    ["pre_query", { system_prompt_override: "New." }, "New.", ["user: Hi"]],
    ["pre_query", { additional_context: "Gold" }, `${SYSTEM}\n\n<hook_context>\nGold\n</hook_context>`, ["user: Hi"]],
    [
      "pre_query",
      { messages_override: [say("user", "A"), ...earlierCall] },
      SYSTEM,
      ["user: A", 'call: {"id":"0"}', "result: lost", "user: And now?"],
    ],
    [
      "pre_query",
      { messages_append: [say("assistant", "A"), say("user", "B")] },
      SYSTEM,
      ["user: Hi", "assistant: A", "user: B"],
    ],
  ])("changes what the model sees in every round when %s gives %j", async (event, verdict, system, talk) => {
    expect((await turn({ [event]: verdict })).seen).toEqual([
      { system, talk },
      { system, talk: [...talk, CALL, "result: sent"] },
    ]);
  });

  it.each([
    ["pre_tool_call", { args_override: { id: "2" } }, [{ id: "2" }], "sent"],
    ["pre_tool_call", { result_override: { cached: true } }, [], '{"cached":true}'],
    ["pre_tool_call", BLOCK, [], "No."],
    ["post_tool_call", { result_transform: { rows: [] } }, [{ id: "1" }], '{"rows":[]}'],
    ["post_tool_call", BLOCK, [{ id: "1" }], "No."],
  ])("changes a tool call when %s gives %j", async (event, verdict, runs, result) => {
    const { text, find, seen } = await turn({ [event]: verdict });
    expect(find.mock.calls.flat()).toEqual(runs);
    expect([seen[1].talk.at(-1), text]).toEqual([`result: ${result}`, "Shipped."]);
  });

  if (streamed)
    it("streams as the model writes while no hook can replace the reply, and still reports it", async () => {
      const { send, events } = start(
        {},
        { tenant: "unheld", answers: [{ text: "Wait.", call: {} }, { text: "Shipped." }] },
      );
      expect((await send("Hi")).pieces).toEqual(["Wa", "it.", "Sh", "ipped."]);
      await expect.poll(() => events.at(-1).agent_response).toBe("Shipped.");
    });

  describe("with a redactor on", () => {
    const expectNoCard = (value) =>
      expect(JSON.stringify(value, (_, each) => (each instanceof Error ? each.stack : each))).not.toMatch(/42 42/);

    it.each([
      ["returns", () => ({ card: CARD })],
      ["throws", () => Promise.reject(new Error(`Declined: ${CARD}`))],
    ])("shows nobody a card that the user types or a tool %s, in this turn or the next", async (_, result) => {
      const { send, model, seen } = start({}, { tenant: "redacting", result });
      expectNoCard([await send(`My card is ${CARD}`), await send("Thanks"), model.mock.calls]);

      expect(seen()[3].talk.slice(0, 3)).toEqual([
        "user: My card is [redacted]",
        CALL,
        expect.stringContaining("[redacted]"),
      ]);
    });

    it.each([
      [`It is ${CARD}.`, "It is [redacted]."],
      ["Shipped.", "Shipped."],
    ])(
      "shows nobody a card in the model's thoughts, beside its tool call, or in the reply %j",
      async (written, expected) => {
        const answers = [
          { thought: `First ${CARD}`, text: `Checking ${CARD}`, call: { id: "1" } },
          { thought: `Then ${CARD}`, text: written },
        ];
        const { send, seen } = start({}, { tenant: "redacting", answers });
        const turns = [await send("Hi"), await send("Thanks")];

        expect(turns[0].text).toBe(expected);
        expectNoCard([turns, seen()[2]]);
        // Within its query, the model keeps its own words.
        expect(seen()[1].talk).toEqual([
          "user: Hi",
          `thought: First ${CARD}`,
          `assistant: Checking ${CARD}`,
          CALL,
          "result: sent",
        ]);
      },
    );
  });
});

it("masks what the user typed for the hooks after a redacting rule", async () => {
  const { tenant, receivers } = await tenantWith(["on_user_message"]);
  await tenant.hook({ event: "on_user_message", handler: { type: "rule", detects: "cards", decision: "redact" } });
  await tenant.hook({ event: "on_user_message", handler: receivers[0].handler, name: "later" });
  const { json } = await tenant.send("on_user_message", { query: `Use ${CARD}` });

  expect(json).toEqual({ decision: "continue", query_override: "Use [redacted]" });
  expect(receivers[0].requests.map((sent) => sent.json.query)).toEqual([`Use ${CARD}`, "Use [redacted]"]);
});

it("keeps what a redactor masked in the user's message from feeds and the trace", async () => {
  const { tenant, receivers } = await tenantWith(["on_user_message", undefined, { mode: "non-blocking" }]);
  await tenant.hook({ event: "on_user_message", handler: { type: "rule", detects: "cards", decision: "redact" } });
  const trace = await tenant.trace(await tenant.send("on_user_message", { query: `Use ${CARD}` }));

  expect((await receivers[0].received())[0].json.query).toBe("Use [redacted]");
  expect(JSON.parse(trace.payload).query).toBe("Use [redacted]");
  expect(JSON.stringify(trace)).not.toContain(CARD);
});
