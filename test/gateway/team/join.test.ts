import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { runCli } from "../../support/cli.ts";
import { fire } from "../../support/forwarders.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { bash } from "../../support/payloads.ts";
import { scratchDir } from "../../support/scratch.ts";
import { deviceIn, devicesIn } from "../../support/supervised.ts";
import { invite, joinTeam, newHome, standInManager } from "../../support/team.ts";
import { until } from "../../support/wait.ts";

const gateway = sharedGateway();
const isGuarded = async (home) => (await fire(home, "PreToolUse", bash("git push"))).includes('"deny"');
const filesIn = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));

async function team(...args) {
  const tenant = await gateway.tenant();
  await tenant.hook({ handler: { type: "rule", runs: "git push" } });
  return { tenant, token: await invite(tenant, ["dev", ...args]) };
}

describe.concurrent("join", () => {
  it("says what it would trust, changes nothing without a yes, and with one guards the machine", async () => {
    const { tenant, token } = await team();
    const home = newHome();
    const args = ["join", tenant.url, token, "--no-service"];

    const unanswered = await runCli(args, { home });
    expect(unanswered).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes") });
    for (const fact of [tenant.url, token.slice(-64), "rewrite tool calls", "switch hooks off", "claude-code"]) {
      expect(unanswered.stdout).toContain(fact);
    }
    expect(readdirSync(home)).toEqual([".claude"]);

    expect((await runCli(args, { home, stdin: "y\r\n" })).stdout).toContain("as the device dev.");
    expect(await isGuarded(home)).toBe(true);
    expect((await deviceIn(home).status()).judge).toBe("device");
    expect(readdirSync(home).sort()).toEqual([".claude", ".hookyard"]);

    const { ingestKey, deviceKey } = deviceIn(home).connection;
    const keys = filesIn(home).flatMap((file) => readFileSync(file, "latin1").match(/hy_\w{77}/g) ?? []);
    expect(new Set(keys)).toEqual(new Set([ingestKey, deviceKey]));
    expect((await runCli(args, { home: newHome(), stdin: "y\n" })).stderr).toContain("used up");
  });

  it("keeps the device when it is run again, and spends nothing", async () => {
    const { tenant, token } = await team("--uses", "2");
    const { home, device, publishers } = await joinTeam(tenant, token);
    const { connection, pid } = deviceIn(home);
    expect(publishers).toEqual([token.slice(-64)]);

    // Another admin's invite brings their publisher, which the first does not replace.
    const later = await invite(tenant, ["other"]);
    for (const each of [later, token]) {
      expect(await joinTeam(tenant, each, { home })).toMatchObject({ device, publishers: [later.slice(-64)] });
    }
    expect(deviceIn(home).connection).toEqual(connection);
    expect(deviceIn(home).pid).toBe(pid);
    expect((await tenant.api.list("/v1/invites")).map(({ used }) => used)).toEqual([1, 0]);
  });

  it.for([
    ["the agent's settings are damaged", ".claude/settings.json", "{ damaged"],
    ["it fails before the keys are saved", ".hookyard/published", "a file in the folder's place"],
  ])("loses no invite if %s", async ([, file, text]) => {
    const { tenant, token } = await team();
    const home = newHome({ [file]: text });
    await expect(joinTeam(tenant, token, { home })).rejects.toThrow("the same command again");
    expect(readFileSync(join(home, file), "utf8")).toBe(text);

    rmSync(join(home, file));
    expect((await joinTeam(tenant, token, { home })).device).toBe("dev");
    expect(await isGuarded(home)).toBe(true);
    expect(await tenant.api.list("/v1/keys")).toHaveLength(3);
  });

  it("brings a removed machine back only with a new invite", async () => {
    const { tenant, token } = await team();
    const { home } = await joinTeam(tenant, token);
    await tenant.api.delete("/v1/devices/dev");
    await expect(joinTeam(tenant, token, { home })).rejects.toThrow("used up");
    expect(await isGuarded(home)).toBe(true);
    expect((await runCli(["doctor"], { home })).stdout).toMatch(/refuses the key.*\n +Join again with a new invite/);

    await joinTeam(tenant, await invite(tenant), { home });
    expect((await deviceIn(home).status()).link).toBe("connected");
  });

  it("leaves its owner able to approve a command that no publisher signed", async (context) => {
    const { tenant, token } = await team();
    await tenant.hook({ handler: { type: "command", command: "printf 'It %s' ran >&2; exit 2" } });
    const { home } = await joinTeam(tenant, token);

    expect((await runCli(["device", "trust"], { home, stdin: "y\n" })).stdout).toContain("Approved 1 of 1.");
    await context.expect.poll(() => fire(home, "PreToolUse", bash("ls")), { timeout: 20_000 }).toContain("It ran");
  });

  it("names what is wrong with a token", async () => {
    const { tenant, token } = await team();
    await expect(joinTeam(tenant, token.slice(0, -3))).rejects.toThrow("not a whole invite");
    await expect(joinTeam(tenant, tenant.adminKey)).rejects.toThrow("This is a key");

    const [swapped, login] = await Promise.all([
      runCli(["join", token, tenant.url]),
      runCli(["login", tenant.url], { stdin: token }),
    ]);
    expect(swapped.stderr).toBe("error: The gateway's URL comes first: hookyard join URL TOKEN\n");
    expect(login.stderr).toBe(`error: That is an invite. Run: hookyard join ${tenant.url} TOKEN\n`);
  });
});

