import { execFileSync } from "node:child_process";
import { appendFileSync, rmSync, symlinkSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { baseEnv, pinned } from "../support/clients/client.ts";
import { trustCodexHooks } from "../support/clients/codex.ts";
import { GEMINI_SETTINGS } from "../support/clients/gemini.ts";
import { sharedGateway } from "../support/gateway.ts";
import { deviceIn } from "../support/supervised.ts";
import { Machine } from "./support/machine.ts";
import { command, group, hookyard, trustAll } from "./support/setup.ts";
import { runShell, runSteps, SCRIPT_CLIENTS, type ScriptClient, WITH_CLIENTS } from "./support/shell-call.ts";
import { hasTmux } from "./support/terminal.ts";

const NO_TOUCH = { type: "rule", runs: "touch", reason: "The rule says no." } as const;

async function connected(agent: string, machine = new Machine()) {
  const tenant = await sharedGateway().tenant();
  const rule = await tenant.hook({ handler: NO_TOUCH });
  await hookyard(machine, ["install", agent, "--yes"], { ...tenant.env, ...WITH_CLIENTS });
  return { tenant, machine, rule };
}

const doctor = (machine: Machine) => machine.hookyard(["doctor"], WITH_CLIENTS).then(({ stdout }) => stdout);

describe.for(Object.keys(SCRIPT_CLIENTS) as ScriptClient[])("%s", (agent) => {
  const { shell } = SCRIPT_CLIENTS[agent];

  it("runs a command hook in its session's project and environment, with a space and a $ in the home", async () => {
    const machine = new Machine();
    const env = { HOOKYARD_HOME: machine.path("my $HOME") };
    const tenant = await sharedGateway().tenant();
    await tenant.hook({ handler: { type: "command", command: 'echo "$CLAUDE_PROJECT_DIR $MINE" >seen' } });
    await hookyard(machine, ["install", agent, "--yes", "--name", "laptop"], {
      ...tenant.env,
      ...env,
      ...WITH_CLIENTS,
    });
    const [{ digest }] = (await tenant.api.get("/v1/devices/laptop")).pendingApprovals;
    await hookyard(machine, ["device", "trust", "--digest", digest], env);

    await runShell(agent, machine, "true", { env: { MINE: "exported" } });
    await hookyard(machine, ["uninstall"], env);
    expect(machine.project.read("seen")).toBe(`${machine.project.dir} exported\n`);
  });

  it("restarts a killed device, and follows its gate, a pause and an uninstall in one session", async () => {
    const { machine, tenant, rule } = await connected(agent);
    const device = deviceIn(machine.dir);
    const after = (change: () => Promise<unknown>, line: string) => () => change().then(() => shell(line));
    const relay = `${device.folder}/relay.sh`;
    const breakDevice = () => device.killWithSupervisor().then(() => rmSync(relay));
    const mend = () => hookyard(machine, ["install", agent, "--yes"], WITH_CLIENTS);

    await device.killWithSupervisor();
    const { modelSaw } = await runSteps(agent, machine, [
      shell("touch at-start"),
      after(() => device.killWithSupervisor(), "touch killed"),
      after(breakDevice, "echo >closed"),
      after(() => hookyard(machine, ["pause"]), "touch paused"),
      after(mend, "touch resumed"),
      after(async () => {
        await tenant.api.patch(`/v1/hooks/${rule.id}`, { onFailure: "continue" });
        await breakDevice();
      }, "touch open"),
      after(() => hookyard(machine, ["uninstall"]), "touch uninstalled"),
    ]);

    const files = ["at-start", "killed", "closed", "paused", "resumed", "open", "uninstalled"];
    expect(files.filter((name) => machine.project.has(name))).toEqual(["paused", "open", "uninstalled"]);
    expect(modelSaw).toContain("The rule says no");
    expect(modelSaw).toContain("The device does not answer.");
  });
});

describe("Codex's trust", () => {
  const OWN = { hooks: { PreToolUse: group(command("echo >own-hook-ran")) } };
  const CONFIG = '# mine\nmodel = "gpt-5.5"';

  it("is given only with consent, only to the forwarders, and is taken back byte for byte", async () => {
    const machine = new Machine();
    machine.write(".codex/hooks.json", OWN);
    machine.write(".codex/config.toml", CONFIG);
    const before = machine.read(".codex/hooks.json");
    const { env } = await sharedGateway().tenant();

    const refused = await machine.hookyard(["install", "codex"], { ...env, ...WITH_CLIENTS });
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes") });
    expect(machine.read(".codex/config.toml")).toBe(CONFIG);
    expect(await doctor(machine)).toContain("Codex skips 12 untrusted forwarders.");

    await connected("codex", machine);
    expect(await runShell("codex", machine, "touch ran")).toContain("The rule says no");
    expect(machine.project.has("own-hook-ran")).toBe(false);

    await hookyard(machine, ["uninstall"]);
    expect(machine.read(".codex/config.toml")).toBe(CONFIG);
    expect(machine.read(".codex/hooks.json")).toBe(before);
  });

  it("stays with a hook that the user added after the forwarders, when those go", async () => {
    const { machine } = await connected("codex");
    const file = JSON.parse(machine.read(".codex/hooks.json"));
    file.hooks.PreToolUse.push(...OWN.hooks.PreToolUse);
    machine.write(".codex/hooks.json", file);
    await trustCodexHooks({ home: machine.dir, cwd: machine.project.dir });

    await hookyard(machine, ["uninstall"]);
    expect(machine.read(".codex/hooks.json")).not.toContain("hookyard-forwarder");
    expect(machine.read(".codex/config.toml").match(/trusted_hash/g)).toHaveLength(1);
    await runShell("codex", machine, "true");
    expect(machine.project.has("own-hook-ran")).toBe(true);
  });

  it("holds, and is reported, where ~/.codex is a link into a folder of dotfiles", async () => {
    const machine = new Machine();
    machine.write("dotfiles/config.toml", CONFIG);
    symlinkSync(machine.path("dotfiles"), machine.path(".codex"));
    const { tenant } = await connected("codex", machine);
    expect(await runShell("codex", machine, "touch ran")).toContain("The rule says no");
    // With no Codex to ask.
    expect(await machine.hookyard(["install", "codex"], tenant.env)).toMatchObject({ code: 0, stderr: "" });
  });

  it("is given where hooks.json has a byte order mark, which comes back with uninstall", async () => {
    const machine = new Machine();
    const before = `\uFEFF${JSON.stringify(OWN)}`;
    machine.write(".codex/hooks.json", before);
    await connected("codex", machine);
    expect(await runShell("codex", machine, "touch ran")).toContain("The rule says no");

    await hookyard(machine, ["uninstall"]);
    expect(machine.read(".codex/hooks.json")).toBe(before);
  });

  it("cannot be given where a comment voids hooks.json, so install fails and says where", async () => {
    const machine = new Machine();
    machine.write(".codex/hooks.json", `// mine\n${JSON.stringify(OWN)}`);
    await expect(connected("codex", machine)).rejects.toThrow(/loads none .*hooks\.json.* line 1/);
  });

  it("is no help where hooks are switched off, as doctor says", async () => {
    const { machine } = await connected("codex");
    expect(await doctor(machine)).toContain("hooks.json forwards 12 events");
    appendFileSync(machine.path(".codex/config.toml"), "\n[features]\nhooks = false\n");
    expect(await doctor(machine)).toContain("Codex loads none of the forwarders here.");
  });
});

describe("Gemini CLI", () => {
  it.skipIf(!hasTmux)(
    "forwards from an untrusted folder, where it drops the hooks of the user's settings",
    async () => {
      const machine = new Machine();
      const hooks = { SessionStart: group(command(`touch ${machine.path("own-hook-ran")}`)) };
      machine.write(".gemini/settings.json", { ...GEMINI_SETTINGS, hooks });
      machine.write(".gemini/trustedFolders.json", { [machine.project.dir]: "DO_NOT_TRUST" });
      const { tenant } = await connected("gemini", machine);

      // Headless, it does not start in such a folder. No prompt is typed, so it needs no model.
      const env = { ...baseEnv(machine.dir), GEMINI_API_KEY: "dummy" };
      const tmux = (...words: string[]) =>
        execFileSync("tmux", ["-f", "/dev/null", "-S", machine.path("tmux"), ...words], { env });
      tmux("new-session", "-d", "-c", machine.project.dir, pinned("gemini"));
      onTestFinished(() => void tmux("kill-server"));

      const traces = () => tenant.api.list("/v1/traces");
      await expect.poll(traces, { timeout: 120_000 }).toMatchObject([{ agent: "gemini", event: "SessionStart" }]);
      expect(machine.has("own-hook-ran")).toBe(false);
    },
  );

  it("is guarded though ~/.bashrc prints a greeting, and the project switches off hooks called hookyard", async () => {
    const machine = new Machine();
    machine.write(".bashrc", "echo Good morning\n");
    machine.write(".gemini/settings.json", GEMINI_SETTINGS);
    machine.project.write(".gemini/settings.json", { hooksConfig: { disabled: ["hookyard"] } });
    await connected("gemini", machine);

    expect(await runShell("gemini", machine, "touch ran")).toContain("The rule says no");
    expect(machine.project.has("ran")).toBe(false);
  });
});

it("judges a Copilot call once, in a project whose Claude Code settings hold forwarders too", async () => {
  const { machine, tenant } = await connected("copilot");
  await tenant.hook({ event: "SessionStart", handler: { type: "command", command: "echo started >>count" } });
  await tenant.hook({ event: "UserPromptSubmit", handler: { type: "command", command: "echo prompted >>count" } });
  await hookyard(machine, ["install", "claude-code"], tenant.env);
  await trustAll(machine, tenant);
  // Copilot drops a whole file that has a plain http hook.
  const { SessionStart, UserPromptSubmit } = JSON.parse(machine.read(".claude/settings.json")).hooks;
  machine.project.write(".claude/settings.local.json", {
    hooks: { SessionStart, UserPromptSubmit, Stop: group(command("echo >loaded")) },
  });

  await runShell("copilot", machine, "true", { env: { COPILOT_ALLOW_ALL: "true" } });
  expect(machine.project.has("loaded")).toBe(true);
  expect(machine.project.read("count").trim().split("\n").sort()).toEqual(["prompted", "started"]);
});
