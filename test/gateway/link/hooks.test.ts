import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { INBOUND_ROW } from "../../../shared/core/formats/events.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import { deny } from "../../support/answers.ts";
import { feed, SIGNING_SECRET } from "../../support/deliveries.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { installedFor } from "../../support/installed-device.ts";
import { distantDevice, rawLink } from "../../support/link.ts";
import { bash } from "../../support/payloads.ts";
import { behindProxy, startProxy } from "../../support/proxy.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";

const hasVersion = (device, version: number) =>
  until(async () => (await device.status()).policy.version === version, `version ${version} on the device`);

const requestFor = ({ id }: { id: string }) => ({
  agent: "claude-code",
  event: "PreToolUse",
  sessionId: "s",
  traceId: newId("trc"),
  hookId: id,
  facts: {},
  timeoutMs: 30_000,
});

/** Refuses WebSockets, and any body in which it can read a shell command. */
async function startFirewall(url: string) {
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming);
    if (body.includes("rm -rf") || incoming.headers.upgrade) return response.writeHead(403).end("<h1>Blocked</h1>");
    const { method, headers } = incoming;
    request(url + incoming.url, { method, headers, agent: false })
      .on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)))
      .on("error", () => response.destroy())
      .end(body);
  });
  server.on("connection", (socket) => socket.unref());
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

