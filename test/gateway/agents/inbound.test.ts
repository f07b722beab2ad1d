import { build } from "esbuild";
import { Miniflare } from "miniflare";
import { describe, expect, it, vi } from "vitest";
import { Hookyard } from "../../../client/sdk/agent/index.ts";
import { tenantWith } from "../../support/conversation.ts";
import { deviceFor } from "../../support/device.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { inTurn, startModel } from "../../support/model.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";

const EVENT = "on_inbound_message";
const MAIL = { source: "email", from: "a@example.com", subject: "Order", body: "Where is it?" };

async function setUp({ script, preprocessor: fields, interpreters, hooks = [[EVENT]] }) {
  const { tenant, receivers } = await tenantWith(...hooks);
  const endpoint = await startReceiver(script);
  await tenant.api.put("/v1/inbound", { preprocessor: { handler: endpoint.handler, ...fields }, interpreters });

  const chat = new Hookyard({ url: tenant.url, key: tenant.adminKey, agentId: "shop" }).conversation({ isNew: false });
  const agent = vi.fn((body) => `Re: ${body}`);
  const receive = (message = MAIL, tools = undefined) => chat.inbound(message, { agent, tools });
  return { tenant, receivers, endpoint, agent, receive };
}

const PASSED = { verdict: "pass_to_agent", reply: "Re: Where is it?" };

describe.concurrent("the pre-processor", () => {
  it.each([undefined, { verdict: "pass_to_agent" }])(
    "passes a message to the hooks and the agent with %j",
    async (script) => {
      const { receive, receivers, endpoint } = await setUp({ script });
      expect(await receive()).toEqual(PASSED);
      expect([endpoint.requests[0].json, receivers[0].requests[0].json]).toMatchObject([MAIL, MAIL]);
    },
  );

  it.each([
    [{ verdict: "drop", reason: "Bulk" }, { verdict: "drop" }],
    [{ verdict: "drop", reason: null }, { verdict: "drop" }],
    [
      { verdict: "run_tool", tool: "track", args: null },
      { verdict: "run_tool", tool: "track", result: "At undefined" },
    ],
    [
      { verdict: "respond", response: "pong" },
      { verdict: "respond", reply: "pong" },
    ],
    [{ verdict: "store" }, { verdict: "store", id: expect.any(String) }],
    [
      { verdict: "run_tool", tool: "track", args: { id: 7 } },
      { verdict: "run_tool", tool: "track", result: "At 7" },
    ],
  ])("takes a message with %j, ahead of the hooks and the agent", async (script, result) => {
    const { receive, receivers, agent } = await setUp({
      script,
      hooks: [
        [EVENT, {}, { stage: -1000 }],
        [EVENT, {}, { mode: "non-blocking" }],
      ],
    });

    expect(await receive(MAIL, { track: ({ id }) => `At ${id}` })).toEqual(result);
    expect(agent).not.toHaveBeenCalled();
    expect(receivers[0].requests).toEqual([]);
    expect((await receivers[1].received())[0].json).toMatchObject(MAIL);
  });

  it("is traced, and looks like a block to an agent that does not know it", async () => {
    const { tenant } = await setUp({ script: { verdict: "respond", response: "pong", reason: "Health check" } });
    const sent = await tenant.send(EVENT, MAIL);

    expect(sent.json).toEqual({
      decision: "block",
      block_message: "pong",
      inbound: { verdict: "respond", response: "pong" },
    });
    expect(await tenant.trace(sent)).toMatchObject({
      reason: "Health check",
      hooks: [{ name: "Inbound pre-processor", outcome: "answered" }, { skipReason: "blocked_earlier" }],
    });
  });

  it.each([
    ["an error", reply.status(500)],
    ["a timeout", reply.hang(), { timeoutMs: 500 }],
    ["text", "drop"],
    ["an unknown verdict", { verdict: "shred" }],
    ["a response that is missing", { verdict: "respond" }],
    ["a tool that the developer did not list", { verdict: "run_tool", tool: "constructor" }],
    ["a device that is offline", undefined, { handler: { type: "command", command: "true" }, device: "mailroom" }],
    ["being switched off", { verdict: "drop" }, { enabled: false }],
    ["being another agent's", { verdict: "drop" }, { agentId: "sales" }],
  ])("lets the message through after %s", async (_, script, preprocessor) => {
    const { receive, receivers } = await setUp({ script, preprocessor });
    expect(await receive()).toEqual(PASSED);
    expect(receivers[0].requests).toHaveLength(1);
  });

  it("can be a script on a device, once its owner has approved it, and no exit code drops a message", async (context) => {
    const script = `const { subject } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
      if (subject === "Crash") process.exit(2);
      console.log(JSON.stringify({ verdict: "drop" }));`;
    const preprocessor = {
      handler: { type: "command", command: "node sort.cjs" },
      device: "laptop",
      timeoutMs: 30_000,
    };
    const { tenant, device } = await deviceFor(context, { files: { "sort.cjs": script } }, ({ api }) =>
      api.put("/v1/inbound", { preprocessor }),
    );
    const outcomeOf = async (message) => {
      const sent = await tenant.send(EVENT, message);
      return [sent.json.inbound?.verdict ?? sent.json.decision, (await tenant.trace(sent)).hooks[0].cause];
    };

    expect(await outcomeOf(MAIL)).toEqual(["continue", "not_trusted"]);
    await device.trustAll();
    await until(async () => (await device.status()).pendingApprovals.length === 0, "the approval");
    expect(await outcomeOf(MAIL)).toEqual(["drop", undefined]);
    expect(await outcomeOf({ ...MAIL, subject: "Crash" })).toEqual(["continue", "exit_code"]);
  });

  it("can be a prompt, whose refusal drops the message", async () => {
    const tenant = await sharedGateway().tenant();
    const model = await startModel(inTurn('{"ok":false,"reason":"Bulk"}', '{"ok":true}'));
    await tenant.api.put("/v1/model", { baseUrl: model.url, apiKey: "not-a-key" });
    const handler = { type: "prompt", prompt: "Did a person write this?" };
    await tenant.api.put("/v1/inbound", { preprocessor: { handler, timeoutMs: 30_000 } });

    expect((await tenant.send(EVENT, MAIL)).json.inbound).toEqual({ verdict: "drop" });
    expect((await tenant.send(EVENT, MAIL)).json).toEqual({ decision: "continue" });
    await model.close();
  });

  it("passes a tool's arguments on as they were written", async () => {
    const args = '{"id":9007199254740993,"__proto__":1}';
    const { tenant } = await setUp({ script: `{"verdict":"run_tool","tool":"track","args":${args}}` });
    expect((await tenant.send(EVENT, MAIL)).text).toContain(args);
  });

  it("runs its tool under the tool hooks", async () => {
    const hooks = [["pre_tool_call", { decision: "block" }]];
    const { receive } = await setUp({ script: { verdict: "run_tool", tool: "track" }, hooks });
    const track = vi.fn();

    expect(await receive(MAIL, { track })).toMatchObject({ verdict: "block", reply: undefined });
    expect(track).not.toHaveBeenCalled();
  });

  it.each([undefined, "We take no requests by mail."])(
    "leaves a hook free to block, with the reply %j",
    async (message) => {
      const { receive, agent } = await setUp({ hooks: [[EVENT, { decision: "block", block_message: message }]] });
      expect(await receive()).toMatchObject({ verdict: "block", reply: message });
      expect(agent).not.toHaveBeenCalled();
    },
  );
});

