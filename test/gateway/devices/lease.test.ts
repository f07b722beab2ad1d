import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { runCli, startCli } from "../../support/cli.ts";
import { deviceFor, ended, hooksOn, prepareDevice, startDevice } from "../../support/device.ts";
import { sharedGateway, startServe } from "../../support/gateway.ts";
import { payload } from "../../support/payloads.ts";
import { openSocket, rawDevice } from "../../support/raw-device.ts";
import { until } from "../../support/wait.ts";

const GATE = hooksOn("PreToolUse", { command: "true", onFailure: "block" });
/** The first run never ends. Later ones answer at once. */
const HANGS_ONCE = hooksOn("PreToolUse", {
  command: "echo run >> runs.txt; [ -e pids.txt ] && exit 0; sleep 50 & echo $$ > pids.txt; echo $! >> pids.txt; wait",
  onFailure: "block",
});

/** Loaded into a device, this kills it before its own code has seen the command's pid. */
const DIE_AFTER_SPAWN = `const { prototype } = require("node:child_process").ChildProcess;
const { spawn } = prototype;
prototype.spawn = function (options) {
  const result = spawn.call(this, options);
  if (!options.args.join(" ").includes("sleep 51")) return result;
  require("node:fs").writeFileSync("pid.txt", String(this.pid));
  process.kill(process.pid, "SIGKILL");
};`;

const callbacks = (count: number) =>
  Array.from({ length: count }, (_, id) => ({ id: `${id}`, name: "f", event: "Stop", handler: { type: "callback" } }));

describe.concurrent("registering", () => {
  it("says on stopping how to drop the hooks that it leaves behind", async () => {
    const tenant = await sharedGateway().tenant();
    const device = await prepareDevice(tenant, { hooks: hooksOn("Stop", "true") });
    const program = device.launch();
    await program.waitFor(/is connected/);

    const { stdout } = await program.stop("SIGINT");
    await tenant.cli(/run: hookyard (.*)/.exec(stdout)[1].split(" "));
    expect((await device.run("Stop")).hooks).toEqual([]);
  });

  it("registers and fires 128 hooks", async (context) => {
    const commands = Array.from({ length: 128 }, (_, index) => `echo ${index} >> ran.txt`);
    const { device } = await deviceFor(context, { hooks: hooksOn("Stop", ...commands) });

    const { hooks } = await device.run("Stop");
    expect(hooks.filter(({ outcome }) => outcome === "answered")).toHaveLength(128);
    expect(device.lines("ran.txt").sort()).toEqual(commands.map((_, index) => `${index}`).sort());
    expect(await device.status()).toMatchObject({ online: true, lease: { seconds: 600, lapsed: false } });
  });

  it.for([
    ["129 hooks", hooksOn("Stop", ...Array.from({ length: 129 }, (_, index) => `true ${index}`)), [], "128"],
    ["a lease of 59 s", {}, ["--lease", "59"], "60 to 3600"],
    ["a lease of 3601 s", {}, ["--lease", "3601"], "60 to 3600"],
  ] as const)("exits with the limit for %s", async ([, hooks, args, limit]) => {
    const device = await prepareDevice(await sharedGateway().tenant(), { hooks, args: [...args] });
    expect(await device.launch().ended).toMatchObject({ code: 1, stderr: expect.stringContaining(limit) });
  });

  it("holds any client to the same limits, and keeps its last good registration", async () => {
    const { tenant, open } = await rawDevice();
    const socket = await open();
    const refusal = async (fields: object) => (await socket.register(fields)).message;

    expect(await socket.register({ hooks: callbacks(128), leaseSeconds: 3600 })).toMatchObject({ device: "raw" });
    expect(await refusal({ hooks: callbacks(129) })).toContain("at most 128");
    expect(await refusal({ leaseSeconds: 59 })).toContain("60 to 3600");
    expect(await refusal({ version: 2 })).toContain("version 1");
    expect(await refusal({ hooks: [{ ...callbacks(1)[0], event: "Stopp" }] })).toContain("hooks[0].event");
    expect(await refusal({ hooks: [{ ...callbacks(1)[0], handler: { type: "prompt", prompt: "?" } }] })).toContain(
      "only command, http and callback",
    );
    socket.send("not JSON");
    await socket.next("refused");
    socket.send("ping");
    await socket.next("pong");

    expect((await tenant.api.get<{ hooks: [] }>("/v1/devices/raw")).hooks).toHaveLength(128);
    socket.drop();
  });

  it("opens a socket for a device key alone", async () => {
    const { tenant, key, ingestKey } = await rawDevice();
    await expect(openSocket(tenant.url, ingestKey)).rejects.toThrow("403");
    await expect(openSocket(tenant.url, tenant.adminKey)).rejects.toThrow("403");
    await expect(openSocket(tenant.url, "nonsense")).rejects.toThrow("401");
    expect((await tenant.request("GET", "/v1/device/socket", undefined, { key })).status).toBe(426);
  });

  it("makes this machine's key from an admin key, once", async () => {
    const tenant = await sharedGateway().tenant();
    const first = startCli(["device"], { env: tenant.env });
    const [, name] = await first.waitFor(/Device (\S+) is connected/);
    await first.stop();

    const second = startCli(["device"], { env: tenant.env, home: first.home });
    await second.waitFor(/is connected/);
    expect((await tenant.cli(["device", "list"])).stdout).toMatch(new RegExp(`^NAME.*\\n${name}\\s+online.*\\n$`));
    await runCli(["device", "release"], { env: tenant.env, home: first.home });
    expect(await second.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("released") });
  });
});

