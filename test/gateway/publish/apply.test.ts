import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { prepareDevice } from "../../support/device.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { installedFor } from "../../support/installed-device.ts";
import { bash } from "../../support/payloads.ts";
import { denying, GUARD, hooksFile, policyFolder, publisherOf, trustingDevice } from "../../support/policy-folder.ts";
import { until } from "../../support/wait.ts";

const EXAMPLE = fileURLToPath(new URL("../../../examples/team-policy", import.meta.url));
const rule = (runs: string, more = {}) => ({ name: "rule", type: "rule", runs, ...more });

async function setUp() {
  const tenant = await sharedGateway().tenant();
  return { tenant, admin: publisherOf(tenant) };
}

describe.concurrent("hookyard apply", () => {
  it("guards a machine with the example folder, with no approval, whichever side judges", async (context) => {
    const { tenant, admin } = await setUp();
    const applied = await admin.cli("apply", EXAMPLE);
    expect(applied.stdout).toMatch(/3 tests passed.\nPublished "team-policy" as version 2: 2 hooks and 1 file/);

    const device = await trustingDevice(context, tenant, admin);
    expect((await device.send("PreToolUse", bash("./deploy production"))).text).toContain("release pipeline");
    expect((await device.send("PreToolUse", bash("git push --force"))).text).toContain("need a review");
    expect((await device.send("PreToolUse", bash("ls"))).text).toBe("");

    await until(async () => (await device.owner.status()).online, "the device's socket");
    const remote = await tenant.send("PreToolUse", bash("./deploy production"), { key: device.connection.ingestKey });
    expect(remote.text).toContain("release pipeline");
    expect((await device.owner.status()).pendingApprovals).toEqual([]);
  });

  it.for(["device", "gateway"])(
    "switches whole, with no event unguarded, while the %s judges",
    async (judge, context) => {
      const { tenant, admin } = await setUp();
      await tenant.api.patch("/v1/settings", { judge });
      const script =
        'read -r a <"$CLAUDE_PLUGIN_ROOT/a"; read -r b <"$CLAUDE_PLUGIN_ROOT/b"; echo "<$a$b$1>" >&2; exit 2';
      const folder = policyFolder("", { "guard.sh": script });
      const publish = (n: number) => {
        for (const file of ["a", "b"]) folder.write(file, `${n}\n`);
        folder.write("hooks/hooks.json", hooksFile({ ...GUARD, command: `${GUARD.command} ${n}` }));
        return admin.run("apply", folder.dir);
      };
      await publish(1);
      const device = await trustingDevice(context, tenant, admin);
      await device.comesToSay("<111>");

      const heard = new Set<string>();
      const sending = until(async () => heard.add(/<.*>|$/.exec(await device.says())?.[0] ?? "").has("<222>"));
      await Promise.all([publish(2), sending]);
      expect([...heard]).toEqual(["<111>", "<222>"]);
    },
  );

  it("replaces what the folder published, edits too, and leaves the other hooks alone", async () => {
    const { tenant, admin } = await setUp();
    const other = await tenant.hook({ handler: { type: "rule", runs: "sudo" } });
    const folder = policyFolder("first", { "hooks/hooks.json": hooksFile(GUARD, rule("rm")) });
    const { version } = await admin.run("apply", folder.dir);
    expect(await admin.run("apply", folder.dir)).toMatchObject({ version, changes: [], files: [], uploadedBytes: 0 });

    const path = `/v1/hooks/${(await tenant.api.list("/v1/hooks"))[1].id}`;
    const edit = await tenant.request("PATCH", path, { handler: { command: "true" } });
    expect([edit.status, edit.json.error.message]).toEqual([409, expect.stringContaining("hookyard apply")]);
    expect((await tenant.request("POST", "/v1/hooks/import?source=team", hooksFile(GUARD))).status).toBe(409);
    await tenant.api.patch(path, { enabled: false });

    folder.write("hooks/hooks.json", hooksFile(GUARD));
    expect((await admin.run("apply", folder.dir)).version).toBe(version + 2);
    expect(await tenant.api.list("/v1/hooks")).toMatchObject([{ id: other.id }, { name: "guard", enabled: true }]);

    folder.write("hooks/hooks.json", { hooks: { PreToolUs: [{ hooks: [GUARD] }] } });
    expect((await admin.cli("apply", folder.dir)).stderr).toMatch(/"PreToolUs".*would remove the hook "guard"/s);
    folder.write("hooks/hooks.json", { hooks: {} });
    await admin.run("apply", folder.dir);
    expect(await tenant.api.list("/v1/hooks")).toMatchObject([{ id: other.id }]);
    expect(await tenant.api.list("/v1/folders")).toEqual([]);
  });

  it("sends machines a large file whole, and no hooks file, test or private file", async (context) => {
    const { tenant, admin } = await setUp();
    const folder = policyFolder("", {
      "guard.sh": 'cd "$CLAUDE_PLUGIN_ROOT"; echo $(find . -type f | sort) $(wc -c <"a b/large") >&2; exit 2',
      "a b/large": randomBytes(4_500_000),
      empty: "",
      ".env": "TOKEN=mine",
      ".envrc": "export TOKEN=mine",
      "a b/.npmrc": "_authToken=mine",
      ".claude/settings.local.json": { env: { TOKEN: "mine" } },
      ".venv/pyvenv.cfg": "home = /usr/bin",
      "tests/own.json": {},
    });
    expect((await admin.run("apply", folder.dir)).uploadedBytes).toBeGreaterThan(4_500_000);
    const device = await trustingDevice(context, tenant, admin);
    expect(await device.says()).toContain("./.claude-plugin/plugin.json ./a b/large ./empty ./guard.sh 4500000");

    folder.write("guard.sh", denying("second"));
    expect((await admin.run("apply", folder.dir)).uploadedBytes).toBeLessThan(2000);
  });

  it("runs a Node script as it was tested, whatever package.json a machine's home has", async (context) => {
    const { tenant, admin } = await setUp();
    const folder = policyFolder("", {
      "guard.sh": `exec "${process.execPath}" "$CLAUDE_PLUGIN_ROOT/guard.js"`,
      "guard.js": 'console.error(require("node:path").basename("/by/node")); process.exit(2);',
    });
    await admin.run("apply", folder.dir);
    const device = await trustingDevice(context, tenant, admin);
    writeFileSync(join(device.home, "package.json"), '{"type": "module"}');
    expect(await device.says()).toContain('"deny"');
  });

  it("keeps a plugin's data folder over its versions, and nothing that a script did to the signed files", async (context) => {
    const { tenant, admin } = await setUp();
    const folder = policyFolder("", {
      "guard.sh": `echo kept >"$CLAUDE_PLUGIN_DATA/note"; echo edited >"$CLAUDE_PLUGIN_ROOT/list"; ${denying("first")}`,
      list: "signed",
    });
    await admin.run("apply", folder.dir);
    const device = await trustingDevice(context, tenant, admin);
    await device.comesToSay("first");
    folder.write("guard.sh", 'echo $(cat "$CLAUDE_PLUGIN_DATA/note" "$CLAUDE_PLUGIN_ROOT/list") >&2; exit 2');
    await admin.run("apply", folder.dir);
    await device.comesToSay("kept signed");
  });

  it("shows the difference and a backtest in a dry run, and changes nothing", async () => {
    const { tenant, admin } = await setUp();
    const folder = policyFolder("first", {
      "hooks/hooks.json": hooksFile(GUARD, rule("rm", { except: { runs: "rm -i" } })),
    });
    const { version } = await admin.run("apply", folder.dir);
    for (const line of ["rm -i x", "curl x", "ls"]) await tenant.trace(await tenant.send("PreToolUse", bash(line)));

    folder.write("guard.sh", denying("second"));
    folder.write("hooks/hooks.json", hooksFile(GUARD, rule("rm"), rule("curl", { name: "new" })));
    // With another home, so with no publisher's key.
    const { stdout } = await tenant.cli(["apply", folder.dir, "--dry-run"]);
    expect(stdout).toContain("changed  file  guard.sh");
    expect(stdout).toContain('hooks "rule" changed\n  - handler.except.runs: "rm -i"');
    expect(stdout).toContain('"rule" would have blocked 1 of 3 events');
    expect(stdout).toContain('"new" would have blocked 1 of 3 events');
    expect((await tenant.api.list("/v1/versions"))[0].version).toBe(version);
  });

  it("publishes nothing of a folder whose tests fail", async () => {
    const { tenant, admin } = await setUp();
    const folder = policyFolder("first", { "tests/ls.json": { event: bash("ls"), expect: "none" } });
    expect(await admin.cli("apply", folder.dir)).toMatchObject({ code: 1, stdout: expect.stringContaining("FAIL") });
    expect(await tenant.api.list("/v1/hooks")).toEqual([]);
  });

  it("runs nothing on a machine that trusts no publisher, until its owner does", async (context) => {
    const { tenant, admin } = await setUp();
    await admin.run("apply", policyFolder().dir);
    const { device } = await installedFor(context, tenant);
    const answer = (await device.send("PreToolUse")).text;
    expect(answer).toContain("trusts no publisher");
    expect(answer).not.toContain("first");

    const fault = async () => (await device.status()).policy.fault;
    expect(await until(fault)).toContain("trusts no publisher");

    await tenant.cli(["publishers", "trust", admin.fingerprint], { home: device.home });
    expect((await device.send("PreToolUse")).text).toContain("first");
    await until(async () => (await fault()) === undefined, "the end of the fault");
  });

  it("reaches a device that only holds a lease, for its background commands too", async (context) => {
    const { tenant, admin } = await setUp();
    const noting = {
      ...GUARD,
      name: "note",
      command: `${GUARD.command} >"$CLAUDE_PROJECT_DIR/note" 2>&1`,
      async: true,
    };
    const folder = policyFolder("first", { "hooks/hooks.json": hooksFile(GUARD, noting) });
    await admin.run("apply", folder.dir);
    const device = await prepareDevice(tenant);
    context.onTestFinished(() => device.stop());
    await tenant.cli(["publishers", "trust", admin.fingerprint, "--tenant", tenant.id], { home: device.home });
    await device.start();
    const says = async () => (await tenant.send("PreToolUse", undefined, { key: device.ingestKey })).text;
    expect(await says()).toContain("first");
    const note = join(device.root, "note");
    await until(() => existsSync(note) && readFileSync(note, "utf8") === "first\n", "the background command");

    folder.write("guard.sh", denying("second"));
    await admin.run("apply", folder.dir);
    await until(async () => (await says()).includes("second"), "the second version");
  });
});

describe.concurrent("rolling a folder back", () => {
  it("takes no key for one step, and a publisher's signature for more", async (context) => {
    const { tenant, admin } = await setUp();
    const folder = policyFolder();
    const versions = [];
    for (const words of ["first", "second", "third"]) {
      folder.write("guard.sh", denying(words));
      versions.push((await admin.run("apply", folder.dir)).version);
    }
    const device = await trustingDevice(context, tenant, admin);
    await device.comesToSay("third");

    await tenant.api.post(`/v1/versions/${versions[1]}/rollback`);
    await device.comesToSay("second");

    const unsigned = await tenant.request("POST", `/v1/versions/${versions[0]}/rollback`);
    expect([unsigned.status, unsigned.json.error.message]).toEqual([409, expect.stringContaining("hookyard rollback")]);
    expect((await publisherOf(tenant).cli("rollback", `${versions[0]}`)).stderr).toContain("cannot come back");
    await admin.run("rollback", `${versions[0]}`);
    await device.comesToSay("first");

    await admin.run("rollback", `${versions[2]}`);
    await device.comesToSay("third");
  });
});
