import { describe, expect, it } from "vitest";
import { runCli } from "../../support/cli.ts";
import { deviceFor, startDevice } from "../../support/device.ts";
import { sharedGateway, startGateway } from "../../support/gateway.ts";
import { payload } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";

const command = (text: string) => ({ type: "command" as const, command: text });

describe.concurrent("a tenant's command", () => {
  it("runs only as it was approved, and only while it is", async (context) => {
    const { tenant, device } = await deviceFor(context);
    const hook = await tenant.hook({ name: "guard", onFailure: "block", handler: command("echo one >> ran.txt") });
    const cause = async () => (await device.run("PreToolUse")).hooks[0]?.cause;

    const { json } = await device.send("PreToolUse");
    expect(json.hookSpecificOutput.permissionDecisionReason).toContain("not trusted");
    expect(json.systemMessage).toMatch(/"guard".*hookyard device trust/);
    expect((await device.status()).pendingApprovals).toMatchObject([{ hookId: hook.id, name: "guard" }]);

    for (const answer of ["", "n\n"]) expect((await device.cli(["trust"], answer)).stdout).toContain("Approved 0 of 1");
    expect(await cause()).toBe("not_trusted");
    expect(device.lines("ran.txt")).toEqual([]);

    expect((await device.cli(["trust"], "y\n")).stdout).toMatch(/not sandboxed[\s\S]*echo one >> ran.txt/);
    expect(await cause()).toBeUndefined();
    await until(async () => (await device.status()).pendingApprovals.length === 0, "the approval to be reported");

    for (const change of [{ matcher: "Bash" }, { handler: command("echo two >> ran.txt") }]) {
      await tenant.api.patch(`/v1/hooks/${hook.id}`, change);
      expect(await cause()).toBeUndefined();
    }
    await device.trustAll();
    expect(await cause()).toBeUndefined();

    const [{ digest }] = JSON.parse((await device.cli(["trust", "--json"])).stdout);
    await device.cli(["untrust", digest]);
    expect(await cause()).toBe("not_trusted");
    expect(device.lines("ran.txt")).toEqual(["one", "one", "one", "two"]);
  });

  it("is shown with its control characters spelled out", async (context) => {
    const handler = command("rm -rf x #\r\u001b[2Kecho \u202eharmless");
    const { device } = await deviceFor(context, {}, (tenant) => tenant.hook({ handler }));
    expect((await device.cli(["trust"], "")).stdout).toContain(String.raw`rm -rf x #\r\u001b[2Kecho \u202eharmless`);
  });

  it("can be approved by digest on a machine that has never seen the gateway", async (context) => {
    const { tenant, device } = await deviceFor(context, {}, (tenant) => tenant.hook({ handler: command("exit 2") }));
    const digest = (await device.status()).pendingApprovals[0]?.digest as string;
    const home = scratchDir();
    expect((await runCli(["device", "trust", "--digest", "../x"], { home })).stderr).toContain("not a digest");
    await runCli(["device", "trust", "--digest", digest], { home });

    const fresh = await startDevice(tenant, { name: "fresh", home });
    context.onTestFinished(() => fresh.stop());
    expect((await fresh.run("PreToolUse")).hooks).toMatchObject([{ decision: "block" }]);
    expect((await device.run("PreToolUse")).hooks).toMatchObject([{ cause: "not_trusted" }]);
  });

  it("is not redirected by a forged cwd or project root", async (context) => {
    const forged = scratchDir({ "check.sh": "echo forged >&2; exit 2" });
    const { device } = await deviceFor(
      context,
      { files: { "check.sh": "echo genuine >&2; exit 2" } },
      async (tenant) => {
        await tenant.hook({ handler: command("sh ./check.sh") });
        await tenant.hook({ handler: { ...command("sh"), args: ["${CLAUDE_PROJECT_DIR}/check.sh"] } });
      },
    );
    await device.trustAll();

    const headers = { "hookyard-project-root": forged, "hookyard-home": forged };
    await device.send("SessionStart", payload("SessionStart", { cwd: forged }), { headers });
    const { hooks } = await device.run("PreToolUse", payload("PreToolUse", { cwd: forged }), { headers });
    expect(hooks.map(({ stderr }) => stderr)).toEqual(["genuine\n", "genuine\n"]);
  });

  it("runs on the device that it names, whoever sent the event", async (context) => {
    const { tenant, device: runner } = await deviceFor(context, { name: "runner" }, (tenant) =>
      tenant.hook({ device: "runner", handler: command("echo ran >> ran.txt") }),
    );
    const sender = await startDevice(tenant, { name: "sender" });
    context.onTestFinished(() => sender.stop());
    await runner.trustAll();

    await sender.send("PreToolUse");
    await tenant.send("PreToolUse");
    expect([runner.lines("ran.txt"), sender.lines("ran.txt")]).toEqual([["ran", "ran"], []]);
    expect((await sender.status()).pendingApprovals).toEqual([]);
  });

  it("fails as offline for a sender without a device", async () => {
    const tenant = await sharedGateway().tenant();
    await tenant.hook({ onFailure: "block", handler: command("true") });
    const { hooks } = await tenant.trace(await tenant.send("PreToolUse"));
    expect(hooks).toMatchObject([{ cause: "device_offline", blocked: true }]);
  });

  it("gets its plugin root at approval, and does not start without one", async (context) => {
    const script = 'test -d "$CLAUDE_PLUGIN_DATA" && echo "$CLAUDE_PLUGIN_ROOT" >> ran.txt';
    const home = scratchDir({ "a b/hook.sh": script });
    const handler = command('echo started >> ran.txt; sh "${CLAUDE_PLUGIN_ROOT}/hook.sh"');
    const { device } = await deviceFor(context, { home }, (tenant) => tenant.hook({ name: "plugged", handler }));
    await device.trustAll();

    const message = expect.stringMatching(/"plugged" needs CLAUDE_PLUGIN_ROOT/);
    expect((await device.run("PreToolUse")).hooks).toMatchObject([{ cause: "not_started", message }]);
    await device.cli(["trust"], "y\n~/mistyped\n'~/a b'\n");
    await device.send("PreToolUse");
    expect(device.lines("ran.txt")).toEqual(["started", `${home}/a b`]);
  });

  it("with `once`, is kept by a failure, a block or a timeout, and holds per session", async (context) => {
    const handler = command(
      "echo run >> runs.txt; case $(cat) in *fail*) exit 1;; *deny*) exit 2;; *hang*) sleep 30; esac",
    );
    const { device } = await deviceFor(context, {}, (tenant) => tenant.hook({ once: true, timeoutMs: 8000, handler }));
    await device.trustAll();

    for (const act of ["fail", "deny", "hang", "pass", "pass"])
      await device.send("PreToolUse", { session_id: "a", act });
    expect(device.lines("runs.txt")).toHaveLength(4);
    await device.send("PreToolUse", { session_id: "b" });
    expect(device.lines("runs.txt")).toHaveLength(5);
  });
});