describe.concurrent("whose events a device gets", () => {
  it("never gets another person's, another tenant's or an unnamed key's", async (context) => {
    const hooks = hooksOn("Stop", "cat >> seen.txt");
    const { tenant, device: laptop } = await deviceFor(context, { name: "laptop", hooks });
    const { device: namesake } = await deviceFor(context, { name: "laptop", hooks });
    const desktop = await startDevice(tenant, { name: "desktop", hooks });
    context.onTestFinished(() => desktop.stop());

    await laptop.send("Stop", { from: "laptop" });
    await desktop.send("Stop", { from: "desktop" }, { headers: { "hookyard-sender": "laptop" } });
    await tenant.send("Stop", { from: "admin", device: "laptop" });

    expect(laptop.lines("seen.txt")).toEqual(['{"from":"laptop"}']);
    expect(desktop.lines("seen.txt")).toEqual(['{"from":"desktop"}']);
    expect(namesake.lines("seen.txt")).toEqual([]);
    expect((await laptop.cli(["release", "desktop"])).stderr).toContain("only its own device");
  });
});

describe.concurrent("losing the lease", () => {
  it("lets a second client replace the first, which is told so", async (context) => {
    const { device } = await deviceFor(context, { hooks: GATE });
    const first = device.program;
    await device.start();

    expect(await first.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("Another client") });
    expect((await device.send("PreToolUse")).text).toBe("");
  });

  it("does not let a client that was away displace its successor", async () => {
    const { open } = await rawDevice();
    const successor = await open();
    await successor.register({ instance: "second" });

    const returning = await open();
    returning.send({ type: "register", version: 1, instance: "first", resume: true, hooks: [] });
    expect(await returning.closed).toBe(4001);
    successor.send({ type: "renew" });
    await successor.next("renewed");
    successor.drop();
  });

  it("closes the socket of a revoked key, and keeps its gate shut", async (context) => {
    const { tenant, device } = await deviceFor(context, { hooks: GATE });
    const { json: me } = await tenant.request("GET", "/v1/whoami", undefined, { key: device.key });
    await tenant.api.delete(`/v1/keys/${me.key.id}`);

    expect(await device.program.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("revoked") });
    expect((await device.launch().ended).code).toBe(1);
    expect((await device.run("PreToolUse")).hooks).toMatchObject([{ cause: "device_offline", blocked: true }]);
  });

  it("fails as offline under onFailure, tells each session once, and stops at a release", async (context) => {
    const hooks = { ...GATE, ...hooksOn("Stop", { command: "exit 2", timeout: 4 }) };
    const { device } = await deviceFor(context, { hooks });
    await device.stop();
    const stop = async (session_id: string) => (await device.send("Stop", payload("Stop", { session_id }))).json;

    expect(await stop("a")).toEqual({ systemMessage: expect.stringContaining("laptop is offline") });
    expect(await stop("a")).toBeUndefined();
    expect(await stop("b")).toEqual({ systemMessage: expect.stringContaining("laptop is offline") });
    expect((await device.send("PreToolUse")).json.hookSpecificOutput).toMatchObject({
      permissionDecision: "deny",
      permissionDecisionReason: expect.stringContaining("device offline"),
    });

    await device.cli(["release"]);
    expect((await device.send("PreToolUse")).text).toBe("");
    expect(await device.status()).toEqual(expect.not.objectContaining({ lease: expect.anything() }));
  });

  it("holds a call for a device that is just reconnecting", async () => {
    const { open, send } = await rawDevice();
    const before = await open();
    await before.register({ hooks: callbacks(1) });
    before.drop();

    const after = await open();
    const answer = send("Stop");
    await sleep(300);
    await after.register({ hooks: callbacks(1), resume: true });
    const { callId } = await after.next("hook_callback");
    after.send({ type: "hook_result", callId, result: { kind: "body", text: '{"decision":"block","reason":"back"}' } });
    expect((await answer).json.reason).toBe("back");
    after.drop();
  });

  it("gives up on a device that answers neither a call nor a probe", async () => {
    const { tenant, open, send } = await rawDevice();
    const socket = await open();
    await socket.register({ hooks: callbacks(1) });

    const { hooks } = await tenant.trace(await send("Stop"));
    expect(hooks).toMatchObject([{ cause: "device_offline" }]);
    await socket.next("probe");
    expect(await socket.closed).toBe(4100);
  });
});

