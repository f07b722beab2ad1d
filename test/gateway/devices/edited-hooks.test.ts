import { describe, expect, it } from "vitest";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { Program, runCli } from "../../support/cli.ts";
import { deviceFor, prepareDevice, startDevice, type TestDevice } from "../../support/device.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { rawDevice } from "../../support/raw-device.ts";
import { buildFirstCli, hasFirstRelease } from "../../support/released.ts";
import { scratchDir } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";

const denying = (word: string) => ({ type: "command" as const, command: `echo ${word} >&2; exit 2` });
const GUARD = { name: "guard", handler: denying("one") };
/** As the first release showed GUARD to a device's owner. */
const FIRST_DEFINITION = {
  ...GUARD,
  event: "PreToolUse",
  dialect: "claude-code",
  mode: "blocking",
  onFailure: "continue",
  timeoutMs: 600_000,
};

const reported = (device: TestDevice, pending = 0) =>
  until(async () => (await device.status()).pendingApprovals.length === pending, "the device's report");

/** What the guard said or why it did not, and whether the trace calls it an earlier version. */
async function outcomeOn(device: TestDevice) {
  const [{ stderr, cause, notes = [] } = {}] = (await device.run("PreToolUse")).hooks;
  return (stderr?.trim() ?? cause) + (notes.join().includes("earlier version") ? ", earlier" : "");
}

describe.concurrent("an approved hook", () => {
  it("stays approved through every change of when it runs", async (context) => {
    const { tenant, device } = await deviceFor(context, {}, (tenant) => tenant.hook({ ...GUARD, mode: "shadow" }));
    await device.trustAll();
    await reported(device);

    const set = await tenant.cli(["hooks", "set", "guard", "mode=blocking", "timeoutMs=10000"]);
    expect(set.stdout).not.toContain("approv");
    expect((await device.send("PreToolUse")).json.hookSpecificOutput?.permissionDecision).toBe("deny");

    await tenant.cli(["hooks", "set", "guard", "name=gate", "matcher=Bash", "onFailure=block", "handler.warm=true"]);
    expect(await outcomeOn(device)).toBe("one");
    expect((await device.status()).pendingApprovals).toEqual([]);
    expect((await device.cli(["trust"], "")).stdout).toContain("No hook awaits");

    const [{ digest, approved }] = JSON.parse((await device.cli(["trust", "--json"])).stdout);
    expect(approved).toBe(true);
    await device.cli(["untrust", digest]);
    expect(await outcomeOn(device)).toBe("not_trusted");
  });

  it("keeps its own earlier version when many are edited at once", async (context) => {
    const { tenant, device } = await deviceFor(context);
    const load = (word: string, names: string[]) =>
      tenant.api.post("/v1/hooks/import?source=team", {
        hooks: { PreToolUse: [{ hooks: names.map((name) => ({ name, ...denying(`${name}-${word}`) })) }] },
      });
    await load("old", ["a", "b"]);
    await device.trustAll();
    await reported(device);

    await load("new", ["a", "b", "c"]);
    expect((await device.status()).pendingApprovals).toMatchObject([
      { name: "a", runsEarlierVersion: true },
      { name: "b", runsEarlierVersion: true },
      { name: "c", runsEarlierVersion: false },
    ]);
    const { hooks } = await device.run("PreToolUse");
    expect(hooks.map(({ stderr, cause }) => stderr?.trim() ?? cause)).toEqual(["a-old", "b-old", "not_trusted"]);
  });

  it("runs on until its edit is accepted, and the admin is told who awaits what", async (context) => {
    const { tenant, device } = await deviceFor(context);
    const { id } = await tenant.hook(GUARD);
    await prepareDevice(tenant, { name: "newcomer" });
    await device.trustAll();
    await reported(device);

    await tenant.api.patch(`/v1/hooks/${id}`, { handler: denying("two") });
    expect(await outcomeOn(device)).toBe("one, earlier");

    const { json } = await tenant.request("PATCH", `/v1/hooks/${id}`, { handler: denying("three") });
    const { digest } = json.awaitingApproval;
    expect(json.awaitingApproval.devices).toEqual([
      { name: "laptop", runsEarlierVersion: true },
      { name: "newcomer", runsEarlierVersion: false },
    ]);
    expect((await device.status()).pendingApprovals).toMatchObject([{ digest, runsEarlierVersion: true }]);
    const { stdout } = await tenant.cli(["hooks", "set", "guard", "timeoutMs=9000"]);
    expect(stdout).toMatch(/laptop.*earlier version.*\n.*newcomer.*does not run.*\n.*trust --digest \w{64}/);
    expect(await outcomeOn(device)).toBe("one, earlier");

    // The digest from before the last change of timeout still serves.
    await device.cli(["trust", "--digest", digest]);
    await reported(device);
    expect(await outcomeOn(device)).toBe("three");

    await device.cli(["untrust", digest]);
    await reported(device, 1);
    expect(await outcomeOn(device)).toBe("not_trusted");
  });

  it("names the devices that await an import or a rollback", async (context) => {
    const { tenant, device } = await deviceFor(context);
    const importing = (...words: string[]) => {
      const hooks = words.map((word, index) => ({ ...denying(word), name: `guard-${index}` }));
      const stdin = JSON.stringify({ hooks: { PreToolUse: [{ hooks }] } });
      return tenant.cli(["import", "-", "--source", "team"], { stdin });
    };
    expect((await importing("one")).stdout).toMatch(/"guard-0" awaits approval on laptop.*does not run/);
    await device.trustAll();
    await reported(device);

    const { stdout } = await importing("two", "three");
    expect(stdout).toMatch(/"guard-0" awaits approval on laptop.*earlier version.*\n.*trust --digest \w{64}/);
    expect(stdout).toMatch(/"guard-1" awaits approval on laptop.*does not run/);

    const [unapproved, approved] = await tenant.api.list("/v1/versions");
    expect((await tenant.cli(["rollback", String(approved.version)])).stdout).not.toContain("approv");
    expect((await tenant.cli(["rollback", String(unapproved.version)])).stdout).toMatch(
      /"guard-0" awaits.*earlier version.*"guard-1" awaits.*does not run/s,
    );
  });
});

