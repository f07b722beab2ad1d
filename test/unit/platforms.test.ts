import { describe, expect, it } from "vitest";
import { optionsInLine } from "../../client/agents/claude-code/command-line.ts";
import { additionsOf } from "../../client/agents/claude-code/forwarder-entries.ts";
import { findProgram } from "../../client/base/find-program.ts";
import { launchOf } from "../../client/device/launch.ts";
import { isInstalled } from "../../shared/core/formats/claude-code/forwarder.ts";

const command = (text: string, more = {}) => ({ type: "command" as const, command: text, ...more });

describe("on Windows", () => {
  const GIT_BASH = "C:\\Program Files\\Git\\bin\\bash.exe";
  const POWERSHELL = "C:\\Windows\\ps\\powershell.exe";
  const PLANTED = ["bash", "git", "node", "powershell"].map((name) => `C:\\work\\p\\${name}.exe`);
  const windowsWith = (...files: string[]) => ({
    platform: "win32" as const,
    isFile: (path: string) => [...files, ...PLANTED, "C:\\Windows\\System32\\bash.exe", POWERSHELL].includes(path),
  });
  const Path = '.;;C:\\Windows\\System32;C:\\Windows\\ps;"D:\\My Git\\cmd"';
  const project = { cwd: "C:\\work\\p", env: { Path, CLAUDE_PROJECT_DIR: "C:\\work\\p", OTHER: "a\\b" } };

  it("finds a bare name on the PATH alone, and a path in the project", () => {
    const system = windowsWith("D:\\My Git\\cmd\\git.exe");
    expect(["git", "git.exe", "node", "./node"].map((name) => findProgram(name, project, system))).toEqual([
      "D:\\My Git\\cmd\\git.exe",
      "D:\\My Git\\cmd\\git.exe",
      undefined,
      "C:\\work\\p\\node.exe",
    ]);
  });

  it("never leaves a bare name for the system to look up", () => {
    expect(launchOf(command("node", { args: [] }), project, windowsWith()).file).toBe("C:\\<not found>\\node");
    expect(launchOf(command("g", { shell: "bash" }), project, windowsWith()).file).toBe("C:\\<not found>\\Git Bash");
  });

  it.for([
    ["the variable's", "E:\\bash.exe", ["E:\\bash.exe", GIT_BASH], "E:\\bash.exe"],
    ["the usual one", undefined, [GIT_BASH], GIT_BASH],
    ["git's", undefined, ["D:\\My Git\\cmd\\git.exe", "D:\\My Git\\bin\\bash.exe"], "D:\\My Git\\bin\\bash.exe"],
    ["none, and so PowerShell", undefined, [], POWERSHELL],
  ] as const)("takes as Git Bash %s, and never WSL's", ([, variable, files, file]) => {
    const env = { ...project.env, ...(variable && { CLAUDE_CODE_GIT_BASH_PATH: variable }) };
    expect(launchOf(command("./g.sh"), { ...project, env }, windowsWith(...files)).file).toBe(file);
  });

  it("gives Git Bash forward slashes", () => {
    const { env } = launchOf(command("./g.sh"), project, windowsWith(GIT_BASH));
    expect(env).toMatchObject({ CLAUDE_PROJECT_DIR: "C:/work/p", OTHER: "a\\b" });
  });

  it("has PowerShell read placeholders from its environment and keep the exit code", () => {
    const handler = command('& "${CLAUDE_PROJECT_DIR}/g.ps1"', { shell: "powershell" });
    const { args } = launchOf(handler, project, windowsWith());
    expect(args.at(-1)).toBe('& "${env:CLAUDE_PROJECT_DIR}/g.ps1"\nexit $LASTEXITCODE');
  });

  it("ignores `shell` in exec form", () => {
    const launch = launchOf(command("./git", { args: [], shell: "powershell" }), project, windowsWith());
    expect(launch).toMatchObject({ file: "C:\\work\\p\\git.exe", args: [] });
  });

  it("writes forwarders that need no POSIX shell, and a waiter only for Git Bash", () => {
    const program = ["C:\\Program Files\\nodejs\\node.exe", "C:\\h\\hookyard-forwarder.mjs"];
    const events = [{ event: "SessionStart", timeoutSeconds: 5, closed: false }];
    const plan = { digest: "d", events, wakes: false, unreachable: [] };
    const gateway = { gatewayUrl: "https://example.com", url: "http://127.0.0.1:21000", key: "k", tenantId: "t" };
    const installation = { ...gateway, file: "f", plan, program, cloud: false, failClosed: false, paused: false };
    const atStart = (...files: string[]) =>
      additionsOf(installation, windowsWith(...files)).handlers.get("SessionStart");

    const forwarder = { command: program[0], args: [program[1], "SessionStart", expect.any(String), "t"] };
    expect(atStart()).toMatchObject([forwarder]);
    expect(atStart(GIT_BASH)).toMatchObject([forwarder, { shell: "bash", asyncRewake: true }]);
    expect(atStart(GIT_BASH)?.map(isInstalled)).toEqual([true, true]);
  });
});

describe("on macOS, where a command line is one string", () => {
  const isFile = (path: string) => ["team.json", "my", "my team -v2.json"].includes(path);

  it.for([
    ["claude --settings team.json fix the bug", "team.json"],
    ["claude --settings=team.json -p fix it", "team.json"],
    ["claude --settings my team -v2.json fix the bug", "my team -v2.json"],
    ["claude --settings gone.json fix the bug", "gone.json"],
    ['claude --settings {"a": {"b": "rm -rf } x"} } fix {it}', '{"a": {"b": "rm -rf } x"} }'],
    ["claude fix the bug", undefined],
  ] as const)("reads the settings of `%s`", ([line, settings]) => {
    expect(optionsInLine(line, isFile).settings).toBe(settings);
  });

  it.for([
    ["claude --setting-sources user, local fix the project", ["user", "local"]],
    ["claude --setting-sources  fix the bug", [""]],
    ["claude --settings team.json", undefined],
  ] as const)("reads the sources of `%s`", ([line, sources]) => {
    expect(optionsInLine(line, isFile).sources).toEqual(sources);
  });
});
