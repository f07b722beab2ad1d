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
import type { Key } from "../../shared/protocol/key.ts";
import { HANDLER, OWN_HOOK, userWith } from "../support/claude-user.ts";
import { CLI, runCli } from "../support/cli.ts";
import { sharedGateway } from "../support/gateway.ts";
import { scratchDir } from "../support/scratch.ts";
import { deviceIn } from "../support/supervised.ts";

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

  it("writes forwarders that outlast an upgrade of Node and of Hookyard", async (context) => {
    const { tenant, home, read } = await userWith();
    const at = (path: string) => join(home, path);
    const link = (version: string) => {
      for (const [name, path] of Object.entries({ node: "bin/node", hookyard: "dist/cli.js" })) {
        rmSync(at(`bin/${name}`), { force: true });
        symlinkSync(at(`${version}/${path}`), at(`bin/${name}`));
      }
    };
    cpSync(dirname(CLI), at("v1/dist"), { recursive: true });
    cpSync(process.execPath, at("v1/bin/node"));
    // Some builds of Node load their libraries from beside that folder.
    symlinkSync(resolve(process.execPath, "../../lib"), at("v1/lib"));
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
    await context.expect.poll(() => tenant.api.list("/v1/traces")).toHaveLength(2);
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
