import { execFileSync } from "node:child_process";
import { describe, expect, it, onTestFinished } from "vitest";
import { deny } from "../support/answers.ts";
import { sharedGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { CLAUDE, Machine } from "./support/machine.ts";
import { bash, runTurn } from "./support/session.ts";
import { command, group, hookyard, install, startDevice } from "./support/setup.ts";

const HOOKS = { description: "Logs.", hooks: { PreToolUse: group(command('sh "${CLAUDE_PLUGIN_ROOT}/log.sh"')) } };

function writePlugin(machine: Machine, name: string) {
  machine.write(`market/${name}/.claude-plugin/plugin.json`, { name, version: "1.0.0" });
  machine.write(`market/${name}/hooks/hooks.json`, HOOKS);
  machine.write(`market/${name}/log.sh`, `echo ${name} >> "$CLAUDE_PROJECT_DIR/log"`);
  return `${machine.dir}/market/${name}`;
}

describe("a plugin's hook that was also imported", () => {
  it("runs once, whether the client has that plugin, another that reads alike, or none", async () => {
    const machine = new Machine({ permissions: { allow: ["Bash"] } });
    const tenant = await sharedGateway().tenant();
    const [guards, alike] = [writePlugin(machine, "guards"), writePlugin(machine, "alike")];
    const market = { name: "team", owner: { name: "team" }, plugins: [{ name: "guards", source: "./guards" }] };
    machine.write("market/.claude-plugin/marketplace.json", market);

    await hookyard(machine, ["import", `${guards}/hooks/hooks.json`], tenant.env);
    await install(machine, tenant);
    const [{ digest }] = JSON.parse(await hookyard(machine, ["device", "trust", "--json"], tenant.env));
    await hookyard(machine, ["device", "trust", "--digest", digest, "--plugin-root", guards], tenant.env);

    const device = await startDevice(machine, tenant, {});
    onTestFinished(() => void device.stop());

    const plugin = (...args: string[]) =>
      execFileSync(CLAUDE, ["plugin", ...args], {
        cwd: machine.project.dir,
        env: machine.clientEnv("http://127.0.0.1:1"),
      });
    const runs = async (...args: string[]) => {
      machine.project.write("log", "");
      await runTurn(machine, [bash("true")], { args });
      return machine.project.read("log").trim().split("\n").sort();
    };
    expect(await runs("--plugin-dir", alike)).toEqual(["alike", "guards"]);
    expect(await runs("--plugin-dir", guards)).toEqual(["guards"]);

    plugin("marketplace", "add", `${machine.dir}/market`);
    plugin("install", "guards@team");
    expect(await runs()).toEqual(["guards"]);
    plugin("disable", "guards@team");
    expect(await runs()).toEqual(["guards"]);
  });

  it("is called once if it is an http hook, by the client if that has the plugin and else by the gateway", async () => {
    const machine = new Machine();
    const [tenant, receiver] = await Promise.all([sharedGateway().tenant(), startReceiver(deny("Not now."))]);
    const plugin = writePlugin(machine, "guards");
    const file = machine.write("market/guards/hooks/hooks.json", { hooks: { PreToolUse: group(receiver.handler) } });
    await hookyard(machine, ["import", file], tenant.env);
    await install(machine, tenant);

    for (const args of [["--plugin-dir", plugin], []]) {
      expect((await runTurn(machine, [bash("true")], { args })).toolResults[0]).toContain("Not now.");
    }
    expect(receiver.requests.map(({ headers }) => "hookyard-sender" in headers)).toEqual([false, true]);
  });
});
