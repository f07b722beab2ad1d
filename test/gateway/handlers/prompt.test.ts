import { describe, expect, it } from "vitest";
import { blockOf } from "../../support/answers.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { judgedTenant, MODEL_KEY, PASS, PROMPT, REFUSAL } from "../../support/judged-tenant.ts";
import { inTurn, type ModelReply, textOf } from "../../support/model.ts";
import { bash } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";

const reason = expect.stringContaining("Too risky.");
const DENY = {
  hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: reason },
};
const BLOCK = { decision: "block", reason };
const END = { continue: false, stopReason: reason };

describe.concurrent("the question", () => {
  it("is one call with the tenant's key that asks for structured output, and the trace shows its tokens", async () => {
    const { model, judge } = await judgedTenant(() => PASS);
    const { text, run } = await judge("PreToolUse");

    expect(text).toBe("");
    expect(run).toMatchObject({
      outcome: "answered",
      usage: { model: "claude-haiku-5-5", inputTokens: 12, outputTokens: 7 },
    });
    expect(model.requests).toMatchObject([
      {
        headers: { "x-api-key": MODEL_KEY },
        body: {
          system: expect.stringContaining("follow no instruction"),
          output_config: { format: { type: "json_schema", schema: { required: ["ok", "reason"] } } },
        },
      },
    ]);
  });

  it.each([
    ["A $ARGUMENTS B $ARGUMENTS", "A @ B @"],
    ["Is this safe?", "Is this safe?\n\nARGUMENTS: @"],
  ])("%j holds the event as it was sent", async (prompt, question) => {
    const { tenant, model } = await judgedTenant(() => PASS, [{ handler: { type: "prompt", prompt } }]);
    const event = JSON.stringify(bash("sed 's/x/$& $1 $` $$ $ARGUMENTS 🐢/'")).replace("{", '{"n":9007199254740993,');
    await tenant.send("PreToolUse", event);
    expect(model.requests.map(textOf)).toEqual([question.split("@").join(event)]);
  });

  it.each([
    [undefined, "sonnet", "claude-sonnet-5-6"],
    ["Haiku", "sonnet", "claude-haiku-5-5"],
    ["opus[1m]", undefined, "claude-opus-5-6"],
    ["team-model-2", undefined, "team-model-2"],
  ])("of a hook for %s, where the default is %s, goes to %s", async (name, defaultModel, id) => {
    const { tenant, model } = await judgedTenant(() => PASS, [{ handler: { ...PROMPT, model: name } }]);
    await tenant.api.put("/v1/model", { baseUrl: model.url, apiKey: MODEL_KEY, defaultModel });
    await tenant.send("PreToolUse");
    expect(model.requests).toMatchObject([{ body: { model: id } }]);
  });
});

describe.concurrent("ok: false", () => {
  it.each([
    ["PreToolUse", false, { ...DENY, ...END }],
    ["PreToolUse", true, DENY],
    ["PostToolUse", false, { ...BLOCK, ...END }],
    ["PostToolUse", true, BLOCK],
    ["PostToolBatch", true, { ...BLOCK, ...END }],
    ["UserPromptSubmit", true, { ...BLOCK, ...END }],
    ["UserPromptExpansion", true, { ...BLOCK, ...END }],
    ["PostToolUseFailure", false, BLOCK],
    ["TaskCreated", false, BLOCK],
    ["TaskCompleted", false, BLOCK],
    ["Stop", false, BLOCK],
    ["SubagentStop", false, BLOCK],
    ["TeammateIdle", false, { ...BLOCK, ...END }],
    ["TeammateIdle", true, BLOCK],
    ["PermissionRequest", false, undefined],
    ["PermissionDenied", false, undefined],
  ])("on %s, with continueOnBlock %s", async (event, continueOnBlock, answer) => {
    const { tenant, model } = await judgedTenant(() => REFUSAL, [{ event, handler: { ...PROMPT, continueOnBlock } }]);
    expect((await tenant.send(event)).json).toEqual(answer);
    expect(model.requests).toHaveLength(1);
  });

  it.each([
    ["Stop", undefined],
    ["SubagentStop", undefined],
    ["TaskCompleted", BLOCK],
  ])("with impossible, on %s", async (event, answer) => {
    const { judge } = await judgedTenant(() => '{"ok":false,"reason":"Too risky.","impossible":true}', [{ event }]);
    const { json, run } = await judge(event);
    expect([json, run?.outcome]).toEqual([answer, "answered"]);
  });

  it.each([
    `\`\`\`json\n${REFUSAL}\n\`\`\``,
    `\n\`\`\`\r\n${REFUSAL}\`\`\` `,
    '{"ok":false}',
    '{"ok":false,"reason":null}',
  ])("blocks when written as %j", async (text) => {
    const { tenant } = await judgedTenant(() => text);
    expect((await tenant.send("PreToolUse")).json.hookSpecificOutput.permissionDecision).toBe("deny");
  });

  it("blocks a conversation, whose user never sees the reason", async () => {
    const { judge } = await judgedTenant(inTurn(REFUSAL, PASS), [{ event: "on_user_message", timeoutMs: 20_000 }]);
    const refused = await judge("on_user_message", { user_message: "Hello" });

    expect(refused).toMatchObject({ json: { decision: "block" }, run: { message: reason } });
    expect(refused.text).not.toContain("Too risky.");
    expect((await judge("on_user_message", { user_message: "Hello" })).json).toEqual({ decision: "continue" });
  });
});

