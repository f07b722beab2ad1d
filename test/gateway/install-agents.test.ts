import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { runCli } from "../support/cli.ts";
import { startDistance } from "../support/distance.ts";
import { fireGemini, GEMINI_HOOKS } from "../support/forwarders.ts";
import { sharedGateway } from "../support/gateway.ts";
import { nativePayload } from "../support/payloads.ts";
import { scratchDir } from "../support/scratch.ts";
import { deviceIn, devicesIn } from "../support/supervised.ts";
import { until } from "../support/wait.ts";

const COPILOT_HOOKS = ".copilot/hooks/hookyard.json";
const THREE_AGENTS = { ".claude/settings.json": "{}", ".gemini/settings.json": "{}", ".copilot/settings.json": "{}" };
const NO_PUSH = { type: "rule", runs: "git push", reason: "No pushing." } as const;

async function userWith(files: Record<string, string | object>) {
  const tenant = await sharedGateway().tenant();
  const home = scratchDir(files);
  const read = (name: string) => readFileSync(join(home, name), "utf8");
  return {
    tenant,
    home,
    read,
    install: (...args: string[]) => tenant.cli(["install", ...args], { home }),
    run: (...args: string[]) => runCli(args, { home }),

    gate: (command: string, env?: object) =>
      fireGemini(home, "BeforeTool", { tool_name: "run_shell_command", tool_input: { command } }, env),
  };
}

function filesIn(folder: string) {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return names.filter((name) => statSync(join(folder, name)).isFile());
}

const keysIn = (home: string) =>
  filesIn(home).filter((name) => /hy_\w{28}_/.test(readFileSync(join(home, name), "latin1")));

it.concurrent("ends a pause for every agent when one is installed, as the tenant is told", async ({ expect }) => {
  const { tenant, install, run, gate } = await userWith(THREE_AGENTS);
  await tenant.hook({ handler: NO_PUSH });
  await install("gemini");
  await run("pause");
  expect(await gate("git push")).toBe("");

  await install("copilot");
  expect(await gate("git push")).toContain("No pushing.");
  await run("uninstall");
});

it.concurrent("imports an agent's own hooks from beside its forwarders, with no warning", async ({ expect }) => {
  const own = { hooks: { Stop: [{ hooks: [{ type: "command", command: "true" }] }] } };
  const files = [".claude/settings.json", ".codex/hooks.json"];
  const { tenant, home, read, install, run } = await userWith(Object.fromEntries(files.map((file) => [file, own])));
  await install();

  for (const file of files) {
    expect(read(file)).toContain("hookyard-forwarder");
    const { stdout } = await tenant.cli(["import", file, "--dry-run", "--json"], { home });
    expect.soft(JSON.parse(stdout)).toMatchObject({ added: [{ name: "Stop: true" }], warnings: [] });
  }
  await run("uninstall");
});

describe.concurrent("install, with no name", () => {
  it("connects each agent that it finds to one device, and uninstall leaves neither a change nor a key", async () => {
    const { tenant, home, read, install, run } = await userWith(THREE_AGENTS);
    const outsideOurs = () => readdirSync(home, { recursive: true }).filter((name) => !name.includes(".hookyard"));
    const before = outsideOurs();

    expect(JSON.parse((await install("--json")).stdout).agents).toEqual(["claude-code", "gemini", "copilot"]);
    expect((await install()).stdout.match(/is up to date/g)).toHaveLength(3);
    expect(await tenant.api.list("/v1/keys")).toHaveLength(3);
    expect(read(GEMINI_HOOKS) + read(COPILOT_HOOKS)).not.toContain(deviceIn(home).connection.token);
    expect(await run("doctor")).toMatchObject({ code: 0 });

    await run("uninstall", "gemini");
    expect(devicesIn(home)).toHaveLength(1);
    expect((await run("doctor")).stdout).toContain("Gemini CLI is on this machine, and is not connected.");

    await run("uninstall");
    expect(outsideOurs()).toEqual(before);
    expect(keysIn(home)).toEqual([]);
  });

  it("connects the others where one agent's file is damaged, and fails", async () => {
    const { read, install } = await userWith({ ...THREE_AGENTS, ".codex/hooks.json": '{"hooks": []}' });
    const { code, stdout, stderr } = await install("--json");
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({ agents: ["claude-code", "gemini", "copilot"], failed: ["codex"] });
    expect(stderr).toContain('hooks.json, "hooks" must be an object');
    expect(read(".codex/hooks.json")).toBe('{"hooks": []}');
  });

  it("neither replaces nor removes someone else's file that has the name of its own", async () => {
    const own = '{"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "mine"}]}}';
    const { read, install, run } = await userWith({ [COPILOT_HOOKS]: own });
    expect(await install()).toMatchObject({ code: 1, stderr: expect.stringContaining("was not written by Hookyard") });
    await run("uninstall");
    expect(read(COPILOT_HOOKS)).toBe(own);
  });

  it("makes no key where it finds no agent", async () => {
    const { tenant, home } = await userWith({});
    const refused = await tenant.cli(["install"], { home, env: { PATH: home } });
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("No agent was found") });
    expect(await tenant.api.list("/v1/keys")).toHaveLength(1);
  });
});

