import { setTimeout as sleep } from "node:timers/promises";
import { describe, it } from "vitest";
import { connectDevice } from "../../client/sdk/device/index.ts";
import { HANDLERS } from "../../shared/core/handlers/index.ts";
import { HANDLER_TYPES } from "../../shared/protocol/handler.ts";
import { deny, passedOver } from "../support/answers.ts";
import { prepareDevice } from "../support/device.ts";
import { sharedGateway } from "../support/gateway.ts";
import { MODEL_KEY, PASS, PROMPT } from "../support/judged-tenant.ts";
import { startMcpServer } from "../support/mcp-server.ts";
import { startModel, textOf } from "../support/model.ts";
import { bash } from "../support/payloads.ts";
import { startReceiver } from "../support/receiver.ts";
import { codeOf } from "../support/runaways.ts";
import { scratchDir } from "../support/scratch.ts";

process.env.HOOKYARD_HOME = scratchDir();

const REASON = "Not on a Friday.";
const NAME = "guard";

/** What each type's far end does. The event's command says which of these is wanted. */
async function play(text, { denial, pass, fail }) {
  if (text.includes("please-stall")) await sleep(60_000, undefined, { ref: false });
  if (text.includes("please-fail")) return fail();
  return text.includes("please-deny") ? denial : pass;
}

function raise() {
  throw new Error("Broken.");
}

async function modelHook(type, tenant, hook) {
  const script = { denial: JSON.stringify({ ok: false, reason: REASON }), pass: PASS, fail: raise };
  const model = await startModel((request) => play(textOf(request), script));
  await tenant.api.put("/v1/model", { baseUrl: model.url, apiKey: MODEL_KEY });
  await tenant.hook({ ...hook, handler: { ...PROMPT, type } });
}

/** For each type, how to give a tenant one such hook. It returns the key to send with, if that matters. */
const SETUPS = {
  async http(tenant, hook) {
    const { handler } = await startReceiver(({ text }, response) =>
      play(text, { denial: deny(REASON), fail: () => void response.writeHead(500) }),
    );
    await tenant.hook({ ...hook, handler });
  },

  async mcp_tool(tenant, hook) {
    const script = { denial: deny(REASON), pass: "", fail: raise };
    const { url } = await startMcpServer("stateless", ({ command }) => play(command, script));
    await tenant.api.put("/v1/mcp-servers/policy", { url });
    const input = { command: "${tool_input.command}" };
    await tenant.hook({ ...hook, handler: { type: "mcp_tool", server: "policy", tool: "check", input } });
  },

  async rule(tenant, hook) {
    await tenant.hook({ ...hook, handler: { type: "rule", contains: "please-deny", reason: REASON } });
  },

  async code(tenant, hook) {
    const handler = codeOf(`const { command } = event.tool_input;
      while (command.includes("please-stall"));
      if (command.includes("please-fail")) throw new Error("Broken.");
      if (command.includes("please-deny")) return ${JSON.stringify(deny(REASON))};`);
    await tenant.hook({ ...hook, handler });
  },

  prompt: (tenant, hook) => modelHook("prompt", tenant, hook),
  agent: (tenant, hook) => modelHook("agent", tenant, hook),

  async command(tenant, hook, onTestFinished) {
    const cases = `*please-deny*) echo '${REASON}' >&2; exit 2;; *please-fail*) exit 1;; *please-stall*) sleep 60;;`;
    await tenant.hook({ ...hook, handler: { type: "command", command: `case $(cat) in ${cases} esac` } });
    const device = await prepareDevice(tenant);
    onTestFinished(() => device.stop());
    await device.start();
    await device.trustAll();
    return device.ingestKey;
  },

  async callback(tenant, hook, onTestFinished) {
    const run = (_, { payload }) => play(payload, { denial: deny(REASON), fail: raise });
    const hooks = [{ ...hook, event: "PreToolUse", run }];
    const device = await connectDevice({ url: tenant.url, key: await tenant.key("device", "sdk"), hooks, log() {} });
    onTestFinished(() => device.close());
    return tenant.key("ingest", "sdk");
  },
};

it("covers every type of the registry", ({ expect }) => {
  expect(Object.keys(HANDLERS).sort()).toEqual([...HANDLER_TYPES].sort());
  expect(Object.keys(SETUPS).sort()).toEqual([...HANDLER_TYPES].sort());
});

describe.concurrent.for(Object.keys(SETUPS))("a %s hook", (type) => {
  // A rule has nothing that could break or stall. Neither it nor code has anywhere to deliver to.
  const canFail = type !== "rule";
  const canDeliver = canFail && type !== "code";

  async function hookWith(fields, { onTestFinished }) {
    const tenant = await sharedGateway().tenant();
    const key = await SETUPS[type](tenant, { name: NAME, ...fields }, onTestFinished);
    const send = async (command) => {
      const sent = await tenant.send("PreToolUse", bash(command), { key: key ?? tenant.adminKey });
      const { verdict, hooks } = await tenant.trace(sent);
      return { answer: sent.json, verdict, run: hooks[0] };
    };
    return { tenant, send };
  }

  it("denies with its reason, and passes in silence", async (context) => {
    const { expect } = context;
    const { send } = await hookWith({ onFailure: "continue" }, context);

    expect(await send("echo please-deny")).toMatchObject({
      answer: deny(expect.stringContaining(REASON)),
      run: { type, outcome: "answered", decision: "block", durationMs: expect.any(Number) },
    });
    const passed = await send("echo hello");
    expect(passed).toMatchObject({ answer: undefined, verdict: "none" });
    // A rule that does not apply is left out before it is called.
    expect(passed.run.outcome).toBe(type === "rule" ? "skipped" : "answered");
  });

  it.runIf(canFail)("is passed over aloud when it fails", async (context) => {
    const { expect } = context;
    const { send } = await hookWith({ onFailure: "continue" }, context);
    const { answer, run } = await send("echo please-fail");
    expect(answer).toEqual(passedOver(NAME));
    expect(run).toMatchObject({ outcome: "failed", blocked: false });
  });

  it.runIf(canFail)("blocks by name when it fails or stalls, if it fails closed", async (context) => {
    const { expect } = context;
    const { send } = await hookWith({ onFailure: "block", timeoutMs: 3000 }, context);

    const [failed, stalled] = await Promise.all([send("echo please-fail"), send("echo please-stall")]);
    for (const sent of [failed, stalled]) {
      expect(sent).toMatchObject({ answer: deny(expect.stringContaining(`"${NAME}" failed`)), run: { blocked: true } });
    }
    expect(stalled.run.cause).toBe(type === "code" ? "out_of_fuel" : "timeout");
  });

  it("changes no answer in shadow mode, and the trace says what it would have done", async (context) => {
    const { send } = await hookWith({ mode: "shadow" }, context);
    const sent = await send("echo please-deny");
    context.expect(sent).toMatchObject({ answer: undefined, verdict: "none", run: { decision: "block" } });
  });

  it.runIf(canDeliver)("is delivered after the answer if it does not block", async (context) => {
    const { expect } = context;
    const { tenant, send } = await hookWith({ mode: "non-blocking" }, context);
    const { answer, run } = await send("echo hello");
    expect([answer, run.outcome]).toEqual([undefined, "queued"]);
    await expect
      .poll(() => tenant.api.get(`/v1/deliveries/${run.deliveryId}`))
      .toMatchObject({ status: "succeeded", agent: "claude-code" });
  });
});
