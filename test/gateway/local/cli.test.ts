import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { CLI, Program, runCli } from "../../support/cli.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { bash, payloadPath } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";

const gateway = sharedGateway();
const example = (name: string) => fileURLToPath(new URL(`../../../examples/policy/${name}`, import.meta.url));
const settings = (...hooks: object[]) => ({ hooks: { PreToolUse: [{ matcher: "Bash", hooks }] } });
const failure = (message: RegExp) => ({ code: 1, stdout: "", stderr: expect.stringMatching(message) });

it("reaches a first denial with the example policy", async () => {
  const policy = new Program([example("server.js")], { env: { PORT: "0" } });
  onTestFinished(async () => void (await policy.stop()));
  const [url] = await policy.waitFor(/http:\S+(?=\n)/);
  const tenant = await gateway.tenant();
  const hooks = readFileSync(example("hooks.json"), "utf8").replace("http://127.0.0.1:8788", url);

  expect((await tenant.cli(["import", "-"], { stdin: hooks })).stderr).toContain("--source");
  expect((await tenant.cli(["import", "/dev/null"])).stderr).toContain("--source");
  const imported = await tenant.cli(["import", "-", "--source", "example"], { stdin: hooks });
  expect(imported.stdout).toMatch(/^Imported 1 hook as source "example".\n {2}added +PreToolUse .*\n$/);

  const { code, stdout } = await tenant.cli(["send", example("force-push.json")]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Verdict: +deny\nReason: .*Force pushes need a review/);
  expect(await tenant.trace(stdout.match(/Trace: +(\S+)/)[1])).toMatchObject({ verdict: "block" });
  expect((await tenant.send("PreToolUse", bash("git push origin main"))).text).toBe("");
});

it("warns when a hook is added twice, with a command that undoes it", async () => {
  const tenant = await gateway.tenant();
  const add = ["hooks", "add", "name=twin", "event=PreToolUse", "handler.type=rule", "handler.runs=ls"];
  const once = [...add, "--idempotency-key", "k"];
  expect([(await tenant.cli(once)).stderr, (await tenant.cli(once)).stderr]).toEqual(["", ""]);
  const before = await tenant.api.list("/v1/hooks");

  const { code, stderr } = await tenant.cli(add);
  expect([code, stderr]).toEqual([0, expect.stringContaining('a hook named "twin" already')]);
  await tenant.cli(/run: hookyard (.*)/.exec(stderr)[1].split(" "));
  expect(await tenant.api.list("/v1/hooks")).toEqual(before);
});

describe("import", () => {
  const http = (path: string) => ({ type: "http", url: `https://policy.example.com/${path}` });

  it("replaces a file's own hooks, and not those of another file with the same name", async () => {
    const tenant = await gateway.tenant();
    const cwd = scratchDir({ "a/settings.json": settings(http("a")), "b/settings.json": settings(http("b")) });
    for (const file of ["a/settings.json", "b/settings.json", join(cwd, "a/settings.json")]) {
      expect((await tenant.cli(["import", file], { cwd })).code).toBe(0);
    }

    const hooks = await tenant.api.list("/v1/hooks", { limit: 1 });
    expect(hooks).toMatchObject([{ handler: http("a") }, { handler: http("b") }]);
  });

  it("lists every fault and changes nothing, unless it is partial", async () => {
    const tenant = await gateway.tenant();
    const cwd = scratchDir({ "hooks.json": settings(http("a"), { type: "script" }, { type: "http" }) });

    const refused = await tenant.cli(["import", "hooks.json"], { cwd });
    expect(refused).toEqual(failure(/hooks\[1\].*Unknown hook type "script"[\s\S]*hooks\[2\]/));
    expect(await tenant.api.list("/v1/hooks")).toEqual([]);

    const preview = await tenant.cli(["import", "hooks.json", "--partial", "--dry-run"], { cwd });
    expect(preview.stdout).toMatch(/^Would import 1 hook/);
    expect(await tenant.api.list("/v1/hooks")).toEqual([]);

    const partial = await tenant.cli(["import", "hooks.json", "--partial", "--project", "/src/**", "--json"], { cwd });
    expect(JSON.parse(partial.stdout)).toMatchObject({ imported: 1, warnings: expect.any(Array) });
    expect(await tenant.api.list("/v1/hooks")).toMatchObject([{ project: "/src/**" }]);
  });
});