describe.concurrent("a forwarding script", () => {
  it("needs no curl, and passes a large event whole", async () => {
    const { tenant, home, install, gate } = await userWith({});
    await tenant.hook({ handler: NO_PUSH });
    await install("gemini");

    expect(await gate("ls")).toBe("");
    for (const env of [undefined, { PATH: home }]) {
      expect(await gate(`echo ${"é".repeat(200_000)}; git push`, env)).toContain("No pushing.");
    }
  });

  it("closes its gate only for a hook that serves its agent, and once Hookyard's files are gone", async () => {
    const { tenant, home, read, install, gate } = await userWith({});
    await install("gemini");
    await install("copilot");
    const isClosed = (agent: string) => read(`.hookyard/${agent}/hookyard-forwarder.sh`).includes("deny");
    await tenant.hook({ handler: NO_PUSH, agents: ["copilot"] });
    await until(() => isClosed("copilot"), "Copilot's gate to close");

    await deviceIn(home).killWithSupervisor();
    rmSync(join(deviceIn(home).folder, "relay.sh"));
    expect(JSON.parse(await gate("ls"))).toEqual({ systemMessage: expect.stringContaining("hooks are not running") });
    rmSync(join(home, ".hookyard/gemini"), { recursive: true });
    expect(JSON.parse(await gate("ls"))).toMatchObject({ decision: "deny", reason: expect.stringContaining("gone") });
  });
});

describe.concurrent("uninstall in an outage", () => {
  it("says that events are held, and gives them and the keys up only when told to", async () => {
    const { tenant, home, run, gate } = await userWith({});
    const link = await startDistance(tenant.url, { roundTripMs: 0 });
    await tenant.cli(["install", "gemini"], { home, env: { HOOKYARD_URL: link.url } });
    await link.close();
    await gate("ls");

    expect((await run("uninstall")).stdout).toContain("still holds events");
    expect(existsSync(join(home, ".gemini"))).toBe(false);
    expect((await run("uninstall", "--discard")).stdout).toContain("discarded the events");
    expect(keysIn(home)).toEqual([]);
  });
});

describe.concurrent("doctor", () => {
  it("names what silences each agent, and says that Cursor is not governed", async () => {
    const { home, read, install } = await userWith({ ...THREE_AGENTS, ".cursor/hooks.json": "{}" });
    await install();
    const { name } = JSON.parse(read(GEMINI_HOOKS)).hooks.BeforeTool[0].hooks[0];
    const cwd = scratchDir({
      ".gemini/settings.json": { hooksConfig: { enabled: false, disabled: [name] } },
      ".github/copilot/settings.json": { disableAllHooks: true },
      ".github/hooks/own.json": { version: 1, hooks: { preToolUse: [{ type: "command", bash: "own" }] } },
    });
    const enablement = JSON.stringify({ hookyard: { overrides: [`!${cwd}/*`] } });
    writeFileSync(join(home, ".gemini/extensions/extension-enablement.json"), enablement);
    writeFileSync(join(home, COPILOT_HOOKS), "{}");

    const { code, stdout } = await runCli(["doctor"], { home, cwd });
    expect(code).toBe(1);
    for (const finding of [
      "sets hooksConfig.enabled to false",
      "hooksConfig.disabled in",
      "extension switched off here",
      "sets disableAllHooks, so Copilot CLI",
      "hookyard.json, the forwarders are missing or altered",
      "Native and untraced: a preToolUse hook",
      "Cursor is not governed",
      "Found 5 problems.",
    ]) {
      expect(stdout).toContain(finding);
    }
  });

  it("leaves Cursor's calls to Claude Code's commands alone, even with the device gone", async () => {
    const { home, read, install } = await userWith({});
    await install("claude-code", "--fail-closed");
    await deviceIn(home).killWithSupervisor();

    for (const event of ["SessionStart", "UserPromptSubmit"]) {
      const { command } = JSON.parse(read(".claude/settings.json")).hooks[event][0].hooks[0];
      const run = promisify(execFile)("/bin/sh", ["-c", command]);
      run.child.stdin?.end(JSON.stringify({ hook_event_name: "sessionStart", session_id: "s", cursor_version: "3" }));
      expect(await run).toEqual({ stdout: "", stderr: "" });
    }
  });
});

it("imports a hook from Codex's config.toml, which then stops a patch", async () => {
  const config = `[[hooks.PreToolUse]]
matcher = "apply_patch"
hooks = [{ type = "rule", touches = "secret.txt", reason = "Not that file." }]`;
  const { tenant, home } = await userWith({ ".codex/config.toml": config });
  expect((await tenant.cli(["import", ".codex/config.toml"], { home })).stdout).toContain("Imported 1 hook");

  const tool_input = { command: "*** Begin Patch\n*** Add File: secret.txt\n+x\n*** End Patch" };
  const event = nativePayload("codex", "PreToolUse.apply_patch.add", { tool_input });
  expect((await tenant.request("POST", "/v1/events/codex/PreToolUse", event)).text).toContain("Not that file.");
});