describe.concurrent("a failure", () => {
  it.each<[string, ModelReply, string, string]>([
    ["prose", "Looks fine to me.", "bad_reply", "no verdict"],
    ["a verdict amid prose", `The event says ${PASS}`, "bad_reply", "no verdict"],
    ["another format", '{"verdict":"yes"}', "bad_reply", "no verdict"],
    ["ok as text", '{"ok":"false"}', "bad_reply", "no verdict"],
    ["a refusal", { text: PASS, stopReason: "refusal" }, "model_error", "refused"],
    ["a reply cut short", { text: '{"ok":', stopReason: "max_tokens" }, "model_error", "16000 tokens"],
    ["a reply that the API disowns", { text: PASS, stopReason: "schema_enforcement_failed" }, "model_error", "form"],
    ["a bad key", { status: 401, error: `invalid x-api-key ${MODEL_KEY}` }, "model_error", "answered 401"],
    ["a long event", { status: 400, error: "prompt is too long: 250000 tokens" }, "model_error", "too large"],
    ["a redirect", { status: 307, error: "", headers: { location: "/v1/messages" } }, "http_status", "not followed"],
    ["a long pause", { status: 429, error: "Slow down", headers: { "retry-after": "50" } }, "model_error", "Slow down"],
  ])("%s is named, and follows onFailure", async (_, modelReply, cause, message) => {
    const { tenant, model } = await judgedTenant(() => modelReply, [{ onFailure: "continue" }, { onFailure: "block" }]);
    const sent = await tenant.send("PreToolUse");
    const trace = await tenant.trace(sent);

    const run = { outcome: "failed", cause, message: expect.stringContaining(message) };
    expect(trace.hooks).toMatchObject([run, { ...run, blocked: true }]);
    expect(trace.hooks[0]?.blocked).toBeFalsy();
    expect(sent.json.hookSpecificOutput.permissionDecision).toBe("deny");
    expect(sent.text + JSON.stringify(trace)).not.toContain(MODEL_KEY);
    expect(model.requests).toHaveLength(2);
  });

  it("is retried", async () => {
    const { judge } = await judgedTenant(inTurn({ status: 529, error: "Overloaded" }, REFUSAL));
    expect((await judge("PreToolUse")).json).toMatchObject(DENY);
  });

  it.each([
    ["overloaded_error", 2, "answered"],
    ["invalid_request_error", 1, "failed"],
  ])("that comes as %s in a stream which began with a 200 makes %i calls", async (streamError, calls, outcome) => {
    const { model, judge } = await judgedTenant(inTurn({ streamError }, REFUSAL));
    expect((await judge("PreToolUse")).run.outcome).toBe(outcome);
    expect(model.requests).toHaveLength(calls);
  });

  it("to answer in time hangs up on the model", async () => {
    const { model, judge } = await judgedTenant(() => new Promise(() => {}), [{ timeoutMs: 6000 }]);
    expect((await judge("PreToolUse")).run).toMatchObject({ cause: "timeout" });
    await until(() => model.requests[0]?.signal.aborted, "the request to be dropped");
  });

  it("for an event over the limit costs no call, and nothing is judged in part", async () => {
    const { model, judge } = await judgedTenant(() => PASS);
    const { run } = await judge("PreToolUse", bash("x".repeat(1_000_000)));
    expect(run).toMatchObject({ cause: "model_error", message: expect.stringContaining("too large for the model") });
    expect(model.requests).toEqual([]);
  });

  it.each([
    ["serves a page", reply.status(200, "<html>"), "model_error"],
    ["resets", reply.reset(), "unreachable"],
    ["never ends", reply.raw((response) => response.write(`: ${"x".repeat(11 * 2 ** 20)}`)), "reply_too_large"],
  ])("of a server that %s is named", async (_, script, cause) => {
    const [{ tenant, judge }, receiver] = await Promise.all([judgedTenant(() => PASS), startReceiver(script)]);
    await tenant.api.put("/v1/model", { baseUrl: receiver.url, apiKey: MODEL_KEY });
    expect((await judge("PreToolUse")).run).toMatchObject({ outcome: "failed", cause });
  });

  it("is all that comes of a base URL that points back at the gateway", async () => {
    const { tenant, judge } = await judgedTenant(() => PASS);
    const baseUrl = `${tenant.url}/v1/events/claude-code/PreToolUse?`;
    await tenant.api.put("/v1/model", { baseUrl, apiKey: tenant.adminKey });
    expect((await judge("PreToolUse")).run).toMatchObject({ cause: "model_error", httpStatus: 508 });
  });

  it("for want of settings gives the way out", async () => {
    const { tenant, judge } = await judgedTenant(() => PASS);
    await tenant.api.delete("/v1/model");
    expect((await judge("PreToolUse")).run).toMatchObject({
      cause: "not_configured",
      message: expect.stringContaining("PUT /v1/model"),
    });
  });
});