describe.concurrent("what was set up under the first release", () => {
  it.for(["its file", "--digest"])("holds across edits, as an approval by %s", async (how, context) => {
    const digest = digestOf(FIRST_DEFINITION);
    const saved = { [`.hookyard/trust/${digest}.json`]: { name: "guard", approvedAt: "2026-01-01T00:00:00.000Z" } };
    const home = scratchDir(how === "--digest" ? {} : saved);
    if (how === "--digest") await runCli(["device", "trust", "--digest", digest], { home });

    // The device first connects after the edit, so it has never seen what it approved.
    const tenant = await sharedGateway().tenant();
    const { id } = await tenant.hook(GUARD);
    await tenant.api.patch(`/v1/hooks/${id}`, { timeoutMs: 10_000 });
    const device = await startDevice(tenant, { home });
    context.onTestFinished(() => device.stop());

    expect(await outcomeOn(device)).toBe("one");
    await tenant.api.patch(`/v1/hooks/${id}`, { handler: denying("two") });
    expect(await outcomeOn(device)).toBe("one, earlier");
  });

  it("sends a client of protocol 1 the very definition that it approved", async () => {
    const { tenant, send, open } = await rawDevice();
    const { id } = await tenant.hook(GUARD);
    const client = await open();
    await client.register({ approvals: [digestOf(FIRST_DEFINITION)] });

    for (const change of [{}, { timeoutMs: 10_000 }, { handler: denying("two") }]) {
      await tenant.api.patch(`/v1/hooks/${id}`, change);
      const sent = send("PreToolUse");
      const { callId, target } = await client.next("hook_callback");
      client.send({ type: "hook_result", callId, result: { kind: "process", exitCode: 2, stdout: "", stderr: "no" } });
      expect((await sent).json.hookSpecificOutput.permissionDecision).toBe("deny");
      expect(target.definition).toEqual(FIRST_DEFINITION);
    }
    client.drop();
  });

  it.skipIf(!hasFirstRelease)("keeps that release's own device guarded", async (context) => {
    const [cli, tenant] = await Promise.all([buildFirstCli(), sharedGateway().tenant()]);
    const { id } = await tenant.hook(GUARD);
    const device = await prepareDevice(tenant);
    const options = { home: device.home, env: { HOOKYARD_URL: tenant.url, HOOKYARD_KEY: device.key } };
    const trust = () => new Program([cli, "device", "trust"], { ...options, stdin: "y\n" }).ended;
    expect((await trust()).stdout).toContain("Approved 1 of 1");
    const running = new Program([cli, "device"], options);
    context.onTestFinished(async () => void (await running.stop()));
    await running.waitFor(/is connected/);

    expect(await outcomeOn(device)).toBe("one");
    await tenant.api.patch(`/v1/hooks/${id}`, { timeoutMs: 10_000 });
    expect(await outcomeOn(device)).toBe("one");
    await tenant.api.patch(`/v1/hooks/${id}`, { handler: denying("two") });
    expect(await outcomeOn(device)).toBe("one, earlier");
    await trust();
    await reported(device);
    expect(await outcomeOn(device)).toBe("two");
  });
});