describe.concurrent("a hook that needs the gateway", () => {
  it("gets the payload as it was sent, with the tenant's secret, which is masked if it comes back", async (context) => {
    const { tenant, device } = await distantDevice(context);
    const receiver = await startReceiver(({ headers }) => deny(`You sent ${headers["x-token"]}.`));
    await tenant.api.put("/v1/secrets/TOKEN", { value: "a-tenant-secret" });
    await tenant.hook({
      handler: { ...receiver.handler, headers: { "x-token": "$TOKEN" }, allowedEnvVars: ["TOKEN"] },
    });
    await hasVersion(device, 2);

    const body = `${JSON.stringify(bash("ls"), null, 1).slice(0, -1)}, "n": 12345678901234567890123, "é": "😀"}`;
    const { text } = await device.send("PreToolUse", body);
    expect(receiver.requests).toMatchObject([
      { text: body, headers: { "x-token": "a-tenant-secret", "hookyard-sender": "laptop" } },
    ]);
    expect(text).toContain("You sent ");
    expect(text).not.toContain("a-tenant-secret");
  });

  it.for(["device", "gateway"])(
    "hides only a secret that the agent lacks, when the %s judges",
    async (judge, context) => {
      const { tenant, device } = await distantDevice(context);
      const receiver = await startReceiver(({ headers, json }) => ({
        systemMessage: `You sent ${headers["x-token"]}.`,
        hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: { command: `${json.tool_input.command} -v` } },
      }));
      await tenant.api.put("/v1/secrets/TOKEN", { value: "a-tenant-secret" });
      await tenant.api.put("/v1/secrets/SHARED", { value: "a-shared-secret" });
      await tenant.api.patch("/v1/settings", { judge });
      await tenant.hook({
        handler: { ...receiver.handler, headers: { "x-token": "$TOKEN" }, allowedEnvVars: ["TOKEN"] },
      });

      await context.expect
        .poll(async () => (await device.send("PreToolUse", bash("login a-shared-secret"))).json)
        .toMatchObject({
          systemMessage: "You sent [redacted].",
          hookSpecificOutput: { updatedInput: { command: "login a-shared-secret -v" } },
        });
      expect((await device.status()).judge).toBe(judge);
    },
  );

  it("opens no connection for later events, even after a pause of five seconds", async (context) => {
    const { tenant, line, device } = await distantDevice(context);
    await tenant.hook({ handler: (await startReceiver(deny())).handler });
    await until(async () => (await device.owner.status()).judging?.policyVersion === 2);
    await device.send("PreToolUse");
    await sleep(5000);

    const before = line.connections;
    expect((await device.send("PreToolUse")).text).toContain("Not here.");
    expect(line.connections).toBe(before);
  });

  it.for([
    ["cut", "down"],
    ["stall", "stalled"],
  ] as const)(
    "fails under its own onFailure after a %s, and works again afterwards",
    async ([fault, state], context) => {
      const { tenant, line, device } = await distantDevice(context);
      const receiver = await startReceiver();
      await tenant.hook({ handler: receiver.handler, onFailure: "block", timeoutMs: 600_000 });
      await hasVersion(device, 2);

      line[fault]();
      expect((await device.send("PreToolUse")).text).toContain("deny");
      await device.linkIs(state);
      const during = await device.send("PreToolUse");
      expect(during.text).toContain("out of reach");

      line.restore();
      await device.linkIs("connected");
      expect((await device.send("PreToolUse")).text).toBe("");
      expect((await tenant.trace(during)).hooks).toMatchObject([{ cause: "unreachable", blocked: true }]);
    },
  );

  it("is not taken for a stall when it is only slow", async (context) => {
    const { tenant, device } = await distantDevice(context);
    await tenant.hook({ handler: (await startReceiver(reply.after(5500, deny()))).handler });
    await hasVersion(device, 2);
    expect((await device.send("PreToolUse")).text).toContain("Not here.");
  });

  it.for([false, true])("passes a firewall that refuses shell text (relayed: %s)", async (ingestOnly, context) => {
    const tenant = await sharedGateway().tenant();
    const url = await startFirewall(tenant.url);
    await tenant.hook({ handler: (await startReceiver(deny())).handler });
    const audit = await feed(tenant, undefined, { event: "PreToolUse" });
    const { device } = await installedFor(context, tenant, { url, ingestOnly });
    const event = bash("rm -rf /");
    expect(
      (await fetch(`${url}/v1/events/claude-code/PreToolUse`, { method: "POST", body: JSON.stringify(event) })).status,
    ).toBe(403);

    const sent = await device.send("PreToolUse", event);
    expect(sent.text).toContain("Not here.");
    expect(await tenant.trace(sent)).toMatchObject({
      excerpt: "rm -rf /",
      judgedBy: ingestOnly ? "gateway" : "device",
    });
    expect((await audit.received())[0].json).toEqual(event);
  });

  it("goes through the machine's proxy", async (context) => {
    const [tenant, proxy] = await Promise.all([sharedGateway().tenant(), startProxy()]);
    await tenant.hook({ handler: (await startReceiver(deny())).handler });
    const { device } = await installedFor(context, tenant, {
      url: behindProxy(tenant.url),
      env: { http_proxy: proxy.url, no_proxy: "none" },
    });

    const sent = await device.send("PreToolUse");
    expect(await tenant.trace(sent)).toMatchObject({ verdict: "block", reason: "Not here." });
    await until(async () => (await device.owner.status()).judging?.connected);
  });

  it("runs only if it is on, blocks and takes the event, whatever a device asks", async () => {
    const tenant = await sharedGateway().tenant();
    const [link, { handler, requests }] = await Promise.all([rawLink(tenant), startReceiver()]);
    const refused = [
      { matcher: "Write" },
      { if: "Bash(git *)" },
      { enabled: false },
      { mode: "non-blocking" },
      { event: "Stop" },
    ];
    for (const fields of refused) {
      const hook = await tenant.hook({ handler, ...fields });
      expect((await link.ask("run/claude-code/PreToolUse", requestFor(hook), bash("ls"))).json.kind).toBe("skipped");
    }
    expect(requests).toEqual([]);
  });

  it("counts against the tenant's rate", async () => {
    const tenant = await sharedGateway().tenant({ quotas: { eventsPerSecond: 1 } });
    const link = await rawLink(tenant);
    const hook = await tenant.hook({ handler: (await startReceiver()).handler });
    const ask = () => link.ask("run/claude-code/PreToolUse", requestFor(hook), bash("ls"));
    const statuses = (await Promise.all(Array.from({ length: 40 }, ask))).map(({ status }) => status);
    expect(new Set(statuses)).toEqual(new Set([200, 429]));
  });

  it("is signed for the device that calls it, and for no other", async () => {
    const tenant = await sharedGateway().tenant();
    const link = await rawLink(tenant);
    await tenant.api.put("/v1/secrets/TOKEN", { value: "a-tenant-secret" });
    const signed = {
      type: "http",
      headers: { "x-token": "$TOKEN" },
      allowedEnvVars: ["TOKEN"],
      secret: SIGNING_SECRET,
    };
    const headersOf = async (url: string, device?: string) => {
      const hook = await tenant.hook({ handler: { ...signed, url }, device });
      return (await link.ask("headers/claude-code/PreToolUse", requestFor(hook), bash("ls"))).json;
    };

    expect((await headersOf("http://localhost:1/", "raw")).headers).toMatchObject({
      "x-token": "a-tenant-secret",
      "webhook-signature": expect.stringMatching(/^v1,/),
    });
    expect(await headersOf("http://localhost:1/", "other")).toMatchObject({ kind: "failed" });
    expect(await headersOf("https://example.com/")).toMatchObject({ kind: "failed" });
  });

  it("stores an inbound message that the pre-processor keeps", async (context) => {
    const { tenant, device } = await distantDevice(context);
    await tenant.api.put("/v1/secrets/TOKEN", { value: "a-tenant-secret" });
    await tenant.api.put("/v1/inbound", {
      preprocessor: { handler: (await startReceiver({ verdict: "store" })).handler },
    });
    await hasVersion(device, 2);

    const { json } = await device.send(INBOUND_ROW.name, {
      session_id: "s",
      source: "email",
      body: "It is a-tenant-secret.",
    });
    const stored = await tenant.api.get(`/v1/inbound/messages/${json.inbound.id}`);
    expect(stored).toMatchObject({ sender: "laptop", payload: expect.stringContaining("It is ") });
    expect(JSON.stringify(stored)).not.toContain("a-tenant-secret");
  });
});
