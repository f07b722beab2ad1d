import { createHmac } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { describe, expect, it } from "vitest";
import { CONVERSATION_EVENTS } from "../../../shared/core/formats/agentheya/events.ts";
import { tenantWith } from "../../support/conversation.ts";
import { tenantWithHooks } from "../../support/hooks.ts";
import { reply } from "../../support/receiver.ts";

const CONTINUE = { decision: "continue" };
const say = (role, content) => ({ role, content });

describe.concurrent("a hook's reply", () => {
  it.each([
    [undefined, CONTINUE],
    [{}, CONTINUE],
    [{ decision: "continue" }, CONTINUE],
    [{ decision: "allow" }, CONTINUE],
    [{ decision: "approve" }, CONTINUE],
    [{ decision: "block" }, { decision: "block" }],
    [{ decision: "deny", reason: "Private" }, { decision: "block" }],
  ])("%j gives %j", async (script, answer) => {
    const { tenant } = await tenantWith(["on_user_message", script]);
    expect((await tenant.send("on_user_message", { query: "Hello" })).json).toEqual(answer);
  });

  it.each([
    ["on_user_message", { ui_message: "**Note:** your card expires soon. 💳" }],
    ["pre_query", { system_prompt_override: "Talk about punctures only." }],
    ["pre_query", { additional_context: "Plan: family. Region: north." }],
    [
      "pre_query",
      { messages_override: [say("user", "Long story"), say("assistant", "Short story"), say("user", "Go on")] },
    ],
    [
      "pre_query",
      { messages_append: [say("user", [{ type: "text", text: "I am a member." }]), say("assistant", "Noted.")] },
    ],
    ["pre_tool_call", { args_override: { term: "tyres", max: 3 } }],
    ["pre_tool_call", { result_override: { fromCache: true, stock: { tyres: 14 } } }],
    ["post_tool_call", { result_transform: { customers: ["hidden"] } }],
    ["post_query", { response_override: "That is outside my remit." }],
    ...[null, 0, "", false].flatMap((value) => [
      ["pre_tool_call", { result_override: value }],
      ["post_tool_call", { result_transform: value }],
    ]),
    ["pre_query", { system_prompt_override: "" }],
    ["post_query", { response_override: "" }],
  ])("on %s carries %j to the agent", async (event, fields) => {
    const { tenant } = await tenantWith([event, { ...CONTINUE, ...fields }]);
    expect((await tenant.send(event, { tool: "search" })).json).toEqual({ ...CONTINUE, ...fields });
  });

  it.each(["on_user_message", "pre_query", "pre_tool_call", "post_tool_call", "post_query", "on_inbound_message"])(
    "blocks %s with its message, and leaves its reason to the trace",
    async (event) => {
      const { tenant } = await tenantWith([
        event,
        { decision: "block", reason: "rule 12", block_message: "Not today." },
      ]);
      const sent = await tenant.send(event, { tool: "search" });

      expect([sent.status, sent.json]).toEqual([200, { decision: "block", block_message: "Not today." }]);
      expect(await tenant.trace(sent)).toMatchObject({ verdict: "block", status: 403, reason: "rule 12" });
    },
  );

  it("loses the fields that its event does not take", async () => {
    const { tenant } = await tenantWith(["on_inbound_message", { args_override: {}, inbound: { verdict: "drop" } }]);
    expect((await tenant.send("on_inbound_message")).json).toEqual(CONTINUE);
  });

  it("keeps big numbers exact", async () => {
    const { tenant } = await tenantWith(["pre_tool_call", '{"args_override":{"id":9007199254740993}}']);
    expect((await tenant.send("pre_tool_call", { tool: "x" })).text).toContain("9007199254740993");
  });

  it.each([
    ["timeout", reply.hang(), 500],
    ["http_status", reply.status(503, "inner detail")],
    ["bad_reply", "<html>inner detail"],
    ["bad_reply", { decision: "maybe" }],
    ["bad_reply", { messages_append: "inner detail" }],
  ])("that fails with %s blocks, unless the hook says to continue", async (code, script, timeoutMs) => {
    const closed = await tenantWith(["pre_query", script, { timeoutMs }]);
    const open = await tenantWith(["pre_query", script, { timeoutMs, onFailure: "continue" }]);

    const { json, text } = await closed.tenant.send("pre_query");
    expect(json).toMatchObject({ decision: "block", error: { code } });
    expect(text).not.toContain("inner detail");
    expect((await open.tenant.send("pre_query")).json).toEqual(CONTINUE);
  });
});

