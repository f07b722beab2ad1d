import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Device } from "../../shared/protocol/device.ts";
import type { Handler } from "../../shared/protocol/handler.ts";
import { startServe } from "../support/gateway.ts";
import { textOf } from "../support/model.ts";
import { connect } from "./support/device.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn, startSession } from "./support/session.ts";
import { command, group, hookyard, install, startDevice, waiters } from "./support/setup.ts";
import { hasTmux, startTerminal } from "./support/terminal.ts";

/** After each tool call, waits for the test to write the file `verdict`, and fails with its text. */
const WATCHER = command(
  "touch watching; until [ -s verdict ]; do sleep 0.1; done; cat verdict >&2; rm verdict; exit 2",
  {
    asyncRewake: true,
    rewakeMessage: "The build broke:",
    rewakeSummary: "Build watcher",
  },
);
const HOOKS = { PostToolUse: group(WATCHER) };
const SETTINGS = { permissions: { allow: ["Bash"], defaultMode: "default" } };

async function openTerminal(machine: Machine, options?: Parameters<typeof startTerminal>[1]) {
  const terminal = await startTerminal(machine, options);
  onTestFinished(terminal.close);
  return Object.assign(terminal, {
    async runTool(label: string) {
      terminal.model.queue.push(bash("true"), `Finished ${label}.`);
      await terminal.type(`Start ${label}.`);
      await terminal.shows(`Finished ${label}.`);
    },
  });
}

describe.skipIf(!hasTmux)("asyncRewake in a terminal", () => {
  it.each(["client", "device", "gateway"] as const)("wakes the model each time, where the %s judges", async (route) => {
    const machine = new Machine({ ...SETTINGS, hooks: route === "client" ? HOOKS : {} });
    if (route !== "client") await connect(machine, HOOKS, route);
    // The device adds the waiter on Stop. A client that is already open would load it only after both of these turns.
    const entries = () => machine.read(".claude/settings.json").match(/asyncRewake/g);
    await expect.poll(entries).toHaveLength(route === "client" ? 1 : 2);
    const terminal = await openTerminal(machine);

    for (const round of ["one", "two"]) {
      await terminal.runTool(round);
      terminal.model.queue.push(`Mended ${round}.`);
      machine.project.write("verdict", `fault ${round}`);

      const request = await terminal.modelReads(`The build broke: fault ${round}`);
      expect(textOf(request).split(`fault ${round}`)).toHaveLength(2);
      await terminal.shows(`Mended ${round}.`);
    }
    await terminal.shows("Build watcher");
  });

  it("wakes again and again for a hook that was added during the session", async () => {
    const machine = new Machine(SETTINGS);
    const tenant = await connect(machine, {});
    const terminal = await openTerminal(machine);

    await tenant.hook({ event: "PostToolUse", if: "Bash(true)", handler: WATCHER as Handler });
    const [device] = await tenant.api.list<Device>("/v1/devices");
    await hookyard(machine, ["device", "trust", "--digest", `${device?.pendingApprovals[0]?.digest}`]);

    for (const round of ["one", "two"]) {
      await terminal.runTool(round);
      // As with a real model, the turn lasts longer than the client takes to load its new settings.
      terminal.model.queue.push(bash("sleep 6"), `Mended ${round}.`);
      machine.project.write("verdict", `fault ${round}`);
      await terminal.modelReads(`The build broke: fault ${round}`);
      await terminal.shows(`Mended ${round}.`);
    }
  });

  it("keeps one waiter, which wakes no other session and ends with its client", async () => {
    const machine = new Machine(SETTINGS);
    await connect(machine, HOOKS);
    const terminal = await openTerminal(machine);

    await terminal.runTool("one");
    for (const round of [1, 2, 3]) {
      terminal.model.queue.push(`Answer ${round}.`);
      await terminal.type(`Question ${round}?`);
      await terminal.shows(`Answer ${round}.`);
    }
    await expect.poll(() => waiters(machine)).toBe(1);

    await terminal.type("/clear");
    await expect.poll(terminal.screen).not.toContain("Answer 3.");
    machine.project.write("verdict", "meant for the old session");
    await expect.poll(() => machine.project.has("verdict")).toBe(false);
    await sleep(1500);
    await terminal.runTool("two");
    expect(terminal.model.turns.map(textOf).join()).not.toContain("meant for the old session");

    await expect.poll(() => waiters(machine)).toBe(1);
    process.kill(terminal.pid, "SIGKILL");
    await expect.poll(() => waiters(machine)).toBe(0);
  });

  it("outlasts a restart of the gateway", async () => {
    const [machine, gateway] = [new Machine(SETTINGS), await startServe()];
    onTestFinished(gateway.stop);
    const tenant = await gateway.tenant();
    await install(machine, tenant);
    const device = await startDevice(machine, tenant, HOOKS);
    onTestFinished(async () => void (await device.stop()));
    const terminal = await openTerminal(machine);

    await terminal.runTool("one");
    await expect.poll(() => machine.project.has("watching")).toBe(true);
    await gateway.restart();
    machine.project.write("verdict", "a late fault");
    await terminal.modelReads("The build broke: a late fault");
  });

  it("holds the hook to its timeout", async () => {
    const machine = new Machine(SETTINGS);
    const slow = command("sleep 5; touch outlived; echo too late >&2; exit 2", { asyncRewake: true, timeout: 1 });
    await connect(machine, {
      PostToolUse: group(slow, command("sleep 7; echo in time >&2; exit 2", { asyncRewake: true })),
    });
    const terminal = await openTerminal(machine);

    await terminal.runTool("one");
    expect(textOf(await terminal.modelReads("code 2: in time"))).not.toContain("code 2: too late");
    expect(machine.project.has("outlived")).toBe(false);
  });
});

describe("asyncRewake headless", () => {
  it("brings its text with the next turn", async () => {
    const machine = new Machine(SETTINGS);
    await connect(machine, HOOKS);
    const session = await startSession(machine);
    onTestFinished(session.close);

    await session.say("Go.", bash("true"));
    machine.project.write("verdict", "a fault");
    await expect.poll(async () => (await session.say("Next.")).modelSaw).toContain("The build broke: a fault");
  });

  it("starts no waiter, even for a client that a terminal session started", async () => {
    const machine = new Machine(SETTINGS);
    await connect(machine, HOOKS);

    const { result } = await runTurn(machine, [bash("true")], { env: { CLAUDE_CODE_ENTRYPOINT: "cli" } });
    expect(result.is_error).toBe(false);
    expect(readdirSync(machine.path(".hookyard/claude-code")).join()).not.toContain("waiter");
  });
});
