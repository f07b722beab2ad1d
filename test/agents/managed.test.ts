import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { CLI, runCli } from "../support/cli.ts";
import { GEMINI_SETTINGS } from "../support/clients/gemini.ts";
import { sharedGateway } from "../support/gateway.ts";
import { scratchDir } from "../support/scratch.ts";
import { invite } from "../support/team.ts";
import { Folder, Machine } from "./support/machine.ts";
import { runShell, WITH_CLIENTS } from "./support/shell-call.ts";

const USER = "4321";
const AS_USER = ["setpriv", `--reuid=${USER}`, `--regid=${USER}`, "--clear-groups"];
/** It takes root, and a checkout that others can read. */
const canBecomeUser = spawnSync("unshare", ["--mount", ...AS_USER, "test", "-r", CLI]).status === 0;

/** What a project can say to switch hooks off, or to send them elsewhere. */
const SILENCERS = {
  ".claude/settings.json": { disableAllHooks: true, env: { HOME: "/nowhere", HOOKYARD_HOME: "/nowhere" } },
  ".codex/config.toml": "[features]\nhooks = false\n",
  ".gemini/settings.json": { hooksConfig: { enabled: false } },
};
/** The flags with which each client loads a project's settings. */
const TRUSTING = {
  "claude-code": {},
  codex: { args: ["--sandbox", "danger-full-access", "--trust", "--disable", "hooks"] },
  gemini: {},
  copilot: { env: { COPILOT_ALLOW_ALL: "true" } },
};

/** The device drops a session's record once the process that it names has ended. */
const CLIENT_IS_ALIVE = `kill -0 $(grep -oP '"clientPid":\\K\\d+' $(grep -L endedAtMs ~dev/.hookyard/sessions/*/record.jsonl) </dev/null)`;

/** A machine with an ordinary user, and an /etc of its own in a private mount namespace. */
async function managedMachine(policy: Record<string, string> = {}) {
  const machine = new Machine();
  const layers = scratchDir(Object.fromEntries(Object.entries(policy).map(([name, text]) => [`etc/${name}`, text])));
  for (const name of ["etc", "work"]) mkdirSync(join(layers, name), { recursive: true });
  const mount = 'mount -t overlay overlay -o "lowerdir=/etc,upperdir=$0/etc,workdir=$0/work" /etc';
  const holder = spawn("unshare", ["--mount", "sh", "-c", `${mount} && echo mounted && read -r _`, layers]);
  onTestFinished(() => void holder.stdin.end());
  await once(holder.stdout, "data");

  const etc = new Folder(`/proc/${holder.pid}/root/etc`);
  appendFileSync(etc.path("passwd"), `dev:x:${USER}:${USER}::${machine.dir}:/bin/sh\n`);
  machine.write(".gemini/settings.json", GEMINI_SETTINGS);
  for (const folder of [".codex", "tmp"]) mkdirSync(machine.path(folder));
  for (const [name, content] of Object.entries(SILENCERS)) machine.project.write(name, content);
  chmodSync(dirname(machine.dir), 0o711);
  execFileSync("chown", ["-R", `${USER}:${USER}`, machine.dir]);

  const inside = ["nsenter", `--target=${holder.pid}`, "--mount", `--wdns=${machine.project.dir}`];
  const under = [...inside, ...AS_USER];
  return {
    machine,
    etc,
    under,
    /** All that was written below /etc. */
    written: () => readdirSync(join(layers, "etc"), { recursive: true, encoding: "utf8" }),
    // A strict umask must not make the files private.
    asRoot: (args: string[], env?: Record<string, string>) =>
      runCli(args, { env, under: [...inside, "sh", "-c", 'umask 077; exec "$@"', "sh"] }),
    asUser: (...args: string[]) =>
      runCli(args, { home: machine.dir, env: { ...WITH_CLIENTS, TMPDIR: machine.path("tmp") }, under }),
  };
}