describe.concurrent("a chain", () => {
  it("lets the last override win and adds the appends up, and shows each hook the rewrites before it", async () => {
    const rewrite = (tag) => ({
      system_prompt_override: `prompt ${tag}`,
      additional_context: `context ${tag}`,
      messages_override: [say("user", `history ${tag}`)],
      messages_append: [say("user", `extra ${tag}`)],
    });
    const { tenant, receivers } = await tenantWith(
      ["pre_query", reply.after(50, rewrite("A"))],
      ["pre_query", rewrite("B")],
      ["pre_query"],
    );

    expect((await tenant.send("pre_query", { system_prompt: "own" })).json).toEqual({
      ...CONTINUE,
      ...rewrite("B"),
      additional_context: "context A\n\ncontext B",
      messages_append: [say("user", "extra A"), say("user", "extra B")],
    });
    expect(receivers.map(({ requests }) => requests[0].json.system_prompt)).toEqual(["own", "prompt A", "prompt B"]);
    expect(receivers[1].requests[0].json).toMatchObject({
      additional_context: "context A",
      messages_context: [{ text: "history A" }, { text: "extra A" }],
    });
  });

  it.each([
    ["pre_tool_call", "args", "args_override", { n: 1 }],
    ["post_tool_call", "result", "result_transform", null],
    ["post_query", "agent_response", "response_override", "Second draft"],
  ])("on %s shows the next hook the new %s", async (event, field, effect, value) => {
    const { tenant, receivers } = await tenantWith([event, { [effect]: value }], [event]);
    const { json } = await tenant.send(event, { tool: "x", [field]: "first" });

    expect(receivers[1].requests[0].json[field]).toEqual(value);
    expect(json[effect]).toEqual(value);
  });

  it("halts at the first block, and drops the rewrites before it", async () => {
    const { tenant, receivers } = await tenantWith(
      ["pre_tool_call", { args_override: { n: 1 } }],
      ["pre_tool_call", { decision: "block", block_message: "No." }],
      ["pre_tool_call"],
    );

    expect((await tenant.send("pre_tool_call", { tool: "x" })).json).toEqual({
      decision: "block",
      block_message: "No.",
    });
    expect(receivers[2].requests).toEqual([]);
  });

  it("neither waits for a non-blocking hook nor heeds it", async () => {
    const { tenant, receivers } = await tenantWith(
      ["post_query", reply.hang(), { mode: "non-blocking" }],
      ["post_query", { decision: "block" }, { mode: "non-blocking" }],
    );

    expect((await tenant.send("post_query")).json).toEqual(CONTINUE);
    await Promise.all(receivers.map((receiver) => receiver.received()));
    await receivers[0].close();
  });
});

