import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "vitest";
import { deviceFor, hooksOn } from "../../support/device.ts";
import { bash } from "../../support/payloads.ts";
import { scratchDir } from "../../support/scratch.ts";

const importHooks = (tenant, ...handlers) =>
  tenant.request("POST", "/v1/hooks/import", { hooks: hooksOn("PreToolUse", ...handlers) });

describe.concurrent("a hook that runs a project's script", () => {
  it("is skipped in a project without that script, unless it does more", async (context) => {
    const { tenant, device } = await deviceFor(context);
    await importHooks(
      tenant,
      'sh "$CLAUDE_PROJECT_DIR/.claude/guard.sh"',
      'cd "$CLAUDE_PROJECT_DIR" && sh tools/guard.sh',
      "sh .claude/guard.sh",
      { command: "${CLAUDE_PROJECT_DIR}/guard", args: [], onFailure: "block" },
      'sh "$CLAUDE_PROJECT_DIR/guard.sh"; touch ran',
    );
    await device.trustAll();

    const { text, hooks } = await device.run("PreToolUse", bash("echo hi"));
    context.expect(text).not.toContain("deny");
    context.expect(hooks.map(({ skipReason }) => skipReason)).toEqual([...Array(4).fill("project"), undefined]);
  });

  it.for([
    ["block", /"deny".*Start it in/, /"deny"/],
    ["continue", /"systemMessage".*Start it in/, /^$/],
  ])("fails in a folder below the project, under onFailure %s", async ([onFailure, first, second], context) => {
    const project = scratchDir({ "guard.sh": "exit 0", "src/app/main.ts": "" });
    const { tenant, device } = await deviceFor(context, { root: join(project, "src/app") });
    await importHooks(tenant, { command: 'sh "$CLAUDE_PROJECT_DIR/guard.sh"', onFailure });
    await device.trustAll();

    context.expect((await device.send("PreToolUse")).text).toMatch(first);
    context.expect((await device.send("PreToolUse")).text).toMatch(second);
  });

  it("is skipped in another repository below the project", async (context) => {
    const project = scratchDir({ "guard.sh": "exit 0", "other/.git/HEAD": "" });
    const { tenant, device } = await deviceFor(context, { root: join(project, "other") });
    await importHooks(tenant, { command: 'sh "$CLAUDE_PROJECT_DIR/guard.sh"', onFailure: "block" });
    await device.trustAll();
    context.expect((await device.run("PreToolUse")).hooks).toMatchObject([{ skipReason: "project" }]);
  });

  it("runs where the script is, and fails if the session then loses it", async (context) => {
    const { tenant, device } = await deviceFor(context, { files: { "guard.sh": "exit 0" } });
    await importHooks(tenant, { command: 'sh "$CLAUDE_PROJECT_DIR/guard.sh"', onFailure: "block" });
    await device.trustAll();

    context.expect((await device.run("PreToolUse")).hooks).toMatchObject([{ outcome: "answered", exitCode: 0 }]);
    rmSync(join(device.root, "guard.sh"));
    context.expect((await device.send("PreToolUse")).text).toContain("deny");
  });

  it("fails in a later session too, until the owner says that the project has given the script up", async (context) => {
    const { tenant, device } = await deviceFor(context, { files: { "guard.sh": "exit 0" } });
    await importHooks(tenant, { command: 'sh "$CLAUDE_PROJECT_DIR/guard.sh"', onFailure: "block" });
    await device.trustAll();
    await device.send("PreToolUse");
    await device.stop();
    rmSync(join(device.root, "guard.sh"));
    await device.start();

    const later = bash("ls", { session_id: "later" });
    const { text, hooks } = await device.run("PreToolUse", later);
    context.expect(text).toMatch(/deny.*guard\.sh, which is now missing/);

    rmSync(/delete (.*)\.$/.exec(hooks[0].message)[1]);
    context.expect((await device.run("PreToolUse", later)).hooks).toMatchObject([{ skipReason: "project" }]);
  });
});

describe.concurrent("a plugin's options", () => {
  const RECORD = 'printf "%s\\n" "$@" "$CLAUDE_PLUGIN_OPTION_LEVEL" > seen; echo "$@" >&2';
  const guard = (...args) => ({ command: "sh", args: ["-c", RECORD, "guard", ...args] });
  const plugin = (handler) =>
    scratchDir({
      "hooks/hooks.json": { hooks: hooksOn("PreToolUse", handler) },
      ".claude-plugin/plugin.json": { userConfig: { mode: {}, level: { default: 3 }, token: { sensitive: true } } },
    });

  it("fail the hook by name until they have a value", async (context) => {
    const { tenant, device } = await deviceFor(context);
    const { json } = await importHooks(tenant, guard("${user_config.mode}"));
    await device.trustAll();

    const { text, hooks } = await device.run("PreToolUse");
    context.expect(hooks).toMatchObject([{ outcome: "failed" }]);
    context.expect(text).toContain("The option mode has no value");
    context.expect(json.warnings).toMatchObject([{ message: context.expect.stringContaining("--option mode=VALUE") }]);
  });

  it("come from the import, the manifest and the approval as plain text, and a secret stays on the machine", async (context) => {
    const { tenant, device } = await deviceFor(context);
    const cwd = plugin(guard("${user_config.mode}", "${user_config.token}"));
    const importWith = (...args) => tenant.cli(["import", "hooks/hooks.json", ...args], { cwd });
    const mode = "it's $(touch made) ${CLAUDE_PROJECT_DIR} $&";

    context.expect((await importWith("--option", "token=made-up-value")).stderr).toContain("It is sensitive");
    await importWith("--option", `mode=${mode}`);
    await importWith();
    await device.trustAll("--option", "token=made-up-value");

    const { hooks } = await device.run("PreToolUse");
    context.expect(device.lines("seen")).toEqual([mode, "made-up-value", "3"]);
    context.expect(hooks[0].stderr).toBe(`${mode} [redacted]\n`);
  });

  it("are never put into code", async (context) => {
    const { tenant, device } = await deviceFor(context);
    await importHooks(tenant, "echo ${user_config.mode}", { command: "sh", args: ["-c", "echo ${user_config.mode}"] });
    await device.trustAll("--option", "mode=strict");

    const refused = { outcome: "failed", message: context.expect.stringContaining("would be run as code") };
    context.expect((await device.run("PreToolUse")).hooks).toMatchObject([refused, refused]);
  });
});
