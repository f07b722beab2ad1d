import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { runCli } from "../../support/cli.ts";
import { isRunning, type ServedGateway, startServe } from "../../support/gateway.ts";
import { payloadPath } from "../../support/payloads.ts";
import { portsOf } from "../../support/process.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";
import { TestTenant } from "../../support/tenant.ts";

const DENY = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny" } };
const onLinux = process.platform === "linux";

async function serve(options?: Parameters<typeof startServe>[0]) {
  const gateway = await startServe(options);
  onTestFinished(gateway.stop);
  return gateway;
}

function refusal(message: RegExp) {
  return { code: 1, stdout: "", stderr: expect.stringMatching(new RegExp(`^error: .*${message.source}.*\\n$`)) };
}

/** Whether a link signs in as this key. */
async function linkStandsFor(gateway: ServedGateway, output: string, key: string) {
  const ticket = new RegExp(`${gateway.url}/console/#ticket=(\\S+)`).exec(output)?.[1];
  const signIn = (await gateway.request("POST", "/v1/tickets/redeem", undefined, { key: ticket })).json;
  const idOf = async (key: string) => (await gateway.request("GET", "/v1/whoami", undefined, { key })).json.key.id;
  return (await idOf(signIn.key)) === (await idOf(key));
}

describe("a first serve", () => {
  let gateway: ServedGateway;
  const secret = (name: string) => readFileSync(join(gateway.dataDir, name), "utf8").trim();

  beforeAll(async () => {
    const home = scratchDir();
    const dataDir = join(home, "new", "data");
    // The other commands run in another folder, as they would in another terminal.
    gateway = await startServe({ home, dataDir, cwd: "/", env: { HOOKYARD_OPERATOR_TOKEN: undefined } });
  });
  afterAll(() => gateway.stop());

  it("prints a sign-in link and the next command, and the other commands find it", async () => {
    expect(gateway.program.stdout).not.toContain(secret("admin-key"));
    expect(await linkStandsFor(gateway, gateway.program.stdout, secret("admin-key"))).toBe(true);
    const [, add, send] = await gateway.program.waitFor(/hookyard (packs add \S+)\n.*hookyard (send \S+)/);

    expect((await runCli(add.split(" "), { home: gateway.home })).code).toBe(0);
    const sent = await runCli(send.split(" "), { home: gateway.home });
    expect(sent).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Verdict: +deny/) });
  });

  it("keeps its secrets where only the user can read them", async () => {
    const modeOf = (...path: string[]) => statSync(join(...path)).mode & 0o777;
    expect(modeOf(gateway.dataDir)).toBe(0o700);
    expect(modeOf(gateway.home, ".hookyard/profile.json")).toBe(0o600);
    for (const name of ["admin-key", "encryption-key", "operator-token"]) {
      expect(modeOf(gateway.dataDir, name)).toBe(0o600);
    }

    const made = await gateway.request("POST", "/v1/tenants", { name: "second" }, { key: secret("operator-token") });
    expect(made.json).toHaveProperty("adminKey");
  });

  it("refuses a second gateway on its port or its data, in one line", async () => {
    const { port } = new URL(gateway.url);
    expect(await runCli(["serve", "--port", port])).toEqual(refusal(new RegExp(`Port ${port} .* in use.*--port`)));
    expect(await runCli(["serve", "--port", "0", "--data", gateway.dataDir])).toEqual(
      refusal(/Another gateway.*--data/),
    );
    expect((await gateway.request("GET", "/healthz")).status).toBe(200);
  });

  it.runIf(onLinux)("listens on the given address alone", async () => {
    const socket = connect(Number(new URL(gateway.url).port), "127.0.0.2");
    await expect(once(socket, "connect")).rejects.toMatchObject({ code: "ECONNREFUSED" });
  });

  it.runIf(onLinux)("opens no port but the router's", () => {
    const ports = [gateway.program.child.pid, ...gateway.workerdPids].flatMap(portsOf);
    expect(ports).toEqual([Number(new URL(gateway.url).port)]);
  });

  it("keeps the sockets between its processes from other users", () => {
    const sockets = join(gateway.dataDir, "sockets");
    expect(readdirSync(sockets)).toHaveLength(2);
    expect(statSync(sockets).mode & 0o777).toBe(0o700);
  });
});

