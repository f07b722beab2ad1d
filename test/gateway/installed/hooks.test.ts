import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, type TestContext } from "vitest";
import { ROUTES } from "../../../client/base/front-door.ts";
import type { HookDefinition } from "../../../shared/protocol/hook.ts";
import { deny, specific } from "../../support/answers.ts";
import { hooksOn, startDevice } from "../../support/device.ts";
import { startDistance } from "../../support/distance.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { type InstalledOptions, installedFor } from "../../support/installed-device.ts";
import { bash, payload } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";

type NewHook = Partial<HookDefinition> & Pick<HookDefinition, "handler">;

const command = (command: string, more: object = {}) => ({ type: "command" as const, command, ...more });
const refuse = (word: string) => command(`echo ${word} >&2; exit 2`);
const say = (text: string) => `echo '${JSON.stringify({ systemMessage: text })}'`;

/** A device behind a link that can be cut, with these hooks of the tenant's approved. */
async function setUp(context: TestContext, hooks: NewHook[], options?: InstalledOptions) {
  const tenant = await sharedGateway().tenant();
  const made = [];
  for (const hook of hooks) made.push(await tenant.hook(hook));
  const way = await startDistance(tenant.url, { roundTripMs: 0 });
  context.onTestFinished(() => way.close());
  const { device } = await installedFor(context, tenant, { url: way.url, ...options });
  await until(async () => (await device.owner.status()).online, "the device's socket");
  if ((await device.owner.status()).pendingApprovals.length > 0) await device.owner.trustAll();
  await until(async () => (await device.owner.status()).pendingApprovals.length === 0, "the approvals");
  return { tenant, device, way, hooks: made };
}