describe.concurrent("stored messages", () => {
  const script = { verdict: "store", reason: "For later" };

  it("can be listed, read and deleted, by their own tenant alone", async () => {
    const { tenant } = await setUp({ script });
    const other = await sharedGateway().tenant();
    const first = (await tenant.send(EVENT, '{"source":"sms","body":{"n":9007199254740993}}')).json.inbound.id;
    const retry = { headers: { "idempotency-key": "k" } };
    const second = (await tenant.send(EVENT, MAIL, retry)).json.inbound.id;
    expect((await tenant.send(EVENT, MAIL, retry)).json.inbound.id).toBe(second);

    const page = await tenant.api.get("/v1/inbound/messages?limit=1");
    expect(page.data).toMatchObject([{ id: second, source: "email", excerpt: "Order", reason: "For later" }]);
    expect(await tenant.api.get(`/v1/inbound/messages?cursor=${page.nextCursor}`)).toMatchObject({
      data: [{ id: first }],
    });
    expect(await tenant.api.list("/v1/inbound/messages?source=sms")).toMatchObject([{ id: first }]);
    expect(JSON.parse((await tenant.cli(["messages", "--text", "ORDER", "--json"])).stdout)).toMatchObject([
      { id: second },
    ]);

    const path = `/v1/inbound/messages/${first}`;
    expect(await other.api.list("/v1/inbound/messages")).toEqual([]);
    for (const method of ["GET", "DELETE"]) expect((await other.request(method, path)).status).toBe(404);
    expect((await tenant.api.get(path)).payload).toContain("9007199254740993");
    expect((await tenant.request("DELETE", path)).status).toBe(204);
    expect((await tenant.request("GET", path)).status).toBe(404);
  });

  it("are erased with their session", async () => {
    const { tenant } = await setUp({ script });
    for (const session_id of ["gone", "kept"]) await tenant.send(EVENT, { ...MAIL, session_id });

    await tenant.api.delete("/v1/sessions/gone");
    expect(await tenant.api.list("/v1/inbound/messages")).toMatchObject([{ sessionId: "kept" }]);
  });

  it("are refused by a full inbox, which has room again once one is deleted", async () => {
    // The real object, with a limit that a test can reach.
    const worker = `import { Inbox } from "../../../workers/state/inbox/inbox.ts";
      export class Small extends Inbox { maxBytes = 350_000; kind = undefined; }
      export default { async fetch(_, { INBOX }) {
        const inbox = INBOX.getByName("inbox");
        const store = (id) =>
          inbox.store({ id, sender: "s", sessionId: "s", payloadBytes: 100_000, payload: "x".repeat(100_000) }, id);
        const filling = [await store("a"), await store("b"), await store("c"), await store("d"), await store("a")];
        await inbox.remove("b");
        return Response.json([...filling, await store("e")]);
      } };`;
    const stdin = { contents: worker, resolveDir: import.meta.dirname };
    const { outputFiles } = await build({
      stdin,
      bundle: true,
      format: "esm",
      external: ["cloudflare:*", "node:*"],
      write: false,
    });
    const runtime = new Miniflare({
      modules: [{ type: "ESModule", path: "worker.js", contents: outputFiles[0].text }],
      durableObjects: { INBOX: { className: "Small", useSQLite: true } },
      compatibilityDate: "2026-04-01",
      compatibilityFlags: ["nodejs_compat"],
      cf: false,
    });
    try {
      expect(await (await runtime.dispatchFetch("http://worker/")).json()).toEqual(["a", "b", "c", null, "a", "e"]);
    } finally {
      await runtime.dispose();
    }
  });

  it("go to the agent when they are too large to store", async () => {
    const { tenant } = await setUp({ script });
    const sent = await tenant.send(EVENT, { ...MAIL, body: "x".repeat(1_000_000) });

    expect(sent.json).toEqual({ decision: "continue" });
    expect((await tenant.trace(sent)).hooks).toMatchObject([{ cause: "not_stored" }, { outcome: "answered" }]);
  });
});

