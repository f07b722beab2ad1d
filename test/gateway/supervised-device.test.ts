import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it, type TestContext } from "vitest";
import { portHolder } from "../../client/base/front-door.ts";
import type { Key } from "../../shared/protocol/key.ts";
import { runCli } from "../support/cli.ts";
import { startDistance } from "../support/distance.ts";
import { fire, forwarderIn } from "../support/forwarders.ts";
import { sharedGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { scratchDir } from "../support/scratch.ts";
import { deviceIn, devicesIn } from "../support/supervised.ts";

const INSTALL = ["install", "claude-code"];
const FORBIDDEN = { tool_name: "Bash", tool_input: { command: "touch forbidden" } };

/** A machine with one rule, whose way to the gateway can be cut. */
async function machine({ onTestFinished }: TestContext, home = scratchDir()) {
  const tenant = await sharedGateway().tenant();
  await tenant.hook({ handler: { type: "rule", runs: ["touch forbidden"] } });
  const link = await startDistance(tenant.url, { roundTripMs: 0 });
  onTestFinished(() => link.close());
  const run = (args: string[], env?: object) => runCli(args, { home, env: { ...env } });
  const install = (env?: object, ...args: string[]) =>
    run([...INSTALL, ...args], { ...tenant.env, HOOKYARD_URL: link.url, ...env });
  return { tenant, link, home, run, install };
}

describe.concurrent("the device that install starts", () => {
  it("is the only one after sessions start at once, and inherits no key of theirs", async (context) => {
    const { home, install } = await machine(context);
    await install();
    const device = deviceIn(home);
    const { port } = device.connection;
    await device.killWithSupervisor();

    const env = { PATH: process.env.PATH, HOOKYARD_KEY: "not-to-keep", ANTHROPIC_API_KEY: "not-to-keep" };
    const answers = await Promise.all(
      ["a", "b", "c"].map((session_id) => fire(home, "SessionStart", { session_id }, env)),
    );
    context.expect([answers, device.connection.port]).toEqual([["", "", ""], port]);
    context.expect(await fire(home, "PreToolUse", FORBIDDEN)).toContain('"deny"');
    if (process.platform === "linux")
      context.expect(readFileSync(`/proc/${device.pid}/environ`, "utf8")).not.toContain("not-to-keep");
  });

  it("is replaced at a session's start if it hangs", async (context) => {
    const { home, install } = await machine(context);
    await install();
    const device = deviceIn(home);
    const { pid, connection } = device;
    process.kill(Number(pid), "SIGSTOP");

    context.expect(await fire(home, "SessionStart")).toBe("");
    context.expect(device.pid).not.toBe(pid);
    context.expect(device.connection).toEqual(connection);
  });

  it.for([
    ["without curl", { PATH: "/nonexistent" }, "home"],
    ["behind a proxy", { PATH: process.env.PATH, http_proxy: "http://127.0.0.1:1" }, "home"],
    ["in a home whose path is too long for a socket", { PATH: process.env.PATH }, `it's a ${"long ".repeat(20)}home`],
  ] as const)("gets a large prompt whole and once, %s", async ([, env, folder], context) => {
    const { tenant, home, install } = await machine(context, join(scratchDir({ [`${folder}/file`]: "" }), folder));
    const hook = await startReceiver({ decision: "block", reason: "not that" });
    await tenant.hook({ event: "UserPromptSubmit", handler: hook.handler });
    await install();

    const prompt = "é".repeat(300_000);
    context.expect(await fire(home, "UserPromptSubmit", { prompt }, env)).toContain("not that");
    context.expect(hook.requests.map(({ json }) => json.prompt === prompt)).toEqual([true]);
  });

  it("takes new keys on the same port, once its own are revoked", async (context) => {
    const { tenant, home, install, run } = await machine(context);
    await install();
    const forwarder = forwarderIn(home, "PreToolUse");
    const keys = await tenant.api.list<Key>("/v1/keys");
    for (const { id } of keys.filter(({ scope }) => scope !== "admin")) await tenant.api.delete(`/v1/keys/${id}`);
    await context.expect.poll(async () => (await run(["doctor"])).stdout).toContain("Its key was revoked");

    await install();
    context.expect(await run(["doctor"])).toMatchObject({ code: 0 });
    context.expect(forwarderIn(home, "PreToolUse")).toEqual(forwarder);
  });

  it("judges with an ingest key only beside a device key of the same name", async (context) => {
    const { expect } = context;
    const { tenant, home, install } = await machine(context);
    const HOOKYARD_KEY = await tenant.key("ingest", "laptop");
    expect((await install({ HOOKYARD_KEY })).stdout).toContain("only relays");
    expect(await fire(home, "PreToolUse", FORBIDDEN)).toContain('"deny"');

    const other = await install({ HOOKYARD_KEY, HOOKYARD_DEVICE_KEY: await tenant.key("device", "desktop") });
    expect(other).toMatchObject({ code: 1, stderr: expect.stringContaining('not a device key of "laptop"') });
    await install({ HOOKYARD_KEY, HOOKYARD_DEVICE_KEY: await tenant.key("device", "laptop") });
    expect(await deviceIn(home).status()).toMatchObject({ judge: "device" });
  });

  it("is one for each tenant, and goes when that tenant's forwarders do", async (context) => {
    const { expect } = context;
    const first = await machine(context);
    const { home, run } = first;
    const [second, third] = [await machine(context, home), await machine(context, home)];
    await first.install();
    await second.install({}, "--settings", "other.json");
    const running = () =>
      Promise.all(devicesIn(home).map(async (each) => (await each.status()) && each.connection.tenantId));
    expect((await running()).sort()).toEqual([first.tenant.id, second.tenant.id].sort());

    await third.install();
    await run(["uninstall", "--settings", "other.json"]);
    expect(await running()).toEqual([third.tenant.id]);
  });

  it("outlasts an uninstall until it has sent its spool, and then leaves no key", async (context) => {
    const { expect } = context;
    const { tenant, link, home, install, run } = await machine(context);
    const feed = await startReceiver();
    await tenant.hook({ mode: "non-blocking", handler: feed.handler });
    await install();
    const { connection } = deviceIn(home);
    link.cut();
    await fire(home, "PreToolUse", FORBIDDEN);

    expect(await run(["doctor"])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/link to the gateway is down.*holds version.*spool holds/s),
    });
    expect((await run(["uninstall"])).stdout).toContain("still holds events");
    link.restore();
    await feed.received();
    await expect.poll(() => portHolder(connection)).toBe("nobody");
    expect([devicesIn(home), existsSync(join(home, ".hookyard/profile.json"))]).toEqual([[], false]);
  });

  it("tells the tenant of a pause and a resume", async (context) => {
    const { tenant, install, run } = await machine(context);
    await install({}, "--name", "laptop");
    const judging = async () => (await tenant.api.get("/v1/devices/laptop")).judging;

    await run(["pause"]);
    await context.expect.poll(judging).toMatchObject({ connected: true, paused: true });
    await run(["resume"]);
    await context.expect.poll(judging).toMatchObject({ connected: true, paused: false });
  });

  it("is named by a session and by doctor if it cannot start, and pause still works", async (context) => {
    const { expect } = context;
    const { home, install, run } = await machine(context);
    await install();
    const device = deviceIn(home);
    await device.killWithSupervisor();
    writeFileSync(join(device.folder, "connection.json"), "{");

    expect(await fire(home, "SessionStart")).toMatch(
      /connection.json is missing or damaged.*PreToolUse.* will be blocked/,
    );
    expect(await run(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("lost its keys") });
    expect((await run(["pause"])).code).toBe(0);
    await install();
    expect(await fire(home, "PreToolUse", FORBIDDEN)).toContain('"deny"');
  });
});

