import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { HANDLER, OWN_HOOK, userWith } from "../support/claude-user.ts";
import { hooksOn, startDevice } from "../support/device.ts";
import { scratchDir } from "../support/scratch.ts";

describe.concurrent("doctor", () => {
  it("finds nothing wrong after install, and lists the native hooks", async () => {
    const { install, run } = await userWith(`{"hooks": {"Stop": [${OWN_HOOK}]}}`);
    expect(await run(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("hookyard install") });

    await install();
    const { code, stdout } = await run(["doctor"]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/Native and untraced: the Stop hook .*\n.*"warm": true/);
  });

  it("names a sandboxed hook where bubblewrap is missing", { skip: process.platform !== "linux" }, async () => {
    const { install, run, tenant } = await userWith();
    await tenant.hook({ name: "guard", handler: { type: "command", command: "exit 0", sandbox: true } });
    await install();

    expect((await run(["doctor"])).stdout).not.toContain("sandbox");
    const { stdout } = await run(["doctor"], { PATH: scratchDir() });
    expect(stdout).toMatch(/"guard" needs a sandbox.*\n.*Install the package bubblewrap/);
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
