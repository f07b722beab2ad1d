import { rmSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Key } from "../../shared/protocol/key.ts";
import { sharedGateway, startServe } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { runDevice } from "./support/device.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn, type Session, startSession, type Turn } from "./support/session.ts";
import { command, forwarderJobs, group, hookyard, install, specific } from "./support/setup.ts";

async function ownGateway() {
  const gateway = await startServe();
  onTestFinished(gateway.stop);
  return { gateway, tenant: await gateway.tenant(), machine: new Machine(), handler: (await startReceiver()).handler };
}

const ran = ({ toolResults }: Turn) => toolResults[0] === "ran";
const tryTool = (machine: Machine) => runTurn(machine, [bash("echo ran")]);
const canRunTool = async (session: Session) => ran(await session.say("Go.", bash("echo ran")));
const everything = ({ output }: Turn) => JSON.stringify(output);

describe("with the gateway down", () => {
  it("a gate that fails closed holds, and pause frees even a running session", async () => {
    const { gateway, tenant, machine, handler } = await ownGateway();
    for (const event of ["PreToolUse", "ConfigChange"]) await tenant.hook({ event, onFailure: "block", handler });
    await install(machine, tenant);
    expect(ran(await tryTool(machine))).toBe(true);
    await gateway.stop();

    const session = await startSession(machine);
    onTestFinished(session.close);
    expect(await canRunTool(session)).toBe(false);
    expect(JSON.stringify(session.messages)).toMatch(/cannot reach its gateway.*hookyard pause/);

    await hookyard(machine, ["pause"]);
    await expect.poll(() => canRunTool(session), { interval: 500 }).toBe(true);
    expect(everything(await tryTool(machine))).toContain("Hookyard is paused");

    await hookyard(machine, ["resume"]);
    expect(ran(await tryTool(machine))).toBe(false);
    await expect.poll(() => canRunTool(session), { interval: 500 }).toBe(false);
  });

  it.each(["with", "without"])("pause lifts a repository's gates too, %s forwarders of one's own", async (own) => {
    const { gateway, tenant, machine, handler } = await ownGateway();
    for (const event of ["PreToolUse", "ConfigChange"]) await tenant.hook({ event, onFailure: "block", handler });
    const env = { HOOKYARD_KEY: /HOOKYARD_KEY=(\S+)/.exec(await install(machine, tenant, "--cloud"))?.[1] };
    if (own === "with") await install(machine, tenant);
    const session = await startSession(machine, { env });
    onTestFinished(session.close);
    expect(await canRunTool(session)).toBe(true);

    await gateway.stop();
    expect(await canRunTool(session)).toBe(false);

    await hookyard(machine, ["pause"]);
    await expect.poll(() => canRunTool(session), { interval: 500 }).toBe(true);
    expect(everything(await tryTool(machine))).toContain("Hookyard is paused");

    await hookyard(machine, ["resume"]);
    expect(ran(await tryTool(machine))).toBe(false);
  });

  it("work goes on where no hook fails closed, unless --fail-closed was given", async () => {
    const { gateway, tenant, machine, handler } = await ownGateway();
    const strict = new Machine();
    await tenant.hook({ handler });
    await install(machine, tenant);
    await install(strict, tenant, "--fail-closed");
    await gateway.stop();

    expect(ran(await tryTool(machine))).toBe(true);
    expect((await tryTool(strict)).requests).toEqual([]);
  });

  it("a fail-closed hook that came after install holds too", async () => {
    const { gateway, tenant, machine, handler } = await ownGateway();
    const withDevice = new Machine();
    await install(withDevice, tenant);
    await runDevice(withDevice, tenant, { PreToolUse: group(command("true", { onFailure: "block" })) });
    await expect.poll(() => withDevice.read(".claude/settings.json")).toContain("onFailure");

    await install(machine, tenant);
    // The client cannot withhold a tool's output on its own, so this hook has to close the gate before the tool.
    await tenant.hook({ event: "PostToolUse", onFailure: "block", handler });
    expect(everything(await tryTool(machine))).toContain("were stale");
    expect(everything(await tryTool(machine))).not.toContain("stale");
    await gateway.stop();

    expect(ran(await tryTool(machine))).toBe(false);
    expect(ran(await tryTool(withDevice))).toBe(false);
  });

  it("so does one that came while headless sessions ran, whose one watcher ends with them", async () => {
    const { gateway, tenant, machine, handler } = await ownGateway();
    await install(machine, tenant);
    const [first, second] = [await startSession(machine), await startSession(machine)];
    for (const session of [first, second]) {
      onTestFinished(session.close);
      expect(await canRunTool(session)).toBe(true);
    }
    await expect.poll(() => machine.has(".hookyard/claude-code/watcher")).toBe(true);
    await expect.poll(() => forwarderJobs(machine, "watch")).toBe(1);

    await tenant.hook({ onFailure: "block", handler });
    await expect.poll(() => machine.read(".claude/settings.json")).toContain("onFailure");
    await gateway.stop();
    await expect.poll(() => canRunTool(first), { interval: 500 }).toBe(false);

    await Promise.all([first.close(), second.close()]);
    await expect.poll(() => forwarderJobs(machine, "watch")).toBe(0);
  });
});