describe.concurrent("an admin key", () => {
  const savedKey = (home: string) => JSON.parse(readFileSync(join(home, ".hookyard/profile.json"), "utf8")).key;

  it("is not saved by install --url, and the commands then use the machine's own", async (context) => {
    const { tenant, home, run } = await machine(context);
    await runCli([...INSTALL, "--url", tenant.url], { home, stdin: `${tenant.adminKey}\n` });
    context.expect(savedKey(home)).toBe(deviceIn(home).connection.ingestKey);
    context.expect(await run(["device", "trust", "--list"])).toMatchObject({ code: 0 });
    context
      .expect(await run(INSTALL))
      .toMatchObject({ code: 0, stdout: context.expect.stringContaining("judges them itself") });
  });

  it("that login saved is pointed out until logout, which leaves the machine guarded", async (context) => {
    const { expect } = context;
    const { tenant, home, run } = await machine(context);
    await runCli(["login", tenant.url], { home, stdin: `${tenant.adminKey}\n` });
    expect((await run(INSTALL)).stdout).toContain("hookyard logout");
    expect((await run(["doctor"])).stdout).toContain("hookyard logout");

    await run(["logout"]);
    expect(savedKey(home)).toBe(deviceIn(home).connection.ingestKey);
    expect((await run(["doctor"])).stdout).not.toContain("admin key");
    expect(await fire(home, "PreToolUse", FORBIDDEN)).toContain('"deny"');
  });
});