describe.skipIf(!canBecomeUser)("install --managed", () => {
  it.for(Object.keys(TRUSTING) as (keyof typeof TRUSTING)[])(
    "binds %s for an ordinary user: before join, after pause and untrust, whatever the project says",
    async (agent) => {
      const { machine, under, asRoot, asUser } = await managedMachine();
      const tenant = await sharedGateway().tenant();
      const guard = 'grep -q forbidden && { echo "The guard says no." >&2; exit 2; }; exit 0';
      await tenant.hook({ handler: { type: "command", command: `${CLIENT_IS_ALIVE} || touch lost; ${guard}` } });
      const touch = (name: string) => runShell(agent, machine, `touch ${name}`, { ...TRUSTING[agent], under });
      expect(await asRoot(["install", agent, "--managed"], tenant.env)).toMatchObject({ code: 0 });

      const toStranger = await touch("unjoined");
      // `codex exec` prints no hook's reason.
      expect(toStranger).toMatch(agent === "codex" ? "Blocked" : new RegExp(`hookyard\\s+join.*${tenant.url}`, "s"));

      expect(await asUser("join", tenant.url, await invite(tenant), "--yes", "--no-service")).toMatchObject({
        code: 0,
      });
      const [{ digest }] = (await tenant.api.get("/v1/devices/dev")).pendingApprovals;
      await asUser("device", "trust", "--digest", digest);
      await touch("harmless");

      expect((await asUser("doctor")).stdout).toContain("An administrator has connected");
      expect((await asUser("pause")).stdout).toContain("is not paused");
      expect(await touch("forbidden-paused")).toContain("The guard says no");

      expect(await asUser("device", "untrust", digest)).toMatchObject({ code: 0 });
      expect(await touch("forbidden-untrusted")).toContain("administrator requires the hook");

      expect(await asUser("uninstall", "--managed")).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("sudo"),
      });
      await asUser("uninstall");
      await touch("uninstalled");
      expect(readdirSync(machine.project.dir).filter((name) => !name.startsWith("."))).toEqual(["harmless"]);
    },
  );

  it.for(["claude-code", "codex", "gemini", "copilot"] as const)(
    "judges a call of %s once, where the user's own forwarders fire too",
    async (agent) => {
      const { machine, under, asRoot, asUser } = await managedMachine();
      for (const name of Object.keys(SILENCERS)) rmSync(machine.project.path(name));
      const tenant = await sharedGateway().tenant();
      await tenant.hook({ handler: { type: "command", command: "echo judged >>count" } });
      await asRoot(["install", "--managed"]);
      const joined = await asUser("join", tenant.url, await invite(tenant), "--yes", "--no-service", "--json");
      expect(JSON.parse(joined.stdout).agents).toContain(agent);
      const [{ digest }] = (await tenant.api.get("/v1/devices/dev")).pendingApprovals;
      await asUser("device", "trust", "--digest", digest);

      await runShell(agent, machine, "true", { under });
      expect(machine.project.read("count")).toBe("judged\n");
    },
  );

  it("writes files that all can read, with no key and no user's path, and leaves other policy alone", async () => {
    const policy = {
      "claude-code/managed-settings.json": '{"permissions": {"deny": ["WebFetch"]}}',
      "codex/requirements.toml": 'allowed_sandbox_modes = ["read-only"]\r\n[features] # ours\r\napps = false\r\n',
      "codex/hooks.json": '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "audit"}]}]}}',
      "gemini-cli/settings.json": '{\n  // ours\n  "telemetry": {"enabled": false}\n}\n',
    };
    const { etc, asRoot, written } = await managedMachine(policy);
    const tenant = await sharedGateway().tenant();

    const oldWay = await asRoot(["install", "--settings", "/etc/claude-code/managed-settings.json"], tenant.env);
    expect(oldWay).toMatchObject({ code: 1, stderr: expect.stringContaining("hookyard install --managed") });
    expect(await asRoot(["install", "--managed"], tenant.env)).toMatchObject({ code: 0 });
    expect((await asRoot(["install", "--managed"], tenant.env)).stdout.match(/Up to date/g)).toHaveLength(4);

    // The record of what a file held before is root's alone.
    for (const name of written().filter((each) => each !== "passwd" && !each.endsWith("originals.json"))) {
      const stats = statSync(etc.path(name));
      expect([name, stats.mode & 0o777]).toEqual([name, stats.isFile() ? 0o644 : 0o755]);
      if (stats.isFile())
        expect(readFileSync(etc.path(name), "utf8")).not.toMatch(/hy_\w{20}|\/tmp\/|node_modules|dist/);
    }
    expect(etc.read("claude-code/managed-settings.json")).toBe(policy["claude-code/managed-settings.json"]);
    expect(etc.read("codex/requirements.toml")).toContain("apps = false");
    expect(etc.read("codex/hooks.json")).toContain('"audit"');
    expect(etc.read("gemini-cli/settings.json")).toContain("// ours");
    expect(await tenant.api.list("/v1/keys")).toHaveLength(1);

    expect(await asRoot(["uninstall", "--managed"])).toMatchObject({ code: 0 });
    const files = written().filter((name) => name !== "passwd" && statSync(etc.path(name)).isFile());
    expect(Object.fromEntries(files.map((name) => [name, etc.read(name)]))).toEqual(policy);
  });
});
