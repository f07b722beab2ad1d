import { execFile, execSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  cpSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { parse } from "jsonc-parser";
import { describe, expect, it } from "vitest";
import type { ForwardingPlan } from "../../shared/protocol/claude-code.ts";
import type { HookDefinition } from "../../shared/protocol/hook.ts";
import type { Key } from "../../shared/protocol/key.ts";
import { CLI, runCli } from "../support/cli.ts";
import { deviceFor, hooksOn, startDevice } from "../support/device.ts";
import { fire } from "../support/forwarders.ts";
import { sharedGateway } from "../support/gateway.ts";
import { scratchDir } from "../support/scratch.ts";
import { deviceIn } from "../support/supervised.ts";
import { until } from "../support/wait.ts";

const OWN_HOOK = '{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "node own.js" }] }';
const HANDLER = { type: "http", url: "http://127.0.0.1:1/unused" } as const;

async function userWith(settings?: string | object, projectFiles?: Record<string, string | object>) {
  const tenant = await sharedGateway().tenant();
  const home = scratchDir(settings === undefined ? {} : { ".claude/settings.json": settings });
  const cwd = scratchDir(projectFiles);
  const file = join(home, ".claude/settings.json");
  const run = (args: string[], env?: Record<string, string | undefined>) => tenant.cli(args, { home, cwd, env });
  return {
    tenant,
    home,
    cwd,
    file,
    run,
    install: (...args: string[]) => run(["install", "claude-code", ...args]),
    read: () => readFileSync(file, "utf8"),
  };
}

describe.concurrent("install", () => {
  it.each([
    [
      "tabs, CRLF and a BOM",
      `\uFEFF{\r\n\t"model": "opus",\r\n\t"hooks": {\r\n\t\t"Stop": [${OWN_HOOK}]\r\n\t}\r\n}\r\n`,
    ],
    ["one line", '{"env":{"BIG":"1"},"n":9007199254740993,"hooks":{"Stop":[]},"allowedHttpHookUrls":[]}'],
    ["comments", '{\n    // mine\n    "model": "opus", // too\n}\n'],
    ["nothing", ""],
  ])("keeps a file with %s, changes nothing the second time, and uninstall restores it", async (_, original) => {
    const { install, run, read, file } = await userWith(original);
    chmodSync(file, 0o640);

    expect((await install()).code).toBe(0);
    const installed = read();
    expect(parse(installed.replace("\uFEFF", "")).hooks.PreToolUse).toHaveLength(1);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    for (const line of original.split("\n").filter((line) => /mine|model/.test(line) && original.includes("\n"))) {
      expect(installed).toContain(line);
    }

    expect((await install()).stdout).toContain("is up to date");
    expect(read()).toBe(installed);

    await run(["uninstall"]);
    expect(read()).toBe(original);
    expect(statSync(file).mode & 0o777).toBe(0o640);
  });

  it("leaves no file where there was none, and keeps a link a link", async () => {
    const { install, run, file, home } = await userWith();
    await install();
    await run(["uninstall", "claude-code"]);
    expect(existsSync(file)).toBe(false);

    writeFileSync(join(home, "dotfile"), "{}");
    symlinkSync(join(home, "dotfile"), file);
    await install();
    expect(lstatSync(file).isSymbolicLink()).toBe(true);
    expect(readFileSync(join(home, "dotfile"), "utf8")).toContain("PreToolUse");
  });

  it("writes through a link to a file that is not there yet, and uninstall leaves the link", async () => {
    const { install, run, file, home } = await userWith();
    mkdirSync(join(home, ".claude"));
    symlinkSync("../dotfiles/claude.json", file);

    await install();
    expect(lstatSync(file).isSymbolicLink()).toBe(true);
    expect(readFileSync(join(home, "dotfiles/claude.json"), "utf8")).toContain("PreToolUse");
    await run(["uninstall"]);
    expect([lstatSync(file).isSymbolicLink(), existsSync(file)]).toEqual([true, false]);
  });

  it("keeps a hard link one file", async () => {
    const { install, run, read, file, home } = await userWith("{ }");
    const twin = join(home, "dotfile");
    linkSync(file, twin);
    chmodSync(file, 0o640);

    await install();
    expect(readFileSync(twin, "utf8")).toContain("PreToolUse");
    expect(statSync(twin).mode & 0o777).toBe(0o600);
    await run(["uninstall"]);
    expect([read(), statSync(file).nlink, statSync(file).mode & 0o777]).toEqual(["{ }", 2, 0o640]);
  });

  it.skipIf(process.getuid?.() !== 0)("keeps the owner of a file that root edits", async () => {
    const { install, file, read } = await userWith({});
    chownSync(file, 1234, 5678);
    await install();
    expect(read()).toContain("PreToolUse");
    expect(statSync(file)).toMatchObject({ uid: 1234, gid: 5678 });
  });

  it("refuses by name a link that leads to itself, and makes no key", async () => {
    const { install, file, home, tenant } = await userWith();
    mkdirSync(join(home, ".claude"));
    symlinkSync(file, file);

    expect(await install()).toMatchObject({ code: 1, stderr: expect.stringContaining(`Cannot change ${file}`) });
    expect(readdirSync(join(home, ".claude"))).toEqual(["settings.json"]);
    expect(await tenant.api.list("/v1/keys")).toHaveLength(1);
  });

  it("writes forwarders that outlast an upgrade of Node and of Hookyard", async () => {
    const { tenant, home, read } = await userWith();
    const at = (path: string) => join(home, path);
    const link = (version: string) => {
      for (const [name, path] of Object.entries({ node: "node", hookyard: "dist/cli.js" })) {
        rmSync(at(`bin/${name}`), { force: true });
        symlinkSync(at(`${version}/${path}`), at(`bin/${name}`));
      }
    };
    cpSync(dirname(CLI), at("v1/dist"), { recursive: true });
    cpSync(process.execPath, at("v1/node"));
    writeFileSync(at("v1/package.json"), '{"type": "module"}');
    symlinkSync(resolve("node_modules"), at("v1/node_modules"));
    mkdirSync(at("bin"));
    link("v1");
    const env = { ...tenant.env, HOME: home, PATH: at("bin") };
    await promisify(execFile)(at("bin/node"), [at("bin/hookyard"), "install", "claude-code"], { env, cwd: home });

    const { command } = JSON.parse(read()).hooks.SessionStart[0].hooks[0];
    const startSession = async (PATH: string) => {
      const run = promisify(execFile)("/bin/sh", ["-c", command], { env: { HOME: home, PATH }, cwd: home });
      run.child.stdin?.end(JSON.stringify({ hook_event_name: "SessionStart", session_id: "s", cwd: home }));
      expect((await run).stderr).toBe("");
    };

    // The links move on, as under Homebrew. Then all moves, as under nvm.
    renameSync(at("v1"), at("v2"));
    link("v2");
    await startSession("/nonexistent");
    renameSync(at("bin"), at("new-bin"));
    await startSession(at("new-bin"));
    await expect.poll(() => tenant.api.list("/v1/traces")).toHaveLength(2);
    expect((await deviceIn(home).status())?.program.path).toBe(at("v2/dist/hookyard-device.js"));
  });

  it("uninstall keeps what was changed since", async () => {
    const { install, run, read, file } = await userWith({ allowedHttpHookUrls: ["https://example.com/*"] });
    await install();
    const settings = JSON.parse(read());
    expect(settings.allowedHttpHookUrls).toHaveLength(2);
    settings.hooks.Stop.push(JSON.parse(OWN_HOOK));
    settings.hooks.PreToolUse[0].hooks.push(HANDLER);
    writeFileSync(file, JSON.stringify({ ...settings, model: "opus" }, null, 2));

    await run(["uninstall"]);
    const hooks = { PreToolUse: [{ hooks: [HANDLER] }], Stop: [JSON.parse(OWN_HOOK)] };
    expect(read()).toBe(
      JSON.stringify({ allowedHttpHookUrls: ["https://example.com/*"], hooks, model: "opus" }, null, 2),
    );
  });

  it("turns an admin key into an ingest and a device key of one name, once, and leaves both out of the settings", async () => {
    const { install, read, tenant, home } = await userWith();
    await install();
    await install();

    const keys = (await tenant.api.list<Key>("/v1/keys")).filter(({ scope }) => scope !== "admin");
    expect(keys.map(({ scope }) => scope).sort()).toEqual(["device", "ingest"]);
    expect(keys[0]?.device).toBe(keys[1]?.device);
    expect(read()).not.toMatch(new RegExp(`hy_|${tenant.url}`));
    const { ingestKey, token } = deviceIn(home).connection;
    const whose = (key: string) => tenant.request("GET", "/v1/whoami", undefined, { key });
    expect([(await whose(ingestKey)).json.key.scope, (await whose(token)).status]).toEqual(["ingest", 401]);
  });

  it.each([
    ['{\n"model": "opus"\n"env": {}}', /not valid JSON at line 3, column 1: a comma is missing/],
    ["[]", /must hold a JSON object/],
    ['{"hooks": {"Stop": {}}}', /"hooks.Stop" must be a list/],
  ])("refuses the file %j, and changes nothing", async (original, message) => {
    const { install, read, tenant } = await userWith(original);
    expect(await install()).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
    expect(read()).toBe(original);
    expect(await tenant.api.list("/v1/keys")).toHaveLength(1);
  });

  it.each(["latin1", "utf16le"] as const)("refuses a file in %s, which it could not write back", async (encoding) => {
    const { install, file } = await userWith({});
    const original = Buffer.from(`${encoding === "utf16le" ? "\uFEFF" : ""}{"env": {"CITY": "Zürich"}}`, encoding);
    writeFileSync(file, original);

    expect(await install()).toMatchObject({ code: 1, stderr: expect.stringContaining("UTF-8") });
    expect(readFileSync(file)).toEqual(original);
  });

  it("edits the last of two members with one name, which is the one that the client reads", async () => {
    const original = `{"hooks": {"Stop": [${OWN_HOOK}, ${OWN_HOOK}]}, "hooks": {"Stop": [${OWN_HOOK}]}}`;
    const { install, run, read, file } = await userWith(original);
    await install();
    expect(JSON.parse(read()).hooks.PreToolUse).toHaveLength(1);

    writeFileSync(file, `${read()}\n`);
    await run(["uninstall"]);
    expect(read()).toBe(`${original}\n`);
  });

  it("keeps another gateway's URL pattern that was added since", async () => {
    const { install, run, read, file } = await userWith({ allowedHttpHookUrls: [] });
    await install();
    const [settings, other] = [JSON.parse(read()), "https://example.com/v1/events/claude-code/*"];
    settings.allowedHttpHookUrls.push(other);
    writeFileSync(file, JSON.stringify(settings));

    await run(["uninstall"]);
    expect(JSON.parse(read())).toEqual({ allowedHttpHookUrls: [other] });
  });

  it("carries --fail-closed over to a project's forwarders, which replace the user's", async () => {
    const { install } = await userWith();
    await install("--fail-closed");
    expect((await install("--settings", ".claude/settings.local.json")).stdout).toMatch(/PreToolUse.* will be blocked/);
  });

  it("keeps the device's name when it is run again", async () => {
    const { install } = await userWith();
    await install("--name", "laptop");
    expect((await install()).stdout).toMatch(/is up to date.*as the device laptop/s);
  });

  it("keeps a key out of any repository's shared file, and warns of a file that git would take", async () => {
    const { install, cwd } = await userWith();
    execSync("git init -q shop", { cwd });
    expect((await install("--settings", "shop/.claude/settings.json")).stderr).toContain("meant to be committed");

    const local = ["--settings", "shop/.claude/settings.local.json"];
    expect((await install(...local)).stderr).toContain("git does not ignore");
    writeFileSync(join(cwd, "shop/.gitignore"), "*.local.json");
    expect((await install(...local)).stderr).toBe("");
  });

  it("does not count a change as made if the file could not be written", async () => {
    const { install, run, file, home } = await userWith();
    await install();
    // Permissions do not stop root. This name leaves no room for that of a draft beside it.
    const unwritable = join(home, "x".repeat(255));
    renameSync(file, unwritable);
    symlinkSync(unwritable, file);

    expect((await run(["pause"])).code).toBe(1);
    expect((await run(["doctor"])).stdout).not.toContain("missing or altered");
  });

  it("refuses a device key, and to put a key into a project's shared file", async () => {
    const { install, run, tenant } = await userWith();
    const HOOKYARD_KEY = await tenant.key("device", "laptop");
    expect((await run(["install", "claude-code"], { HOOKYARD_KEY })).stderr).toContain("cannot send events");
    expect((await install("--settings", ".claude/settings.json")).stderr).toContain("meant to be committed");
  });
});

describe.concurrent("the forwarding plan", () => {
  const planFor = async (...hooks: Partial<HookDefinition>[]) => {
    const tenant = await sharedGateway().tenant();
    for (const hook of hooks) await tenant.hook({ handler: HANDLER, ...hook });
    const plan = await tenant.api.get<ForwardingPlan>("/v1/claude-code/forwarders");
    return {
      ...plan,
      optional: plan.events.map(({ event }) => event).filter((event) => /Worktree|Display/.test(event)),
      closed: plan.events.flatMap(({ event, closed }) => (closed ? [event] : [])),
    };
  };

  it("has every event but three, and is the same after an ordinary hook is added", async () => {
    const [empty, ordinary] = [await planFor(), await planFor({}, { event: "UserPromptSubmit" }, { event: "Stop" })];
    expect(empty).toMatchObject({ optional: [], closed: [], events: { length: 32 } });
    expect(ordinary.digest).toBe(empty.digest);
  });

  it("forwards worktree events only to hooks that do the job", async () => {
    const observed = await planFor({ event: "WorktreeCreate", mode: "non-blocking" }, { event: "WorktreeRemove" });
    expect(observed).toMatchObject({ optional: [], unreachable: { length: 2 } });
    expect((await planFor({ event: "WorktreeCreate" })).optional).toEqual(["WorktreeCreate"]);
    expect((await planFor({ event: "WorktreeCreate", project: "/srv/shop" })).optional).toEqual([]);
  });

  it("leaves worktrees to the client for one project's local hook, and in the cloud", async (context) => {
    const files = { ".claude/settings.local.json": { hooks: hooksOn("WorktreeCreate", "make-tree") } };
    const { tenant, device } = await deviceFor(context, { files });
    const { json } = await tenant.request("GET", "/v1/claude-code/forwarders", undefined, { key: device.ingestKey });
    expect((await device.status()).hooks).toHaveLength(1);
    expect(JSON.stringify(json)).not.toContain("Worktree");

    await tenant.hook({ event: "WorktreeCreate", handler: HANDLER });
    const cwd = scratchDir();
    await tenant.cli(["install", "claude-code", "--cloud"], { cwd });
    expect(readFileSync(join(cwd, ".claude/settings.json"), "utf8")).not.toContain("Worktree");
  });

  it("closes a gate only for a hook that is on, blocking and fail-closed", async () => {
    const onFailure = "block";
    const { closed } = await planFor(
      { event: "UserPromptSubmit", onFailure },
      { event: "PreCompact", onFailure, enabled: false },
      { event: "TaskCreated", onFailure, mode: "shadow" },
      { event: "Stop", onFailure },
    );
    expect(closed).toEqual(["UserPromptSubmit"]);
  });

  it.each(["admin", "ingest"])(
    "reaches a machine that was installed with an %s key, change after change",
    async (scope) => {
      const { tenant, home, run, read } = await userWith("{ }");
      await run(["install", "claude-code"], scope === "ingest" ? { HOOKYARD_KEY: await tenant.key("ingest") } : {});
      await fire(home, "SessionStart");

      for (const [index, event] of ["PreToolUse", "UserPromptSubmit", "PreCompact"].entries()) {
        await tenant.hook({ event, onFailure: "block", handler: HANDLER });
        const isClosed = () => read().match(/onFailure/g)?.length === index + 1;
        // The write waits for a device that holds the policy. One that only relays has to ask.
        if (scope === "admin") expect(isClosed()).toBe(true);
        else await until(isClosed, `a closed ${event}`);
      }
      await run(["uninstall"]);
      expect(read()).toBe("{ }");
    },
  );

  it("waits for all of an event's stages", async () => {
    const event = "UserPromptSubmit";
    const { events } = await planFor({ event }, { event, timeoutMs: 10_000 }, { event, stage: 1, timeoutMs: 20_000 });
    expect(events.find((each) => each.event === event)?.timeoutSeconds).toBe(52);
  });
});

describe.concurrent("login", () => {
  it("saves a key that the gateway accepts, and no other", async () => {
    const { url, adminKey } = await sharedGateway().tenant();
    const home = scratchDir();

    expect((await runCli(["login", url], { home, stdin: "hy_wrong\n" })).code).toBe(1);
    expect(existsSync(join(home, ".hookyard/profile.json"))).toBe(false);

    const { stdout } = await runCli(["login", `${url}/`], { home, stdin: ` ${adminKey}\r\n` });
    expect(stdout).not.toContain(adminKey);
    expect((await runCli(["install", "claude-code"], { home })).code).toBe(0);
  });
});

describe.concurrent("doctor", () => {
  it("finds nothing wrong after install, and lists the native hooks", async () => {
    const { install, run } = await userWith(`{"hooks": {"Stop": [${OWN_HOOK}]}}`);
    expect(await run(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("hookyard install") });

    await install();
    const { code, stdout } = await run(["doctor"]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/Native and untraced: the Stop hook .*\n.*"warm": true/);
  });

  it("names a guard whose script is not executable", async ({ expect }) => {
    const { install, run, tenant } = await userWith();
    const script = `${scratchDir({ "guard.sh": "exit 2" })}/guard.sh`;
    await tenant.hook({ name: "guard", handler: { type: "command", command: `${script} --strict` } });
    await install();
    expect((await run(["doctor"])).stdout).toContain(`Run: chmod +x ${script}`);

    chmodSync(script, 0o755);
    expect((await run(["doctor"])).stdout).not.toContain("chmod");
  });

  it("says when a repository's forwarders are stale, which a device's never are", async () => {
    const { install, run, tenant, cwd } = await userWith();
    await install();
    await install("--cloud");
    await tenant.hook({ event: "MessageDisplay", handler: HANDLER });
    expect((await run(["doctor"])).stdout.match(/\S+(?= are stale)/g)).toEqual([join(cwd, ".claude/settings.json")]);
  });

  it("names each thing that silences a forwarder", async () => {
    const { install, run, read, file, cwd } = await userWith({}, { ".claude/settings.local.json": {} });
    await install();

    const settings = JSON.parse(read());
    const copy = { type: "http", url: settings.hooks.PreToolUse[0].hooks[0].url };
    const local = { disableAllHooks: true, allowedHttpHookUrls: [], hooks: { PreToolUse: [{ hooks: [copy] }] } };
    writeFileSync(join(cwd, ".claude/settings.local.json"), JSON.stringify(local));
    settings.hooks.PreToolUse.push({ hooks: [{ type: "script" }] });
    writeFileSync(file, JSON.stringify({ ...settings, hooks: { ...settings.hooks, Stop: [], Stopp: [] } }));

    const { code, stdout } = await run(["doctor", "--json"], { CLAUDE_CODE_SIMPLE: "1" });
    const problems = JSON.parse(stdout).filter(({ status }: { status: string }) => status === "problem");
    const causes = ["for Stop are missing", "invalid entry", "Stopp", "disableAllHooks", "refuses", "replaces", "bare"];
    expect(code).toBe(1);
    expect(problems).toMatchObject(
      causes.map((cause) => ({ what: expect.stringContaining(cause), fix: expect.any(String) })),
    );
  });

  it.each([
    ['{"permissions": {"allow": "Bash"}}', /skips all of .* permissions\.allow/],
    ['{"model": "opus" /* mine */}', /skips all of .* not plain JSON/],
  ])("says, as install does, that the client skips the file %s", async (original, message) => {
    const { install, run } = await userWith(original);
    expect((await install()).stderr).toMatch(message);
    expect(await run(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringMatching(message) });
  });

  it("checks the lease, approvals and interpreters, and names the hooks that would gain from warm", async ({
    expect,
  }) => {
    const { install, run, tenant } = await userWith();
    await tenant.hook({ name: "audit", handler: { type: "command", command: "node audit.js" } });
    await tenant.hook({ name: "plugged", handler: { type: "command", command: '"$CLAUDE_PLUGIN_ROOT"/a.sh' } });
    await install("--name", "laptop");
    const device = await startDevice(tenant, { name: "laptop", hooks: hooksOn("Stop", "no-such-ruby check.rb") });
    await device.stop();

    await expect.poll(async () => (await run(["doctor"])).stdout).toContain("The device laptop is offline");
    const { stdout } = await run(["doctor"]);
    expect(stdout).toMatch(/"audit" is not trusted.*\n.*hookyard device trust/);
    expect(stdout.match(/"\w+"(?= comes from a plugin, and runs twice)/g)).toEqual(['"plugged"']);
    expect(stdout).toContain("starts no-such-ruby, which is not on the PATH");
    expect(stdout).toMatch(/"audit" starts an interpreter for every event.\n.*"warm": true/);
  });
});
