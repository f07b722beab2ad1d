import { chmodSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { deviceFor, ended, hooksOn, prepareDevice, type TestDevice } from "../../support/device.ts";
import { isRunning, sharedGateway, type TestTenant } from "../../support/gateway.ts";
import { payload } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";

const permission = (permissionDecision: string) =>
  JSON.stringify({
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: "from JSON" },
  });

/** Each hook prints what its event tells it to, and exits as it is told. */
const PUPPETS = {
  "puppet.sh": `event=$(cat)
field() { printf %s "$event" | sed -n "s/.*\\"$1\\":\\"\\([^\\"]*\\)\\".*/\\1/p"; }
field out | base64 -d; printf 'from stderr' >&2; exit "$(field code)"`,
  "puppet.mjs": `import { json } from "node:stream/consumers";
const { out, code } = await json(process.stdin);
process.stdout.write(Buffer.from(out, "base64")); process.stderr.write("from stderr"); process.exitCode = +code;`,
  "puppet.py": `import base64, json, sys
event = json.load(sys.stdin)
sys.stdout.write(base64.b64decode(event["out"]).decode()); sys.stderr.write("from stderr"); sys.exit(int(event["code"]))`,
};
const LANGUAGES = { sh: "sh puppet.sh", node: "node puppet.mjs", python: "python3 puppet.py" };

describe.concurrent("exit codes and output", () => {
  let tenant: TestTenant;
  let device: TestDevice;

  beforeAll(async () => {
    tenant = await sharedGateway().tenant();
    for (const [language, command] of Object.entries(LANGUAGES)) {
      for (const onFailure of ["continue", "block"] as const) {
        const hook = { matcher: `^${language}_${onFailure}$`, onFailure, timeoutMs: 50_000 };
        await tenant.hook({ ...hook, handler: { type: "command", command } });
        await tenant.hook({ ...hook, event: "pre_tool_call", handler: { type: "command", command } });
      }
    }
    device = await prepareDevice(tenant, { files: PUPPETS });
    await device.start();
    await device.trustAll();
  });
  afterAll(() => device.stop());

  const told = (code: number, stdout: string) => ({ code: String(code), out: btoa(stdout) });
  /** The shell takes every case under both failure modes, and each slower language under one. */
  const TOOLS = ["sh_continue", "sh_block", "node_continue", "python_block"];

  it.for([
    ["0 with nothing", 0, "", undefined, undefined],
    ["0 with plain text", 0, "all good\n", undefined, undefined],
    ["0 with a JSON deny", 0, permission("deny"), "deny", "deny"],
    ["0 with a JSON allow", 0, permission("allow"), "allow", "allow"],
    ["0 with a banner before a deny", 0, `hello\n${permission("deny")}`, undefined, "deny"],
    ["0 with malformed JSON", 0, "{oops}", undefined, "deny"],
    ["0 with two objects", 0, "{}\n{}", undefined, "deny"],
    ["0 with a field of the wrong type", 0, '{"continue":"no"}', undefined, "deny"],
    ["1 with a JSON deny", 1, permission("deny"), "deny", "deny"],
    ["1 with a JSON allow", 1, permission("allow"), undefined, "deny"],
    ["127", 127, "", undefined, "deny"],
    ["2", 2, "", "deny", "deny"],
    ["2 with a JSON allow", 2, permission("allow"), "deny", "deny"],
  ] as const)("Claude Code: %s", async ([, code, stdout, open, closed]) => {
    for (const tool_name of TOOLS) {
      const { json } = await device.send("PreToolUse", payload("PreToolUse", { tool_name, ...told(code, stdout) }));
      const expected = tool_name.endsWith("block") ? closed : open;
      expect(json?.hookSpecificOutput?.permissionDecision, tool_name).toBe(expected);
    }
  });

  it.for([
    ["0 with nothing", 0, "", "continue", "continue"],
    ["0 with plain text", 0, "all good", "continue", "continue"],
    ["0 with a JSON block", 0, '{"decision":"block"}', "block", "block"],
    ["0 with malformed JSON", 0, "{oops}", "continue", "block"],
    ["1", 1, "", "continue", "block"],
    ["1 with a JSON block", 1, '{"decision":"deny"}', "block", "block"],
    ["2 with a JSON continue", 2, '{"decision":"continue"}', "block", "block"],
  ] as const)("a conversation: %s", async ([, code, stdout, open, closed]) => {
    for (const tool of TOOLS) {
      const { json } = await device.send("pre_tool_call", { tool, args: {}, ...told(code, stdout) });
      expect(json.decision, tool).toBe(tool.endsWith("block") ? closed : open);
    }
  });

  it("gives exit 2 the JSON's reason, or else stderr", async () => {
    const reasonFor = async (stdout: string) => {
      const event = payload("PreToolUse", { tool_name: "sh_continue", ...told(2, stdout) });
      return (await device.send("PreToolUse", event)).json.hookSpecificOutput.permissionDecisionReason;
    };
    expect(await reasonFor(permission("deny"))).toBe("from JSON");
    expect(await reasonFor("")).toContain("from stderr");
  });
});

