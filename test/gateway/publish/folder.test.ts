import { chmodSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { runCli } from "../../support/cli.ts";
import { bash } from "../../support/payloads.ts";
import { denying, GUARD, hooksFile, policyFolder } from "../../support/policy-folder.ts";
import { scratchDir } from "../../support/scratch.ts";

const commanding = (command: string) => ({ "hooks/hooks.json": hooksFile({ ...GUARD, command }) });
const testCase = (line: string, expect: string, more = {}) => ({ name: line, event: bash(line), expect, ...more });

describe.concurrent("hookyard test", () => {
  it("judges each case by rules, code and commands, and says what differs", async () => {
    const { dir } = policyFolder("", {
      "hooks/hooks.json": hooksFile(
        GUARD,
        { type: "rule", runs: "sudo", decision: "ask" },
        { type: "code", source: "@../allow.ts" },
        { name: "remote", type: "http", url: "https://example.invalid/" },
      ),
      "guard.sh": `! grep -q risky || { ${denying("too risky")} }`,
      "allow.ts": `export default (event: any) => event.tool_input.command === "pwd"
        ? { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow" } } : {};`,
      "tests/good.json": [
        testCase("risky", "deny", { reason: "too risky" }),
        testCase("sudo ls", "ask"),
        testCase("pwd", "allow"),
      ],
      "tests/more/as saved.json": `\uFEFF// A comment.\r\n${JSON.stringify(testCase("ls", "none"))}\r\n`,
      "tests/wrong.json": [testCase("ls", "allow"), testCase("risky", "deny", { reason: "other words" })],
      "tests/fixture.json": "{ broken on purpose",
    });
    const { code, stdout } = await runCli(["test", dir, "--json"]);
    const report = JSON.parse(stdout);
    expect([code, report]).toMatchObject([
      1,
      { passed: 4, failed: 2, hooksNotRun: ["remote"], filesNotRead: ["tests/fixture.json"] },
    ]);
    expect(report.cases.flatMap(({ failure }) => failure ?? [])).toEqual([
      "Expected allow, and got none.",
      expect.stringMatching(/^Expected "other words" in the reason: .*too risky/),
    ]);
  });

  it("does not take a broken guard's denial for a verdict, and gives scripts no key", async () => {
    const { dir } = policyFolder("", {
      "hooks/hooks.json": hooksFile({ ...GUARD, onFailure: "block" }),
      "guard.sh": 'echo "[$HOOKYARD_KEY$HOOKYARD_PUBLISHER_KEY]" >&2; exit 1',
      "tests/a.json": testCase("ls", "deny"),
    });
    const { code, stdout } = await runCli(["test", dir], { env: { HOOKYARD_KEY: "a", HOOKYARD_PUBLISHER_KEY: "b" } });
    expect([code, stdout]).toEqual([1, expect.stringMatching(/The hook "guard" failed.*\[\]/)]);
  });

  it("reads a plugin as it stands: the hooks that its manifest names or holds, its options, and links inside it", async () => {
    const { dir } = policyFolder("", {
      ".claude-plugin/plugin.json": {
        name: "team",
        hooks: ["./more.json", hooksFile({ type: "rule", runs: "ls", reason: "inline" }).hooks],
        userConfig: { word: { default: "default" } },
      },
      "more.json": hooksFile({
        type: "command",
        command: "${CLAUDE_PLUGIN_ROOT}/bin/say",
        args: ["${user_config.word}"],
      }),
      "scripts/say": '#!/bin/sh\necho "$1" >&2; exit 2\n',
      "guard.sh": denying("usual"),
      "tests/a.json": testCase("ls", "deny"),
    });
    chmodSync(join(dir, "scripts/say"), 0o755);
    symlinkSync("scripts", join(dir, "bin"));
    const { stdout } = await runCli(["test", dir, "--option", "word=given", "--json"]);
    expect(JSON.parse(stdout).cases[0].reason).toMatch(/usual.*given.*inline/s);
  });

  const outside = scratchDir({ "x.js": "export default () => ({})", "hooks.json": { hooks: {} } });
  const link = (target: string) => (dir: string) => symlinkSync(target, join(dir, "link"));
  it.for([
    ["a link to a file outside", {}, "link leaves the folder", link(join(outside, "x.js"))],
    ["a link to a folder outside", {}, "link leaves the folder", link(outside)],
    ["a link in a circle", {}, "link is a link to a folder that holds it", link(".")],
    ["a link to nothing", {}, "leads nowhere", link("absent")],
    ["a script outside", commanding('sh "${CLAUDE_PLUGIN_ROOT}/a/../../x.sh"'), "../x.sh leaves the folder"],
    ["code outside", { "hooks.json": hooksFile({ type: "code", source: `@${outside}/x.js` }) }, "leaves the folder"],
    ["hooks outside", { ".claude-plugin/plugin.json": { hooks: `${outside}/hooks.json` } }, "leaves the folder"],
    [
      "more than 50 MB",
      { large: "" },
      "over the limit of 50 MB",
      (dir) => truncateSync(join(dir, "large"), 50_000_001),
    ],
    ["a script that is missing", commanding("python3 $CLAUDE_PLUGIN_ROOT/x.py"), "x.py is not among the files"],
    ["a script that is not executable", commanding('"$CLAUDE_PLUGIN_ROOT"/guard.sh'), "chmod +x"],
    ["a package's link as a program", commanding('"$CLAUDE_PLUGIN_ROOT"/node_modules/.bin/tsx'), "as a copy"],
    ["a shell script with CRLF", { "guard.sh": "exit 2\r\n" }, "Windows line ends"],
    [
      "a hook with a fault",
      { "hooks/hooks.json": hooksFile({ type: "command" }) },
      "hooks/hooks.json hooks.PreToolUse[0]",
    ],
    ["a mistyped case", { "tests/a.json": [{ event: bash("ls"), expected: "deny" }] }, "tests/a.json [0].expect"],
    ["no hooks file", {}, "not a policy folder", (dir) => rmSync(join(dir, "hooks/hooks.json"))],
  ])("refuses a folder with %s", async ([, files, message, arrange]) => {
    const { dir } = policyFolder("first", files);
    arrange?.(dir);
    expect(await runCli(["test", dir])).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });
});