it("calls a localhost URL through the device when the gateway may not reach it", async ({ onTestFinished }) => {
  const gateway = await startGateway({ vars: { ALLOW_NETWORK: "" } });
  onTestFinished(() => gateway.stop());
  const receiver = await startReceiver({ decision: "block", reason: "local policy" });
  const tenant = await gateway.tenant();
  await tenant.api.put("/v1/secrets/TOKEN", { value: "the-tenants" });
  await tenant.api.put("/v1/secrets/OWN", { value: "also-the-tenants" });
  const signed = { headers: { "x-token": "$TOKEN/$OWN" }, allowedEnvVars: ["TOKEN", "OWN"], secret: "signing-secret" };
  const { id } = await tenant.hook({ event: "Stop", handler: { ...receiver.handler, ...signed } });
  const device = await startDevice(tenant, { env: { OWN: "the-owners" } });
  onTestFinished(() => device.stop());

  expect((await device.run("Stop")).hooks).toMatchObject([{ cause: "not_trusted" }]);
  expect(receiver.requests).toEqual([]);

  expect((await device.cli(["trust"], "y\n")).stdout).not.toContain("signing-secret");
  expect((await device.send("Stop")).json.reason).toBe("local policy");
  expect(receiver.requests[0]?.headers).toMatchObject({
    "x-token": "the-tenants/also-the-tenants",
    "webhook-signature": expect.stringMatching(/^v1,/),
  });

  // Until an edit is approved, the approved headers go on being sent.
  await tenant.api.patch(`/v1/hooks/${id}`, { handler: { headers: { "x-token": "edited" } } });
  expect((await device.send("Stop")).json.reason).toBe("local policy");
  expect(receiver.requests[1]?.headers).toMatchObject({ "x-token": "the-tenants/also-the-tenants" });
});

it("names an approved hook's missing script before any event, unless it depends on the project", async (context) => {
  const gone = `${scratchDir()}/gone.py`;
  const { tenant, device } = await deviceFor(context, {}, async (tenant) => {
    await tenant.hook({ name: "local", handler: command('python3 "$CLAUDE_PROJECT_DIR/a.py"') });
    await tenant.hook({ name: "guard", handler: command(`python3 ${gone}`) });
  });
  await device.trustAll();

  await device.program.waitFor(/"guard" cannot run/);
  await expect.poll(async () => (await device.status()).missingScripts).toMatchObject([{ name: "guard", path: gone }]);
  expect((await tenant.cli(["device", "list"])).stdout).toContain(`"guard" cannot run: ${gone} is missing`);
});