describe.concurrent("the process", () => {
  const CASES = {
    stdin: { command: "cat > stdin.txt" },
    environment: { command: "env > env.txt; pwd > pwd.txt" },
    exec: {
      command: "${CLAUDE_PROJECT_DIR}/args.sh",
      args: ["a b", "${CLAUDE_PROJECT_DIR}", "${HOME}", "$(id); *", "it's\\"],
    },
    bash: { command: '[[ -n $BASH_VERSION ]] && echo \'{"systemMessage":"bash"}\'', shell: "bash" },
    unread: { command: "echo refused >&2; exit 2" },
    holder: { command: 'sleep 40 & echo $! > holder.pid; echo \'{"systemMessage":"done"}\'' },
    slow: { command: "trap '' TERM; sleep 40 & echo $$ $! > slow.pid; wait", timeout: 8, onFailure: "block" },
    abandoned: { command: "sleep 40 & echo $! > abandoned.pid; wait" },
    flood: { command: "head -c 11000000 /dev/zero", onFailure: "block" },
    floodAndBlock: { command: "head -c 11000000 /dev/zero; echo still no >&2; exit 2" },
    escapes: { command: "head -c 9000000 /dev/zero" },
    endless: { command: "yes" },
    signalled: { command: "kill -9 $$" },
    absent: { command: "no-such-program", args: [] },
    unexecutable: { command: "./plain.txt", args: [] },
    savedOnWindows: { command: "./crlf.sh", args: [] },
    splitCharacter: { command: String.raw`printf '{"systemMessage":"\360\237'; sleep 0.1; printf '\220\242"}'` },
    plugin: { command: 'echo ran > plugin.txt; "${CLAUDE_PLUGIN_ROOT}/x.sh"' },
    skipped: { command: "exit 2", cloud: "skip" },
    unknownCloud: { command: "exit 2 # unknown", cloud: "elsewhere" },
    onDevice: { command: "exit 2 # device", cloud: "device" },
  };
  let device: TestDevice;

  beforeAll(async () => {
    const files = {
      "a b/args.sh": '#!/bin/sh\nprintf "%s\\n" "$@" > args.txt',
      "a b/plain.txt": "",
      "a b/crlf.sh": "#!/bin/sh\r\nexit 0\r\n",
    };
    const root = join(scratchDir(files), "a b");
    for (const script of ["args.sh", "crlf.sh"]) chmodSync(join(root, script), 0o755);
    const groups = Object.entries(CASES).map(([matcher, hook]) => ({ matcher, hooks: [{ type: "command", ...hook }] }));
    const env = { OTEL_EXPORTER: "x", CLAUDE_ENV_FILE: "/of/another/session", OWN: "kept" };

    device = await prepareDevice(await sharedGateway().tenant(), { root, hooks: { PreToolUse: groups }, env });
    writeFileSync(join(device.home, ".bashrc"), "echo Welcome");
    await device.start();
  });
  afterAll(() => device.stop());

  const run = async (tool_name: keyof typeof CASES, changes = {}) => {
    const { json, hooks } = await device.run("PreToolUse", payload("PreToolUse", { tool_name, ...changes }));
    const decision = json?.hookSpecificOutput?.permissionDecision;
    return { ...hooks.find(({ matcher }) => matcher === tool_name), json, decision };
  };

  it("gets the event's own text on stdin", async () => {
    const text = '{"tool_name":"stdin", "b":9007199254740993,"2":1.10,"t":"żółw 🐢 $(touch pwned)"}';
    await device.send("PreToolUse", text);
    expect(device.lines("stdin.txt")).toEqual([text]);
  });

  it("runs in the root whatever the event says, with the client's variables and without the key", async () => {
    await run("environment", { cwd: "/usr", session_id: "s-1", effort: { level: "high" } });
    const env = device.lines("env.txt");

    expect(device.lines("pwd.txt")).toEqual([device.root]);
    expect(env).toEqual(
      expect.arrayContaining([
        `CLAUDE_PROJECT_DIR=${device.root}`,
        "CLAUDE_CODE_SESSION_ID=s-1",
        "CLAUDE_EFFORT=high",
        "CLAUDECODE=1",
        "OWN=kept",
      ]),
    );
    expect(env.join("\n")).not.toMatch(/HOOKYARD_KEY|OTEL_|CLAUDE_ENV_FILE/);
    expect(env.join("\n")).not.toContain(device.key);

    await run("environment", { session_id: "../a b", effort: { level: "$(id)" } });
    expect(device.lines("env.txt").join("\n")).not.toMatch(/CLAUDE_CODE_SESSION_ID|CLAUDE_EFFORT/);
  });

  it("passes exec-form arguments whole, filling only the project's placeholder", async () => {
    await run("exec");
    expect(device.lines("args.txt")).toEqual(["a b", device.root, "${HOME}", "$(id); *", "it's\\"]);
  });

  it("runs bash without its start-up files", async () => {
    expect((await run("bash")).json).toEqual({ systemMessage: "bash" });
  });

  it("keeps the exit code of a hook that does not read a large event", async () => {
    expect(await run("unread", { filler: "x".repeat(2_000_000) })).toMatchObject({ decision: "deny", exitCode: 2 });
  });

  it("answers while a child still holds stdout, and leaves that child alone", async () => {
    expect((await run("holder")).json).toEqual({ systemMessage: "done" });
    const pid = Number(device.lines("holder.pid"));
    expect(isRunning(pid)).toBe(true);
    process.kill(pid);
  });

  it("ends the whole group at the timeout, even if it ignores SIGTERM", async () => {
    expect(await run("slow")).toMatchObject({ decision: "deny", cause: "timeout" });
    const pids = String(device.lines("slow.pid")).split(" ").map(Number);
    expect(pids).toHaveLength(2);
    await ended(...pids);
  });

  it("ends the group when the agent stops waiting", async () => {
    const headers = { authorization: `Bearer ${device.ingestKey}` };
    const caller = request(`${device.url}/v1/events/claude-code/PreToolUse`, { method: "POST", headers, agent: false });
    caller.on("error", () => {}).end('{"tool_name":"abandoned"}');
    const pid = Number(await device.waitForLines("abandoned.pid"));

    // The local runtime notices a reset, and not an orderly close.
    caller.socket?.resetAndDestroy();
    await ended(pid);
  });

  it("bounds output, and loses no block by it", async () => {
    expect(await run("flood")).toMatchObject({ decision: "deny", cause: "reply_too_large" });
    expect(await run("floodAndBlock")).toMatchObject({ decision: "deny", outcome: "answered", stderr: "still no\n" });
    expect(await run("escapes")).toMatchObject({ cause: "reply_too_large" });
    expect(await run("endless")).toMatchObject({ cause: "reply_too_large" });
  });

  it("names a death by signal and a program that cannot start", async () => {
    expect(await run("signalled")).toMatchObject({ cause: "exit_code", exitCode: 137 });
    expect(await run("absent")).toMatchObject({
      cause: "not_started",
      message: expect.stringContaining("no-such-program"),
    });
    expect((await run("unexecutable")).message).toContain("chmod +x");
    expect((await run("savedOnWindows")).message).toContain("#! line");
    expect(device.program.stderr).toMatch(/starts no-such-program, which is not on this device's PATH/);
  });

  it("decodes a character that arrives in two writes", async () => {
    expect((await run("splitCharacter")).json).toEqual({ systemMessage: "🐢" });
  });

  it("does not start a command that needs a plugin root", async () => {
    const { cause, message } = await run("plugin");
    expect([cause, message]).toEqual(["not_started", expect.stringContaining("CLAUDE_PLUGIN_ROOT")]);
    expect(device.lines("plugin.txt")).toEqual([]);
  });

  it("applies `cloud` to a remote session", async () => {
    expect(await run("skipped")).toMatchObject({ decision: undefined, outcome: "skipped" });
    expect(await run("unknownCloud")).toMatchObject({ decision: undefined, outcome: "skipped" });
    expect(await run("onDevice")).toMatchObject({ decision: "deny" });
  });
});

describe.concurrent("the owner's settings", () => {
  it("runs the user's, the root's local and the named files, and says what it leaves out", async (context) => {
    const log = (word: string) => `echo ${word} >> ran.txt`;
    const forwarder = { type: "http", url: "http://127.0.0.1:8787/v1/events/claude-code/Stop" };
    const user = hooksOn("Stop", log("user"), log("twice"), { type: "prompt", prompt: "Done?" }, forwarder);
    const { device } = await deviceFor(context, {
      home: scratchDir({ ".claude/settings.json": { env: { WORD: "variable" }, hooks: user } }),
      files: {
        ".claude/settings.local.json": `\uFEFF// mine\r\n${JSON.stringify({ hooks: hooksOn("Stop", log("$WORD")) })}`,
        ".claude/settings.json": { hooks: hooksOn("Stop", log("shared")) },
      },
      hooks: hooksOn("Stop", log("twice"), { command: log("once"), once: true }),
    });

    await device.send("Stop");
    expect(device.lines("ran.txt").sort()).toEqual(["once", "twice", "user", "variable"]);
    await device.send("Stop");
    expect(device.lines("ran.txt")).toHaveLength(8);

    const { stderr } = device.program;
    expect(stderr).toMatch(/settings.json: hooks.Stop\[0\].hooks\[2\]: Left out. .*prompt/);
    expect(stderr).toMatch(/hooks.Stop\[0\].hooks\[3\].*forward/);
    expect(stderr).toMatch(/hooks\[1\].once: Ignored/);
  });

  it("reloads a changed file, and keeps the last good hooks when the change has a fault", async (context) => {
    // An empty file that the owner did not name is no fault.
    const home = scratchDir({ ".claude/settings.json": "\n" });
    const { device } = await deviceFor(context, { home, hooks: hooksOn("Stop", "echo first >&2; exit 2") });
    const reason = async () => (await device.send("Stop")).json?.reason;

    writeFileSync(device.settingsFile, JSON.stringify({ hooks: hooksOn("Stop", "echo second >&2; exit 2") }));
    await until(async () => /second$/.test(await reason()), "the new hook");

    writeFileSync(device.settingsFile, '{"hooks": {"Stop": [{"matcher": 7, "hooks": []}]}}');
    await device.program.waitFor(/last good hooks[\s\S]*hooks.Stop\[0\].matcher/);
    const tooMany = Array.from({ length: 129 }, (_, index) => `true ${index}`);
    writeFileSync(device.settingsFile, JSON.stringify({ hooks: hooksOn("Stop", ...tooMany) }));
    await device.program.waitFor(/at most 128 hooks/);
    expect(await reason()).toMatch(/second$/);
  });

  it("says nothing twice, and keeps its registration, when a change touches no hook", async (context) => {
    const byHand = { type: "http", url: "http://127.0.0.1:8787/v1/events/claude-code/Stop" };
    const hooks = hooksOn("Stop", "true", byHand, byHand, byHand, "node hookyard-forwarder.js Stop");
    const { device } = await deviceFor(context, { hooks });

    writeFileSync(device.settingsFile, JSON.stringify({ hooks: { ...hooks, Stopp: [] }, model: "other" }));
    await device.program.waitFor(/Unknown .*Stopp/);
    await device.send("Stop");
    expect(device.program.stderr.match(/.{11}: Skipped. This handler forwards/g)).toEqual([
      expect.stringContaining("and 2 more"),
    ]);
    expect(device.program.stdout.match(/is connected/g)).toHaveLength(1);
  });

  it("refuses to start on a fault, unless it is told to run the rest", async (context) => {
    const hooks = { ...hooksOn("Stop", "exit 2"), PreToolUse: [{ hooks: [{ type: "script" }] }] };
    const { device } = await deviceFor(context, { hooks, args: ["--partial"] });
    expect((await device.send("Stop")).json.decision).toBe("block");

    const strict = await device.cli(["--settings", device.settingsFile]);
    expect(strict).toMatchObject({ code: 1, stderr: expect.stringContaining("hooks.PreToolUse[0].hooks[0].type") });
    const missing = await device.cli(["--settings", "absent.json", "--partial"]);
    expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("absent.json: There is no such file") });
  });

  it("calls an http hook from the device, with its variables and never the tenant's secrets", async (context) => {
    const receiver = await startReceiver({ decision: "block", reason: "from http" });
    const headers = { "x-token": "$TOKEN/$UNLISTED/$SECRET/$HOOKYARD_KEY", "x-literal": "stays-local" };
    const hook = { ...receiver.handler, headers, allowedEnvVars: ["TOKEN", "SECRET", "HOOKYARD_KEY"] };
    const { device } = await deviceFor(
      context,
      { hooks: hooksOn("Stop", hook), env: { TOKEN: "mine", UNLISTED: "no" } },
      (tenant) => tenant.api.put("/v1/secrets/SECRET", { value: "the tenant's" }),
    );

    expect((await device.send("Stop")).json.reason).toBe("from http");
    expect(receiver.requests[0]?.headers).toMatchObject({ "x-token": "mine///", "x-literal": "stays-local" });
    expect(JSON.stringify(await device.status())).not.toContain("stays-local");
  });
});
