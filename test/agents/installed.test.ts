import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Key } from "../../shared/protocol/key.ts";
import { Program } from "../support/cli.ts";
import { sharedGateway, startServe } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { buildFirstCli, hasFirstRelease, upgradeInPlace } from "../support/released.ts";
import { deviceIn, devicesIn } from "../support/supervised.ts";
import { Machine } from "./support/machine.ts";
import { bash, canRunTool, runTurn, startSession, type Turn, tryTool } from "./support/session.ts";
import { hookyard, install, specific } from "./support/setup.ts";

const everything = ({ output }: Turn) => JSON.stringify(output);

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
    expect(everything(await tryTool(machine))).toMatch(/allowedHttpHookUrls in \S+ refuses the device/);

    const keys = await tenant.api.list<Key>("/v1/keys");
    await tenant.api.delete(`/v1/keys/${keys.find(({ scope }) => scope === "ingest")?.id}`);
    await expect.poll(async () => everything(await tryTool(machine))).toContain("no longer accepts this machine's key");
  });
});

describe("an admin's key", () => {
  it("is nowhere on a machine that was installed with it, and the agent cannot read the machine's own", async () => {
    const [machine, tenant] = [new Machine(), await sharedGateway().tenant()];
    await install(machine, tenant);
    const { ingestKey, deviceKey } = deviceIn(machine.dir).connection;

    const calls = ["cat ~/.claude/settings.json", "cat ~/.hookyard/connections/*/connection.json", "hookyard pause"];
    const { toolResults } = await runTurn(machine, calls.map(bash));
    expect(toolResults).toEqual([
      expect.stringContaining("PreToolUse"),
      expect.stringContaining("Hookyard"),
      expect.stringContaining("Hookyard"),
    ]);
    expect(toolResults.join()).not.toMatch(new RegExp(`${ingestKey}|${deviceKey}|not found`));
    expect(spawnSync("grep", ["-rqF", "--devices=skip", tenant.adminKey, machine.dir]).status).toBe(1);
  });
});

describe.skipIf(!hasFirstRelease)("a machine that the first release installed", () => {
  it("stays guarded, and moves to a device at the first session that can use one", async () => {
    const [cli, gateway] = await Promise.all([buildFirstCli(), startServe()]);
    onTestFinished(gateway.stop);
    const [machine, tenant] = [new Machine(), await gateway.tenant()];
    const before = machine.read(".claude/settings.json");
    await tenant.hook({ onFailure: "block", handler: { type: "rule", runs: ["touch forbidden"] } });
    expect(
      (await new Program([cli, "install", "claude-code"], { home: machine.dir, env: tenant.env }).ended).code,
    ).toBe(0);

    const made = async () => {
      for (const name of ["forbidden", "fine"]) rmSync(machine.project.path(name), { force: true });
      await runTurn(machine, [bash("touch forbidden"), bash("touch fine")]);
      return ["forbidden", "fine"].filter((name) => machine.project.has(name));
    };
    expect(await made()).toEqual(["fine"]);

    upgradeInPlace(cli);
    await gateway.stop();
    expect(await made()).toEqual([]);
    expect(devicesIn(machine.dir)).toEqual([]);

    await gateway.restart();
    machine.project.write(".claude/settings.json", { allowedHttpHookUrls: [`${gateway.url}/*`] });
    expect(await made()).toEqual(["fine"]);
    expect(devicesIn(machine.dir)).toEqual([]);

    const [advised] = /(?<=Add ")[^"]+/.exec((await machine.hookyard(["doctor"])).stdout) ?? [];
    machine.project.write(".claude/settings.json", { allowedHttpHookUrls: [`${gateway.url}/*`, advised] });
    expect(await made()).toEqual(["fine"]);
    expect(machine.read(".claude/settings.json")).not.toMatch(new RegExp(`hy_|${gateway.url}`));
    expect((await machine.hookyard(["doctor"])).stdout).toContain("No problems found");

    await gateway.stop();
    expect(await made()).toEqual(["fine"]);
    await hookyard(machine, ["uninstall"]);
    expect(machine.read(".claude/settings.json")).toBe(before);
  });
});
