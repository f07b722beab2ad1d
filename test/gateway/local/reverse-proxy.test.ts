import { once } from "node:events";
import { createServer, request } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { agentOf } from "../../support/agent.ts";
import { deliveryWith, notify } from "../../support/deliveries.ts";
import { sharedGateway, startGateway, startServe } from "../../support/gateway.ts";
import { reservePort } from "../../support/ports.ts";
import { startReceiver } from "../../support/receiver.ts";
import { TestTenant } from "../../support/tenant.ts";

/** The same tenant, reached through a reverse proxy that lays these headers over the caller's. */
async function throughProxy(tenant: TestTenant, added: object) {
  const server = createServer((incoming, response) => {
    const options = { method: incoming.method, headers: { ...incoming.headers, ...added }, agent: false };
    const outgoing = request(tenant.url + incoming.url, options);
    outgoing.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    incoming.pipe(outgoing);
  });
  const port = await reservePort();
  await once(server.listen(port, "127.0.0.1").unref(), "listening");
  return new TestTenant(`http://127.0.0.1:${port}`, tenant.id, tenant.adminKey);
}

const forwarding = (tenant: TestTenant) => ({ host: new URL(tenant.url).host, "x-forwarded-for": "203.0.113.7" });

describe.each([
  ["adds a forwarding header", forwarding],
  ["adds nothing, and keeps the Host", () => ({})],
])("a proxy that %s", (_, headersFor) => {
  it("saves no URL that reaches loopback", async () => {
    const [tenant, service] = await Promise.all([sharedGateway().tenant(), startReceiver()]);
    const remote = await throughProxy(tenant, headersFor(tenant));
    await remote.hook({ handler: service.handler });
    const local = await tenant.hook({ handler: { type: "http", url: `${service.url}/mine` } });
    await remote.api.patch(`/v1/hooks/${local.id}`, { handler: { url: `${service.url}/theirs` } });

    await remote.api.put("/v1/inbound", { preprocessor: { handler: service.handler } });

    await tenant.send("PreToolUse");
    await agentOf(tenant)
      .conversation()
      .inbound({ source: "email", from: "a@example.com", body: "Hi" }, { agent: () => "" });
    expect(service.requests).toEqual([]);
    const refusal = { status: 422, message: expect.stringContaining("is a loopback address") };
    await expect(remote.api.put("/v1/mcp-servers/m", { url: service.url })).rejects.toMatchObject(refusal);
    await expect(remote.api.put("/v1/model", { baseUrl: service.url, apiKey: "k" })).rejects.toMatchObject(refusal);
  });
});

it("keeps calling a URL that was saved on the machine, when the rest is edited through a proxy", async () => {
  const [tenant, service] = await Promise.all([sharedGateway().tenant(), startReceiver()]);
  const { id } = await tenant.hook({ handler: service.handler });
  await (await throughProxy(tenant, forwarding(tenant))).api.patch(`/v1/hooks/${id}`, { name: "renamed" });

  await tenant.send("PreToolUse");
  expect(service.requests).toHaveLength(1);
});

it("keeps every kind of URL off loopback by what its name resolves to", async () => {
  // The Workers' own check of the URL is switched off, as a public name with a loopback address would pass it.
  const gateway = await startGateway({ vars: { PROXIED_ALLOW_NETWORK: "127.0.0.0/8" }, log: () => {} });
  onTestFinished(gateway.stop);
  const [tenant, service] = await Promise.all([gateway.tenant(), startReceiver()]);
  const remote = await throughProxy(tenant, forwarding(tenant));
  const url = service.url.replace("127.0.0.1", "localhost");
  await remote.api.put("/v1/mcp-servers/m", { url });
  await remote.api.put("/v1/model", { baseUrl: url, apiKey: "k" });
  await remote.hook({ handler: { type: "http", url } });
  await remote.hook({ handler: { type: "mcp_tool", server: "m", tool: "t" } });
  await remote.hook({ handler: { type: "prompt", prompt: "Is it safe?" } });
  await remote.hook({
    event: "Notification",
    mode: "non-blocking",
    handler: { type: "http", url },
    retryScheduleMs: [],
  });

  const trace = await tenant.trace(await tenant.send("PreToolUse"));
  await notify(tenant, 1);
  await deliveryWith(tenant, "status=dead");
  expect(service.requests).toEqual([]);
  expect(trace.hooks.map(({ cause }) => cause)).toEqual(Array(3).fill("unreachable"));
});

it("takes every request for a proxy's with --behind-proxy, and still allows the ranges that it names", async () => {
  const gateway = await startServe({ args: ["--behind-proxy"] });
  onTestFinished(gateway.stop);
  const [tenant, service] = await Promise.all([gateway.tenant(), startReceiver()]);
  await tenant.hook({ handler: service.handler });
  await tenant.send("PreToolUse");
  expect(service.requests).toEqual([]);
  await gateway.stop();

  const allowing = await startServe({ dataDir: gateway.dataDir, args: ["--allow-network", "127.0.0.1/32"] });
  onTestFinished(allowing.stop);
  await new TestTenant(allowing.url, tenant.id, tenant.adminKey).send("PreToolUse");
  expect(service.requests).toHaveLength(1);
});