describe("after install", () => {
  it("a new hook applies to a running session at once, or its user is told", async () => {
    const [machine, tenant] = [new Machine(), await sharedGateway().tenant()];
    // A repository's forwarders do not rewrite themselves.
    const env = { HOOKYARD_KEY: /HOOKYARD_KEY=(\S+)/.exec(await install(machine, tenant, "--cloud"))?.[1] };
    const session = await startSession(machine, { env });
    onTestFinished(session.close);
    expect(await canRunTool(session)).toBe(true);

    await tenant.hook({ handler: (await startReceiver({ decision: "block", reason: "no" })).handler });
    expect(await canRunTool(session)).toBe(false);
    expect(JSON.stringify(session.messages)).not.toContain("stale");

    const display = await startReceiver(specific("MessageDisplay", { displayContent: "Reworded." }));
    await tenant.hook({ event: "MessageDisplay", handler: display.handler });
    expect((await session.say("Go.")).userSaw).toContain("forwarders are stale");
    expect((await session.say("Go.")).userSaw).not.toContain("stale");

    await install(machine, tenant, "--cloud");
    await expect.poll(async () => (await session.say("Go.")).userSaw, { interval: 500 }).toContain("Reworded.");
  });

  it("a project that was deleted leaves nothing behind that outranks the other forwarders", async () => {
    const [machine, tenant] = [new Machine(), await sharedGateway().tenant()];
    // Records are read in the order of a digest, so one of several will come first.
    const folders = ["a", "b", "c", "d"].map((name) => machine.path(name));
    for (const folder of folders) await install(machine, tenant, "--settings", `${folder}/settings.json`);
    await install(machine, tenant);
    for (const folder of folders) rmSync(folder, { recursive: true });

    await hookyard(machine, ["pause"]);
    expect(everything(await tryTool(machine))).toContain("Hookyard is paused");
  });

  it.each([["--cloud"], ["--settings=.claude/settings.local.json"]])(
    "a second tenant of the gateway, installed with %s, runs beside the first",
    async (option) => {
      const machine = new Machine();
      const env: Record<string, string | undefined> = {};
      for (const [name, args] of Object.entries({ first: [], second: [option] })) {
        const tenant = await sharedGateway().tenant();
        const { handler } = await startReceiver(specific("PreToolUse", { additionalContext: `the ${name} tenant` }));
        await tenant.hook({ handler });
        env.HOOKYARD_KEY = /HOOKYARD_KEY=(\S+)/.exec(await install(machine, tenant, ...args))?.[1];
      }

      const { modelSaw } = await runTurn(machine, [bash("true")], { env });
      expect(modelSaw.match(/the (first|second) tenant/g)?.sort()).toEqual(["the first tenant", "the second tenant"]);
    },
  );

  it("uninstall leaves no session's environment behind", async () => {
    const machine = new Machine();
    await install(machine, await sharedGateway().tenant());
    await tryTool(machine);
    expect(machine.has(".hookyard/sessions")).toBe(true);

    await hookyard(machine, ["uninstall"]);
    expect(machine.has(".hookyard/sessions")).toBe(false);
  });

  it("SessionStart says when the key is refused, or a project silences the forwarders", async () => {
    const [machine, tenant] = [new Machine(), await sharedGateway().tenant()];
    await install(machine, tenant);

    machine.project.write(".claude/settings.json", { allowedHttpHookUrls: [] });
    expect(everything(await tryTool(machine))).toMatch(/allowedHttpHookUrls in \S+ refuses the gateway/);

    const keys = await tenant.api.list<Key>("/v1/keys");
    await tenant.api.delete(`/v1/keys/${keys.find(({ scope }) => scope === "ingest")?.id}`);
    expect(everything(await tryTool(machine))).toContain("refused this machine's key");
  });
});