describe("serve", () => {
  it("leaves no workerd behind and keeps its data, however it ends", async () => {
    const gateway = await serve();
    const receiver = await startReceiver(DENY);
    const key = readFileSync(join(gateway.dataDir, "admin-key"), "utf8").trim();
    const tenant = new TestTenant(gateway.url, "", key);
    await tenant.hook({ handler: receiver.handler });

    await gateway.program.stop("SIGKILL");
    await expect.poll(() => gateway.workerdPids.filter(isRunning)).toEqual([]);

    for (const victim of [0, 1]) {
      await gateway.restart();
      process.kill(gateway.workerdPids[victim], "SIGKILL");
      expect(await gateway.program.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/runtime ended/) });
      expect(gateway.workerdPids.filter(isRunning)).toEqual([]);
    }

    await gateway.restart();
    expect(gateway.program.stdout).not.toContain("#ticket=");
    receiver.answer(reply.after(200, DENY));
    const inFlight = runCli(["send", payloadPath("PreToolUse")], { home: gateway.home });
    await receiver.received();

    expect(await gateway.program.stop("SIGTERM")).toMatchObject({ code: 0, stderr: "" });
    expect(gateway.workerdPids.filter(isRunning)).toEqual([]);
    expect((await inFlight).stdout).toMatch(/Verdict: +deny/);
  });

  it.each(["SIGTERM", "SIGINT"] as const)(
    "stores every answered event's trace when its group gets %s",
    async (signal) => {
      const gateway = await serve({ detached: true });
      const [tenant, slow] = await Promise.all([gateway.tenant(), startReceiver(reply.after(2500, DENY))]);
      await tenant.hook({ event: "UserPromptSubmit", mode: "shadow", handler: slow.handler });
      const events = [...Array(100).fill("PreToolUse"), "SessionStart", "UserPromptSubmit"];
      const sent = await Promise.all(events.map((event) => tenant.send(event)));

      process.kill(-Number(gateway.program.child.pid), signal);
      // npm passes on the signal that the terminal has already sent.
      await sleep(10);
      expect(await gateway.program.stop(signal)).toMatchObject({ code: 0, stderr: "" });

      await gateway.restart();
      const stored = await tenant.api.list<{ id: string }>("/v1/traces");
      expect(stored.map(({ id }) => id).sort()).toEqual(sent.map(({ traceId }) => traceId).sort());
    },
  );

  it("stops without a word while a console waits for traces", async () => {
    const gateway = await serve();
    const tenant = await gateway.tenant();
    const { liveCursor } = await tenant.api.get<{ liveCursor: string }>("/v1/traces");
    const waiting = tenant.api.get("/v1/traces/live", { cursor: liveCursor, event: "Setup" }).catch(() => undefined);
    await tenant.trace(await tenant.send("Stop"));

    expect(await gateway.program.stop()).toMatchObject({ code: 0, stderr: "" });
    await waiting;
  });

  it("gives a sign-in link on request after a restart, and says when its key no longer works", async () => {
    const gateway = await serve();
    const key = readFileSync(join(gateway.dataDir, "admin-key"), "utf8").trim();
    await gateway.restart();
    expect(gateway.program.stdout).not.toContain("revoked");
    expect(await linkStandsFor(gateway, (await runCli(["console"], { home: gateway.home })).stdout, key)).toBe(true);

    const [{ id }] = await gateway.operator.list<{ id: string }>("/v1/tenants");
    await gateway.operator.delete(`/v1/tenants/${id}`);
    await gateway.restart();
    expect(gateway.program.stdout).toContain("revoked, or its tenant deleted");
    expect(await runCli(["console"], { home: gateway.home })).toEqual(refusal(/key/));
  });

  it("restores from a copy of its folder, and refuses one that lacks the encryption key", async () => {
    const receiver = await startReceiver(DENY);
    const original = await serve();
    const { api, id, adminKey } = await original.tenant();
    await api.put("/v1/secrets/TOKEN", { value: "kept" });
    const handler = { ...receiver.handler, headers: { "x-token": "$TOKEN" }, allowedEnvVars: ["TOKEN"] };
    await api.post("/v1/hooks", { name: "guard", event: "PreToolUse", handler });
    await original.stop();

    const [archive, dataDir] = [join(scratchDir(), "backup.tar.gz"), scratchDir()];
    execFileSync("tar", ["-czf", archive, "-C", original.dataDir, "."]);
    execFileSync("tar", ["-xzf", archive, "-C", dataDir]);
    const restored = await serve({ dataDir });

    expect((await new TestTenant(restored.url, id, adminKey).send("PreToolUse")).json).toMatchObject(DENY);
    expect(receiver.requests[0].headers["x-token"]).toBe("kept");

    rmSync(join(original.dataDir, "encryption-key"));
    const again = await runCli(["serve", "--port", "0", "--data", original.dataDir]);
    expect(again).toEqual(refusal(/encryption-key is missing/));
    expect(existsSync(join(original.dataDir, "encryption-key"))).toBe(false);
  });

  it("leaves a login alone", async () => {
    const login = { url: "https://gateway.example.com", key: "the-only-copy", savedBy: "login" };
    const home = scratchDir({ ".hookyard/profile.json": login });
    const gateway = await serve({ home });

    expect(JSON.parse(readFileSync(join(home, ".hookyard/profile.json"), "utf8"))).toEqual(login);
    expect(gateway.program.stdout).toContain("Commands keep the login");
  });

  it.each([
    [["--port", "http"], /--port.*whole number/],
    [["--port", "0", "--allow-network", "10.0.0.0"], /--allow-network takes a range/],
    [["--port", "0", "--data", payloadPath("Stop")], /is not a folder/],
  ])("refuses %j", async (args, message) => {
    expect(await runCli(["serve", ...args])).toEqual(refusal(message));
  });
});