describe.concurrent("filters", () => {
  it.each([
    [{ matcher: "^send_sms$" }, ["send_sms"]],
    [{ matcher: "send" }, ["send_sms", "resend_sms"]],
    [{ tools: ["search"] }, ["search"]],
    [{ matcher: "^resend", tools: ["search"] }, ["resend_sms", "search"]],
  ])("%j selects %j", async (filter, selected) => {
    const { tenant, receivers } = await tenantWith(["pre_tool_call", undefined, filter]);
    for (const tool of ["send_sms", "resend_sms", "search"]) await tenant.send("pre_tool_call", { tool });
    expect(receivers[0].requests.map(({ json }) => json.tool)).toEqual(selected);
  });

  it.each([
    ["warning", ["skipped", "queued", "queued"]],
    ["critical", ["skipped", "skipped", "queued"]],
  ])("a minimum severity of %s passes over the lesser alerts", async (minSeverity, outcomes) => {
    const { tenant } = await tenantWith(["on_alert", undefined, { minSeverity }]);
    const traces = ["info", "warning", "critical"].map(async (severity) =>
      tenant.trace(await tenant.send("on_alert", { severity })),
    );
    expect((await Promise.all(traces)).map(({ hooks }) => hooks[0].outcome)).toEqual(outcomes);
  });

  it("keeps an agent's hook to that agent", async () => {
    const { tenant } = await tenantWith(["pre_query", { decision: "block" }, { agentId: "sales" }]);
    expect((await tenant.send("pre_query", { agent_id: "sales" })).json.decision).toBe("block");
    expect((await tenant.send("pre_query", { agent_id: "support" })).json.decision).toBe("continue");
  });
});

describe.concurrent("a hook's request", () => {
  it("has the common fields on all 17 events", async () => {
    const events = [...CONVERSATION_EVENTS.keys()];
    const { tenant, receivers } = await tenantWith(...events.map((event) => [event]));
    expect(events).toHaveLength(17);

    for (const event of events) expect((await tenant.send(event, { agent_id: "a", extra: 1 })).json).toEqual(CONTINUE);
    for (const [index, event] of events.entries()) {
      const unknown = { agent_name: null, user_id: null, session_id: null, power_user_id: null, llm_call_id: null };
      const ts = expect.stringMatching(/^\d{4}-.*Z$/);
      const [{ json }] = await receivers[index].received();
      expect(json).toEqual({ event, agent_id: "a", extra: 1, ts, messages_context: [], ...unknown });
    }
  });

  it("holds the last five turns, of 500 characters each", async () => {
    const { tenant, receivers } = await tenantWith(["pre_query"]);
    const turns = (texts) => texts.map((text) => ({ role: "user", text }));
    await tenant.send("pre_query", { messages_context: turns(["1", "2", "3", "4", "5", "🐢".repeat(501)]) });
    expect(receivers[0].requests[0].json.messages_context).toEqual(turns(["2", "3", "4", "5", "🐢".repeat(500)]));
  });

  it("is a POST with the hook's headers, signed for both kinds of verifier", async () => {
    const secret = `whsec_${Buffer.from("a key of the test").toString("base64")}`;
    const { tenant, receivers } = await tenantWith([
      "pre_query",
      {},
      { handler: { secret, headers: { "X-Api-Key": "k" } } },
    ]);
    await tenant.send("pre_query", { query: "ñ🐢" });

    const [{ method, headers, text }] = receivers[0].requests;
    const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${text}`;
    expect([method, headers["x-api-key"]]).toEqual(["POST", "k"]);
    expect(headers["webhook-id"]).toMatch(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
    expect(headers["webhook-signature"].split(" ")).toContain(
      `v1,${createHmac("sha256", secret).update(signed).digest("base64")}`,
    );
    expect(new Webhook(secret).verify(text, headers)).toMatchObject({ query: "ñ🐢" });
  });

  it("waits 5 s by default, and between 0.5 s and 60 s on request", async () => {
    const { tenant, receivers } = await tenantWith(["pre_query"]);
    const statusFor = async (timeoutMs) =>
      (
        await tenant.request("POST", "/v1/hooks", {
          name: "x",
          event: "pre_query",
          timeoutMs,
          handler: receivers[0].handler,
        })
      ).status;

    expect(await tenant.api.list("/v1/hooks")).toMatchObject([{ timeoutMs: 5000, onFailure: "block" }]);
    expect(await Promise.all([499, 500, 60_000, 60_001].map(statusFor))).toEqual([422, 201, 201, 422]);
  });
});

it("selects every tool of a conversation with *", async () => {
  const { tenant } = await tenantWithHooks({ event: "pre_tool_call", matcher: "*", reply: { decision: "block" } });
  expect((await tenant.send("pre_tool_call", { tool: "search" })).json).toEqual({ decision: "block" });
});