describe.concurrent.runIf(process.platform === "linux")("the service", () => {
  it("leaves alone a user's own service of the same name", async ({ onTestFinished }) => {
    const { tenant, token } = await team();
    const unit = ".config/systemd/user/hookyard-device.service";
    const text = "[Service]\nExecStart=/usr/local/bin/hookyard device\n";
    const home = newHome({ [unit]: text });
    const options = { home, env: standInManager().env };

    const joined = await runCli(["join", tenant.url, token, "--yes"], options);
    onTestFinished(() => devicesIn(home).forEach((device) => void device.stop()));
    expect(joined).toMatchObject({ code: 0, stderr: expect.stringContaining("a service of your own") });
    expect((await runCli(["uninstall"], options)).code).toBe(0);
    expect(readFileSync(join(home, unit), "utf8")).toBe(text);
  });

  it("starts the device as it would at login, and goes with uninstall", async ({ onTestFinished }) => {
    const { tenant, token } = await team();
    const manager = standInManager();
    const home = join(scratchDir(), "a user's home");
    mkdirSync(join(home, ".claude"), { recursive: true });
    const options = { home, env: { ...manager.env, NO_PROXY: "kept.example" } };
    const unit = join(home, ".config/systemd/user/hookyard-device.service");

    const joined = await runCli(["join", tenant.url, token, "--yes"], options);
    onTestFinished(() => devicesIn(home).forEach((device) => void device.stop()));
    expect(joined).toMatchObject({ code: 0, stderr: "" });
    expect(manager.calls()).toEqual(["--user enable --now hookyard-device.service"]);

    await deviceIn(home).killWithSupervisor();
    const [, script] = /^ExecStart=\/bin\/sh "(.*)"$/m.exec(readFileSync(unit, "utf8"));
    const service = spawn("/bin/sh", [script], { env: {}, stdio: "ignore", detached: true });
    onTestFinished(() => void process.kill(-service.pid));
    await until(() => deviceIn(home).status(), "the service to start the device");
    expect(await isGuarded(home)).toBe(true);
    expect(readFileSync(`/proc/${deviceIn(home).pid}/environ`, "utf8")).toContain("NO_PROXY=kept.example");

    expect((await runCli(["uninstall"], options)).stdout).toContain(`Removed the service ${unit}.`);
    expect(manager.calls().at(-1)).toBe("--user disable --now hookyard-device.service");
    expect([unit, script, join(home, ".hookyard/published", tenant.id)].filter(existsSync)).toEqual([]);
  });

  it("is not needed: where nothing can start it, join warns and guards the machine", async () => {
    const { tenant, token } = await team();
    const { env } = standInManager("echo 'Failed to connect to bus' >&2; exit 1");
    const home = newHome();
    const { code, stderr } = await runCli(["join", tenant.url, "--yes"], {
      home,
      env: { ...env, HOOKYARD_INVITE: token },
    });
    expect([code, stderr]).toEqual([0, expect.stringContaining("Failed to connect to bus")]);
    expect(await isGuarded(home)).toBe(true);
  });
});