describe.concurrent("a kill in the middle of a call", () => {
  it.for(["SIGKILL", "SIGINT"] as const)(
    "%s to the device: a named failure, one run, no orphan",
    async (signal, context) => {
      const { device } = await deviceFor(context, { hooks: HANGS_ONCE });
      const answer = device.run("PreToolUse");
      const pids = (await device.waitForLines("pids.txt", 2)).map(Number);
      await device.stop(signal);

      expect((await answer).hooks).toMatchObject([{ cause: "device_offline", blocked: true }]);
      await ended(...pids);

      await device.start();
      expect(device.lines("runs.txt")).toHaveLength(1);
      expect((await device.send("PreToolUse")).text).toBe("");
    },
  );

  it.for([
    ["shell", { command: "sleep 51" }],
    ["exec", { command: "sleep", args: ["51"] }],
  ] as const)("SIGKILL in the instant after a command in %s form starts: no orphan", async ([, hook], context) => {
    const files = { "die.cjs": DIE_AFTER_SPAWN };
    const env = { NODE_OPTIONS: "--require ./die.cjs" };
    const { device } = await deviceFor(context, { hooks: hooksOn("Stop", hook), files, env });

    expect((await device.run("Stop")).hooks).toMatchObject([{ cause: "device_offline" }]);
    await ended(...(await device.waitForLines("pid.txt")).map(Number));
  });

  it("to the gateway: one run, no orphan, and the device returns by itself", async ({ onTestFinished }) => {
    const gateway = await startServe();
    onTestFinished(() => gateway.stop());
    const tenant = await gateway.tenant();
    const device = await startDevice(tenant, { hooks: HANGS_ONCE });
    onTestFinished(() => device.stop());

    const broken = expect(device.send("PreToolUse")).rejects.toThrow();
    const pids = (await device.waitForLines("pids.txt", 2)).map(Number);
    await gateway.kill();
    await broken;
    await ended(...pids);

    const late = startCli(["device"], { env: tenant.env });
    onTestFinished(() => void late.stop());
    await late.waitFor(/Waiting for the gateway/);

    await gateway.restart();
    await late.waitFor(/is connected/);
    await until(async () => (await device.status()).online, "the device to return");
    expect(device.lines("runs.txt")).toHaveLength(1);
    expect((await device.send("PreToolUse")).text).toBe("");
  });
});