describe.concurrent("interpreters", () => {
  const interpreters = [
    { name: "payment", field: "data.lines.0.paid", hint: "A payment notice." },
    { name: "invoice", pattern: "INV-\\d+", hint: "About an invoice." },
    { name: "inherited", field: "constructor", hint: "Never." },
  ];
  const paid = { data: { lines: [{ paid: false }] } };

  it.each([
    ["See INV-12", "About an invoice.\n\nSee INV-12"],
    [paid, `A payment notice.\n\n${JSON.stringify(paid)}`],
    [
      '{"id":"INV-1","data":{"lines":[{"paid":null}]}}',
      expect.stringMatching(/^A payment notice.\n\nAbout an invoice.\n\n\{/),
    ],
    ['{"data":{"lines":[]}}', '{"data":{"lines":[]}}'],
  ])("put their hints before %j, for the hooks and the agent", async (body, hinted) => {
    const { receive, agent, receivers, endpoint } = await setUp({ interpreters });
    await receive({ source: "webhook", body });

    expect(agent).toHaveBeenCalledWith(hinted);
    expect(receivers[0].requests[0].json.body).toEqual(hinted);
    expect(endpoint.requests[0].json.body).toEqual(body);
  });
});

describe.concurrent("the settings", () => {
  it("mask a secret, and keep it when the mask is sent back", async () => {
    const tenant = await sharedGateway().tenant();
    const endpoint = await startReceiver(({ headers }) => ({ verdict: "drop", reason: headers.authorization }));
    const handler = { ...endpoint.handler, secret: "s3cret-one", headers: { Authorization: "Bearer s3cret-two" } };
    await tenant.api.put("/v1/inbound", { preprocessor: { handler } });

    const shown = await tenant.api.get("/v1/inbound");
    await tenant.api.put("/v1/inbound", shown);
    const trace = await tenant.trace(await tenant.send(EVENT, MAIL));

    expect(JSON.stringify([shown, trace])).not.toContain("s3cret");
    expect(endpoint.requests[0].headers).toMatchObject({
      authorization: "Bearer s3cret-two",
      "webhook-signature": expect.any(String),
    });
  });

  it.each([
    [{ interpreters: [{ name: "a", hint: "b" }] }, "interpreters[0]"],
    [{ interpreters: [{ name: "a", hint: "b", pattern: "(a)\\1" }] }, "interpreters[0].pattern"],
    [{ preprocessor: { handler: { type: "callback" } } }, "preprocessor.handler.type"],
    [{ preprocessor: { handler: { type: "command", command: "x" }, timeoutMs: 1 } }, "preprocessor.timeoutMs"],
  ])("refuse %j", async (settings, path) => {
    const tenant = await sharedGateway().tenant();
    expect((await tenant.request("PUT", "/v1/inbound", settings)).json.error.details).toMatchObject([{ path }]);
  });
});
