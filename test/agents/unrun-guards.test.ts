import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Device } from "../../shared/protocol/device.ts";
import type { HookDefinition } from "../../shared/protocol/hook.ts";
import { sharedGateway } from "../support/gateway.ts";
import { deviceIn } from "../support/supervised.ts";
import { runDevice } from "./support/device.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn, startSession } from "./support/session.ts";
import { command, group, hookyard, install } from "./support/setup.ts";

async function guarded(machine: Machine, line: string, more: Partial<HookDefinition> = {}) {
  const tenant = await sharedGateway().tenant();
  await tenant.hook({ name: "guard", handler: { type: "command", command: line }, ...more });
  await install(machine, tenant, "--name", "laptop");
  const { pendingApprovals } = await tenant.api.get<Device>("/v1/devices/laptop");
  await hookyard(machine, ["device", "trust", "--digest", `${pendingApprovals[0]?.digest}`]);
  return tenant;
}

const hasNamespaces = spawnSync("unshare", ["--map-root-user", "--mount", "true"]).status === 0;

/** A command prefix under which /etc also holds this machine's `etc` folder. No other process sees that. */
function withOwnEtc(machine: Machine) {
  const mount = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"';
  return ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, machine.path("etc")];
}

describe.skipIf(!hasNamespaces)("a guard that the project's settings hold too", () => {
  const GUARD = "echo the guard says no >&2; exit 2";
  const ONLY_MANAGED = { allowManagedHooksOnly: true };

  it.for([
    ["allowManagedHooksOnly", { "managed-settings.json": ONLY_MANAGED }, {}],
    ["the same in a fragment", { "managed-settings.d/10-lock.json": ONLY_MANAGED }, {}],
    ["the project's disableAllHooks", {}, { disableAllHooks: true }],
  ] as const)("still stops the tool under %s", async ([, managed, project]) => {
    const machine = new Machine();
    await guarded(machine, GUARD, { onFailure: "block" });
    const hooks = { PreToolUse: group(command(GUARD, { onFailure: "block" })) };
    machine.project.write(".claude/settings.json", { hooks, ...project });

    const forwarders = { hooks: JSON.parse(machine.read(".claude/settings.json")).hooks };
    for (const [name, settings] of Object.entries({ ...managed, "managed-settings.d/20-hookyard.json": forwarders })) {
      machine.write(`etc/claude-code/${name}`, settings);
    }
    const under = withOwnEtc(machine);
    // The session starts another, which sees the same /etc as it does.
    await deviceIn(machine.dir).killWithSupervisor();

    const turn = await runTurn(machine, [bash("touch ran")], { under });
    expect(machine.project.has("ran")).toBe(false);
    expect(turn.toolResults[0]).toContain("the guard says no");
  });

  it("still stops the tool where the device cannot see the managed settings at all", async () => {
    const machine = new Machine();
    const tenant = await guarded(machine, GUARD, { onFailure: "block" });
    const hooks = { PreToolUse: group(command(GUARD, { onFailure: "block" })) };
    machine.project.write(".claude/settings.json", { hooks });
    const forwarders = JSON.parse(machine.read(".claude/settings.json"));
    machine.write("etc/claude-code/managed-settings.json", { ...forwarders, ...ONLY_MANAGED });
    machine.write(".claude/settings.json", {});
    await runDevice(machine, tenant, {});

    const turn = await runTurn(machine, [bash("touch ran")], { under: withOwnEtc(machine) });
    expect(machine.project.has("ran")).toBe(false);
    expect(turn.toolResults[0]).toContain("the guard says no");
  });
});

it("tells of a guard whose script is missing: once in the session, in doctor and in device list", async () => {
  const machine = new Machine();
  const script = machine.write("guards/check.js", "");
  const tenant = await guarded(machine, `node ${script}`);
  await runDevice(machine, tenant, {});
  const list = () => hookyard(machine, ["device", "list"], tenant.env);
  expect(await list()).not.toContain(script);

  rmSync(script);
  const session = await startSession(machine);
  onTestFinished(session.close);
  const turns = [await session.say("Go.", bash("true")), await session.say("Go.", bash("true"))];
  expect(turns.map(({ userSaw }) => /\\"guard\\"/.test(userSaw))).toEqual([true, false]);

  const named = new RegExp(`"guard".*${script}`);
  expect(await machine.hookyard(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringMatching(named) });
  await expect.poll(list).toMatch(named);

  machine.write("guards/check.js", "");
  await session.say("Go.", bash("true"));
  await expect.poll(list).not.toContain(script);
});