describe.concurrent("an installed device", () => {
  it.for(["cut", "stall"] as const)("fails only the hooks that need the gateway after a %s", async (fault, context) => {
    const receiver = await startReceiver(deny("remote"));
    const { device, way } = await setUp(context, [
      { if: "Bash(git *)", handler: refuse("local") },
      { if: "Bash(rm *)", handler: receiver.handler, onFailure: "block", timeoutMs: 600_000 },
    ]);
    expect((await device.send("PreToolUse", bash("rm x"))).json).toEqual(deny("remote"));

    way[fault]();
    expect((await device.send("PreToolUse", bash("ls"))).text).toBe("");
    expect((await device.send("PreToolUse", bash("git push"))).text).toContain("local");
    expect((await device.send("PreToolUse", bash("rm x"))).text).toMatch(/"deny".*gateway/);
    expect(receiver.requests).toHaveLength(1);
  });

  it("runs the approved version of an edited hook, offline and after a restart, until it is withdrawn", async (context) => {
    const { tenant, device, way, hooks } = await setUp(context, [{ handler: refuse("first"), onFailure: "block" }]);
    const [{ digest }] = JSON.parse((await device.owner.cli(["trust", "--json"])).stdout);
    await tenant.request("PATCH", `/v1/hooks/${hooks[0]?.id}`, { handler: refuse("second") });
    way.cut();
    await device.restart();
    expect((await device.send("PreToolUse")).text).toContain("first");

    await device.owner.cli(["untrust", digest]);
    expect((await device.send("PreToolUse")).text).toContain("not trusted");
  });

  it("honours an approval from before it was installed, of a version that it never saw", async (context) => {
    const tenant = await sharedGateway().tenant();
    const hook = await tenant.hook({ handler: refuse("first") });
    const key = await tenant.key("device", "laptop");
    const { data } = (await tenant.request("GET", "/v1/device/approvals", undefined, { key })).json;
    const home = scratchDir({
      [`.hookyard/trust/${data[0].digest}.json`]: { approvedAt: "2026-01-01T00:00:00.000Z" },
    });
    await tenant.request("PATCH", `/v1/hooks/${hook.id}`, { handler: refuse("second") });

    const { device } = await installedFor(context, tenant, { home });
    await context.expect.poll(async () => (await device.send("PreToolUse")).text).toContain("first");
  });

  it("shares no approval, token or session with another tenant's on the same machine", async (context) => {
    const hooks = [{ name: "same", handler: refuse("ran"), onFailure: "block" as const }];
    const { device: one } = await setUp(context, hooks);
    const other = await sharedGateway().tenant();
    await other.hook(hooks[0] as NewHook);
    const { device: two } = await installedFor(context, other, { home: one.home });

    expect((await one.send("PreToolUse")).text).toContain("ran");
    expect((await two.send("PreToolUse")).text).toContain("not trusted");
    expect((await two.send("PreToolUse", undefined, { key: one.connection.token })).status).toBe(401);
    expect(two.folder).not.toBe(one.folder);
  });

  it("runs the hooks of a `hookyard device` beside it, with no gateway between them", async (context) => {
    const { device, way } = await setUp(context, [], { hooks: hooksOn("PreToolUse", refuse("owner").command) });
    expect((await device.send("PreToolUse")).text).toBe("");
    await device.owner.start();
    await context.expect.poll(async () => (await device.send("PreToolUse")).text).toContain("owner");

    way.cut();
    expect((await device.send("PreToolUse", bash("echo \u2028"))).text).toContain("owner");
    await device.owner.stop();
    expect((await device.send("PreToolUse")).text).toContain("failed, and was passed over");
  });

  it("leaves the owner's background command running when it is killed", async (context) => {
    const folder = scratchDir();
    const script = `cd ${folder}; touch started; until [ -e go ]; do sleep 0.05; done; touch finished`;
    const hooks = { PreToolUse: [{ hooks: [command(script, { async: true })] }] };
    const { device } = await setUp(context, [], { hooks });
    await device.owner.start();
    await until(async () => (await device.send("PreToolUse")) && readdirSync(folder).includes("started"), "its start");

    await device.restart();
    writeFileSync(join(folder, "go"), "");
    await context.expect.poll(() => readdirSync(folder)).toContain("finished");
  });

  it("reaches the owner's hooks through the gateway if they run on another machine", async (context) => {
    const { tenant, device } = await setUp(context, []);
    const elsewhere = await startDevice(tenant, { hooks: hooksOn("PreToolUse", refuse("elsewhere").command) });
    context.onTestFinished(() => elsewhere.stop());
    await context.expect.poll(async () => (await device.send("PreToolUse")).text).toContain("elsewhere");
  });

  it("posts to a local URL itself, signed by the gateway if it must be, and offline if not", async (context) => {
    const [plain, signed] = [await startReceiver(deny("plain")), await startReceiver(deny("signed"))];
    const headers = { Authorization: "Bearer $TOKEN" };
    const { tenant, device, way } = await setUp(context, [
      { if: "Bash(ls *)", device: "laptop", handler: plain.handler },
      {
        if: "Bash(rm *)",
        device: "laptop",
        handler: { ...signed.handler, secret: "s".repeat(24), headers, allowedEnvVars: ["TOKEN"] },
      },
    ]);
    await tenant.request("PUT", "/v1/secrets/TOKEN", { value: "the-tenants-token" });

    expect((await device.send("PreToolUse", bash("rm x"))).json).toEqual(deny("signed"));
    expect(signed.requests[0]?.headers).toMatchObject({
      authorization: "Bearer the-tenants-token",
      "webhook-signature": expect.stringMatching(/^v1,/),
    });
    way.cut();
    expect((await device.send("PreToolUse", bash("ls x"))).json).toEqual(deny("plain"));
  });

  it("remembers `once`, notices and held results across a kill", async (context) => {
    const { device } = await setUp(context, [
      { once: true, handler: command(say("once")) },
      { name: "broken", handler: command("exit 1") },
      { event: "PostToolUse", handler: command(`${say("later")}`, { async: true }) },
    ]);
    expect((await device.send("PreToolUse")).json.systemMessage).toMatch(/once[\s\S]*"broken" failed/);
    await device.send("PostToolUse");
    const sessions = join(device.folder, "sessions");
    // A draft of the file has the text before it is safe.
    const saved = () => readdirSync(sessions).filter((name) => name.endsWith(".json"));
    await until(() => saved().some((name) => /later/.test(readFileSync(join(sessions, name), "utf8"))));

    await device.restart();
    const { session_id } = payload("PreToolUse");
    const prompt = payload("UserPromptSubmit", { session_id });
    expect((await device.send("PreToolUse")).text).toBe("");
    expect((await device.send("UserPromptSubmit", prompt)).json).toEqual(
      specific("UserPromptSubmit", { additionalContext: "later" }),
    );
    expect((await device.send("UserPromptSubmit", prompt)).text).toBe("");
    expect((await device.send("PreToolUse", bash("ls", { session_id: "another" }))).text).toContain("once");
  });

  it("keeps a held result for the next turn if the agent left before its answer", async (context) => {
    const slow = await startReceiver(reply.inTurn(reply.hang(), undefined));
    const { tenant, device } = await setUp(context, [
      { event: "UserPromptSubmit", handler: slow.handler },
      { event: "Stop", handler: command("true", { async: true }) },
    ]);
    const result = { text: "kept", wakes: false };
    await device.request("POST", `${ROUTES.results}?session=s`, { id: "one", result });

    const leaving = new AbortController();
    const lost = device.send("UserPromptSubmit", { session_id: "s" }, { signal: leaving.signal }).catch(() => {});
    await slow.received();
    leaving.abort();
    await lost;
    await until(async () => (await tenant.request("GET", "/v1/traces")).json.data.length > 0, "the first trace");
    expect((await device.send("UserPromptSubmit", { session_id: "s" })).text).toContain("kept");
  });

  it.for(["device", "gateway"])("wakes a session's waiter when the %s judges", async (judge, context) => {
    const { tenant, device } = await setUp(context, [
      { event: "Stop", handler: command("echo tests failed >&2; exit 2", { asyncRewake: true }) },
    ]);
    await tenant.request("PATCH", "/v1/settings", { judge });
    const wait = () => device.request("GET", `${ROUTES.wake}?session=s`);
    const waiters = [wait(), wait()];
    expect((await Promise.race(waiters)).status).toBe(204);

    await device.send("Stop", { session_id: "s" });
    expect((await Promise.all(waiters)).map(({ text }) => text).join("")).toContain("tests failed");
    expect((await device.send("UserPromptSubmit", { session_id: "s" })).text).not.toContain("tests failed");
  });

  it("starts a non-blocking command itself in an outage, where it would expire", async (context) => {
    const { device, way } = await setUp(context, [
      { event: "Notification", handler: command('echo ran >>"$HOME/log"') },
    ]);
    const log = join(device.home, "log");
    writeFileSync(log, "");
    way.cut();
    await device.linkIs("down");
    await device.send("Notification");
    await context.expect.poll(() => readFileSync(log, "utf8")).toBe("ran\n");
  });
});