describe("send", () => {
  it("passes on the file's own text, without its byte order mark", async () => {
    const [tenant, receiver] = await Promise.all([gateway.tenant(), startReceiver()]);
    await tenant.hook({ event: "Stop", handler: receiver.handler });
    const text = '{\r\n"hook_event_name":"Stop","session_id":"s","b":9007199254740993,"2":1.10,"t":"żółw 🐢"}\r\n';

    const { stdout } = await tenant.cli(["send", "-"], { stdin: `\ufeff${text}` });
    expect(stdout).toMatch(/^Verdict: +no opinion\nTrace: +\S+\n$/);
    expect(receiver.requests[0].text).toBe(text);
  });

  it("says that a hook failed, even where that left no verdict", async () => {
    const [tenant, broken] = await Promise.all([gateway.tenant(), startReceiver(reply.status(500))]);
    await tenant.hook({ handler: broken.handler });

    const { stdout } = await tenant.cli(["send", payloadPath("PreToolUse")]);
    expect(stdout).toMatch(/^Verdict: +no opinion\nAnswer: +.*passed over.*\nFailed: +1 hook\. /);
    const [, ...suggested] = /"(hookyard [^"]+)"/.exec(stdout)[1].split(" ");
    expect((await tenant.cli(suggested)).stdout).toContain("The endpoint answered 500.");
  });

  it("drops comments and trailing commas, but not what looks like them in a string", async () => {
    const [tenant, receiver] = await Promise.all([gateway.tenant(), startReceiver()]);
    await tenant.hook({ event: "Stop", handler: receiver.handler });

    await tenant.cli(["send", "-", "--event", "Stop"], { stdin: '/* a */{"url":"http://x,}","n":[1.0,],/* b */}// c' });
    expect(receiver.requests[0].text).toContain('{"url":"http://x,}","n":[1.0]');
  });

  it("finds a conversation event, and keeps a hook's control characters from the terminal", async () => {
    const message = "no\u001b[2J\u009b\u202e\nTrace: forged";
    const receiver = await startReceiver({ decision: "block", block_message: message });
    const tenant = await gateway.tenant();
    await tenant.hook({ event: "pre_query", handler: receiver.handler });
    const stdin = JSON.stringify({ event: "pre_query", user_message: "hello" });

    const [plain, json] = await Promise.all(
      [[], ["--json"]].map((more) => tenant.cli(["send", "-", ...more], { stdin })),
    );
    expect(plain.stdout).toContain("Verdict:  block\nReason:   no\\u001b[2J\\u009b\\u202e\n          Trace: forged\n");
    expect(plain.stdout.match(/^Trace:.*/gm)).toEqual([expect.stringContaining("trc_")]);
    expect(plain.stdout + json.stdout).toMatch(/^[\n -~]*$/);
    expect(JSON.parse(json.stdout)).toMatchObject({ event: "pre_query", verdict: "block", reason: message });
  });

  it.each([
    ["an empty file", "", /is empty/],
    ["broken JSON", '{\n"a":1\n"b":2}', /not valid JSON at line 3, column 1: a comma is missing/],
    ["two events", "{}\n{}", /line 2, column 1: there is more text after the closing/],
    ["deep nesting", "[".repeat(100_000), /limit of 200 levels/],
    ["a list", "[]", /one event/],
    ["no event's name", "{}", /names no event.*--event/],
    ["a misspelt event", '{"hook_event_name":"pretooluse"}', /Did you mean PreToolUse/],
    ["UTF-16", Buffer.from('\ufeff{"event":"pre_query"}', "utf16le"), /UTF-8/],
    ["too much", " ".repeat(10 * 2 ** 20 + 1), /limit of 10 MiB/],
  ])("names the fault in %s", async (_, content, message) => {
    const cwd = scratchDir({ "event.json": content });
    expect(await runCli(["send", "event.json"], { cwd })).toEqual(failure(message));
  });
});

describe("every command", () => {
  const send = ["send", payloadPath("Stop")];

  it("says in one line why it cannot use the gateway", async () => {
    const [stopped, other] = await Promise.all([startReceiver(), startReceiver(reply.status(404, "<html>"))]);
    await stopped.close();
    const sendTo = (url: string) => runCli(send, { env: { HOOKYARD_URL: url, HOOKYARD_KEY: "wrong" } });

    expect(await runCli(send)).toEqual(failure(/^error: No gateway is set up.*\n$/));
    expect(await sendTo("localhost:8787")).toEqual(failure(/^error: .* is not a gateway's URL.*\n$/));
    expect(await sendTo(stopped.url)).toEqual(failure(/^error: Cannot reach .*ECONNREFUSED.*hookyard serve.*\n$/));
    expect(await sendTo(other.url)).toEqual(failure(/^error: .* answered 404, but not as a Hookyard gateway.*\n$/));
    expect(await sendTo(gateway.url)).toEqual(failure(/^error: .*key.*\n$/));
  });

  it("sends a saved key only to the gateway that it was saved for", async () => {
    const other = await startReceiver();
    const home = scratchDir({ ".hookyard/profile.json": { url: gateway.url, key: "saved" } });

    expect(await runCli(send, { home, env: { HOOKYARD_URL: other.url } })).toEqual(failure(/Set HOOKYARD_KEY/));
    expect(other.requests).toEqual([]);
  });

  it("starts without loading a heavy library", () => {
    const loaded = new Set([CLI]);
    let code = "";
    for (const file of loaded) {
      const text = readFileSync(file, "utf8");
      for (const [, path] of text.matchAll(/^(?:import .*|\} from |import )"(\.\S+)";$/gm))
        loaded.add(join(file, "..", path));
      code += text;
    }

    expect(code).toContain('from "commander"');
    expect(code.match(/node_modules\/\S+|from "(miniflare|ws)"/g)).toBeNull();
  });
});

it.each(["device", "hooks", "deliveries", "sessions"])(
  "says that a mistyped subcommand of %s is unknown",
  async (group) => {
    expect(await runCli([group, "lsit"])).toMatchObject(failure(/unknown command 'lsit'/));
  },
);
