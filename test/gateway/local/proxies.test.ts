import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { DIST } from "../../../scripts/bundle.ts";
import { Program, runCli } from "../../support/cli.ts";
import { deliveryWith, notify } from "../../support/deliveries.ts";
import { deviceFor, hooksOn } from "../../support/device.ts";
import { sharedGateway, startGateway, startServe } from "../../support/gateway.ts";
import { reservePort } from "../../support/ports.ts";
import { portsOf } from "../../support/process.ts";
import { behindProxy, startProxy } from "../../support/proxy.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";
import { call } from "../../support/tenant.ts";

const DENY = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny" } };

const certificate = join(scratchDir(), "far.pem");
const keyFile = `${certificate}.key`;
const REQUEST = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=far.invalid".split(" ");
execFileSync("openssl", [...REQUEST, "-keyout", keyFile, "-out", certificate], { stdio: "ignore" });

/** The same server with TLS, under the name that only the proxy knows. */
async function withTls(url: string) {
  const server = createServer({ cert: readFileSync(certificate), key: readFileSync(keyFile) }, (socket) => {
    const plain = connect(Number(new URL(url).port), "127.0.0.1").unref();
    socket.unref().pipe(plain).pipe(socket);
    for (const end of [socket, plain]) end.on("error", () => socket.destroy());
  });
  const port = await reservePort();
  await once(server.listen(port, "127.0.0.1").unref(), "listening");
  return `https://far.invalid:${port}`;
}

describe.each([
  ["HTTP_PROXY", behindProxy],
  ["https_proxy", withTls],
])("with %s", (variable, farUrl) => {
  async function proxied() {
    const proxy = await startProxy();
    return { proxy, env: { [variable]: proxy.url.replace("//", "//me:p%40ss@"), NODE_EXTRA_CA_CERTS: certificate } };
  }

  it("a command reaches the gateway, and gives the proxy its password and a User-Agent", async () => {
    const [{ proxy, env }, tenant] = await Promise.all([proxied(), sharedGateway().tenant()]);
    const login = { HOOKYARD_URL: await farUrl(tenant.url), HOOKYARD_KEY: tenant.adminKey };

    expect(await runCli(["hooks", "list"], { env: { ...env, ...login } })).toMatchObject({ code: 0 });
    expect(proxy.requests[0].headers).toMatchObject({
      "user-agent": "Hookyard",
      "proxy-authorization": `Basic ${btoa("me:p@ss")}`,
    });
  });

  it("a device connects, and its http hook is reached", async (context) => {
    const [{ env }, guard] = await Promise.all([proxied(), startReceiver(DENY)]);
    const { tenant, device } = await deviceFor(context, {
      hooks: hooksOn("PreToolUse", { type: "http", url: await farUrl(guard.url) }),
      env: { ...env, HOOKYARD_URL: await farUrl(sharedGateway().url) },
    });
    expect((await tenant.send("PreToolUse", undefined, { key: device.ingestKey })).json).toMatchObject(DENY);
  });

  it("the agent SDK reaches the gateway", async () => {
    const [{ env }, tenant] = await Promise.all([proxied(), sharedGateway().tenant()]);
    const script = `import { Hookyard } from ${JSON.stringify(join(DIST, "agent.js"))};
      const hookyard = new Hookyard({ agentId: "shop", onError: (error) => { console.error(error); process.exit(1); } });
      console.log(await hookyard.conversation().tool("find", () => "found")({}));`;
    const login = { HOOKYARD_URL: await farUrl(tenant.url), HOOKYARD_KEY: tenant.adminKey };

    const agent = new Program(["--input-type=module", "-e", script], { env: { ...env, ...login } });
    expect(await agent.ended).toMatchObject({ code: 0, stdout: "found\n" });
    await expect.poll(() => tenant.api.list("/v1/traces")).not.toEqual([]);
  });

  it("serve reaches a guard and a feed, and loopback directly", async () => {
    const { proxy, env } = await proxied();
    const gateway = await startServe({ env });
    onTestFinished(gateway.stop);
    const scripts = [reply.afterEarlyHints(DENY), "", ""];
    const [guard, audit, near] = await Promise.all(scripts.map((script) => startReceiver(script)));
    const tenant = await gateway.tenant();
    await tenant.hook({ handler: { type: "http", url: await farUrl(guard.url) } });
    await tenant.hook({ handler: { type: "http", url: near.url.replace("127.0.0.1", "localhost") } });
    const handler = { type: "http", url: await farUrl(audit.url) };
    await tenant.hook({ event: "Notification", mode: "non-blocking", handler });

    expect((await tenant.send("PreToolUse")).json).toMatchObject(DENY);
    await notify(tenant, 1);
    await deliveryWith(tenant, "status=succeeded");
    expect([near.requests.length, audit.requests.length, proxy.requests.length]).toEqual([1, 1, 2]);
    expect(guard.requests[0].headers).not.toHaveProperty("hookyard-relay-pass");

    if (process.platform !== "linux") return;
    const [relayPort] = portsOf(gateway.program.child.pid);
    expect((await call(`http://127.0.0.1:${relayPort}`, "GET")).status).toBe(403);
  });
});

it("keeps the address rules when hooks go through a proxy", async () => {
  const [proxy, receiver] = await Promise.all([startProxy(), startReceiver()]);
  vi.stubEnv("http_proxy", proxy.url);
  // The Workers' own check of the URL is switched off, as a public name with a private address would pass it.
  const gateway = await startGateway({ vars: { ALLOW_NETWORK: "10.0.0.0/8" }, log: () => {} });
  onTestFinished(gateway.stop);
  onTestFinished(() => void vi.unstubAllEnvs());
  const tenant = await gateway.tenant();
  await tenant.hook({ handler: { type: "http", url: receiver.url.replace("127.0.0.1", "10.1.2.3") } });

  const trace = await tenant.trace(await tenant.send("PreToolUse"));
  expect(trace.hooks).toMatchObject([{ outcome: "failed", cause: "unreachable" }]);
  expect(proxy.requests).toEqual([]);
});

it("names a proxy that is down, without its password", async () => {
  const proxy = `127.0.0.1:${await reservePort()}`;
  const env = { HTTP_PROXY: `me:hunter2@${proxy}`, HOOKYARD_URL: "http://far.invalid", HOOKYARD_KEY: "key" };
  const { stderr } = await runCli(["hooks", "list"], { env });
  expect(stderr).toContain(`through the proxy http://${proxy} (ECONNREFUSED)`);
  expect(stderr).not.toMatch(/hunter2|hookyard serve/);
});