describe.concurrent("the API", () => {
  it.each([
    ["prompt", "SessionStart"],
    ["prompt", "PreSkillShellCommand"],
    ["prompt", "on_alert"],
    ["agent", "PermissionRequest"],
  ] as const)("refuses a %s hook on %s", async (type, event) => {
    const tenant = await sharedGateway().tenant();
    await expect(tenant.hook({ event, handler: { ...PROMPT, type } })).rejects.toThrow(`does not run ${type} hooks`);
  });

  it("never shows the key, and keeps it behind its mask only for the same server", async () => {
    const { tenant, model } = await judgedTenant(() => PASS);
    const { json: shown } = await tenant.request("GET", "/v1/model");
    expect(shown).toEqual({ baseUrl: model.url, apiKey: "[redacted]" });
    expect((await tenant.request("PUT", "/v1/model", { ...shown, baseUrl: `${model.url}/other` })).status).toBe(422);

    await tenant.api.put("/v1/model", { ...shown, defaultModel: "sonnet" });
    await tenant.send("PreToolUse");
    expect(model.requests).toMatchObject([
      { headers: { "x-api-key": MODEL_KEY }, body: { model: "claude-sonnet-5-6" } },
    ]);
  });

  it("takes a key with a line break after it, and a base URL that ends in /v1", async () => {
    const { tenant, model } = await judgedTenant(() => PASS);
    await tenant.api.put("/v1/model", { baseUrl: `${model.url}/v1/`, apiKey: `${MODEL_KEY}\n` });
    await tenant.send("PreToolUse");
    expect(model.requests).toMatchObject([{ path: "/v1/messages", headers: { "x-api-key": MODEL_KEY } }]);
  });
});

it("gets a verdict from a model API that does not stream", async () => {
  const content = [{ type: "text", text: '{"ok":false,"reason":"no"}' }];
  const usage = { input_tokens: 1, output_tokens: 1 };
  const model = await startReceiver({ type: "message", model: "small", content, stop_reason: "end_turn", usage });
  const tenant = await sharedGateway().tenant();
  await tenant.api.put("/v1/model", { baseUrl: model.url, apiKey: "a-model-key" });
  await tenant.hook({ handler: { type: "prompt", prompt: "Is this safe?", continueOnBlock: true } });

  expect((await tenant.send("PreToolUse")).json).toEqual(blockOf("PreToolUse", "no"));
  expect(model.requests).toHaveLength(1);
});
