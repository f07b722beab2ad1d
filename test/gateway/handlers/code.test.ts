import { runInNewContext } from "node:vm";
import { describe, expect, it } from "vitest";
import { MAX_SOURCE_BYTES } from "../../../shared/protocol/code.ts";
import { MAX_BODY_BYTES } from "../../../shared/protocol/limits.ts";
import { deny } from "../../support/answers.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { installedFor } from "../../support/installed-device.ts";
import { bash, payload } from "../../support/payloads.ts";
import { codeOf, RUNAWAYS } from "../../support/runaways.ts";
import { scratchDir } from "../../support/scratch.ts";

const gateway = sharedGateway();
const headers = { "hookyard-project-root": "/home/dev/shop", "hookyard-home": "/home/dev" };
const BLOCK = 'return { decision: "block", reason: "No." };';

async function withCode(body: string, hook: object = {}) {
  const tenant = await gateway.tenant();
  await tenant.hook({ handler: codeOf(body), ...hook });
  return tenant;
}

async function runOf(tenant, event: object | string = bash("ls")) {
  const sent = await tenant.send("PreToolUse", event, { headers });
  return { sent, ...(await tenant.trace(sent)).hooks[0] };
}

/** Returns a function that gives the expression's value for an event. */
async function reporter(expression: string) {
  const tenant = await withCode(`return { systemMessage: JSON.stringify(${expression}) };`);
  return async (event = bash("ls")) =>
    JSON.parse((await tenant.send("PreToolUse", event, { headers })).json.systemMessage);
}

describe("what the code is given", () => {
  it("has the commands, paths and project root that rules have", async () => {
    const report = await reporter("context");
    const deleted = { path: "/home/dev/notes", access: "delete", recursive: true };
    expect(await report(bash(`cd .. && bash -c "/bin/rm -r 'notes'"`, { cwd: "/home/dev/shop" }))).toMatchObject({
      commands: [{ program: "cd" }, { program: "bash" }, { program: "rm", args: ["-r", "notes"], paths: [deleted] }],
      paths: [deleted],
      projectRoot: "/home/dev/shop",
    });
    expect(await report(payload("PreToolUse.Read", { tool_input: { file_path: "~/.env" } }))).toMatchObject({
      commands: [],
      paths: [{ path: "/home/dev/.env", access: "read" }],
    });
    expect((await report(bash("echo 'unclosed"))).unreadable).toEqual(expect.any(String));
  });

  it("has the event's time as its only clock, in UTC", async () => {
    const tenant = await withCode(
      "const before = new Date();\nfor (let i = 0; i < 1e5; i++);\n" +
        "return { systemMessage: [before.toISOString(), Date.now() - before, before.getTimezoneOffset()].join() };",
    );
    const sent = await tenant.send("PreToolUse");
    expect(sent.json.systemMessage).toBe(`${(await tenant.trace(sent)).at},0,0`);
  });

  it("draws the same random numbers for the same event, and others for another", async () => {
    const report = await reporter("[Math.random(), Math.random()]");
    const [first, again, other] = [await report(), await report(), await report(bash("pwd"))];
    expect(again).toEqual(first);
    expect(new Set([...first, ...other].filter((value) => value >= 0 && value < 1)).size).toBe(4);
  });

  it("keeps big integers and the order of keys through a rewrite", async () => {
    const tenant = await withCode(
      "const { ids, ...rest } = event.tool_input;\n" +
        'return { hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: { ids: ids.slice(1), ...rest } } };',
    );
    const rest = '"rows":{"z":"é😀\\"{,","10":[{"3":1,"1":[{}]},2],"2":null},"__proto__":1';
    const input = `{"ids":[9007199254740992,9007199254740993,-123456789012345678901234],${rest}}`;
    const event = JSON.stringify(payload("PreToolUse.mcp", { tool_input: "INPUT" })).replace('"INPUT"', input);
    expect((await tenant.send("PreToolUse", event)).text).toContain(
      `"updatedInput":{"ids":[9007199254740993,-123456789012345678901234],${rest}}`,
    );
  });

  it.each([
    ["a copy of it", "JSON.stringify(event.tool_input)", "Some plain text.\n"],
    ["text that takes two bytes a character", "event.tool_input.content", "Some text, and 文字.\n"],
  ])("has fuel and memory enough to search the largest event: %s", async (_, searched, line) => {
    const tenant = await withCode(`if (/password|api[_-]key/i.test(${searched})) ${BLOCK}`);
    const content = `${line.repeat((MAX_BODY_BYTES - 2000) / Buffer.byteLength(JSON.stringify(line).slice(1, -1)))}API_KEY`;
    const { json } = await tenant.send("PreToolUse", payload("PreToolUse.Write", { tool_input: { content } }));
    expect(json).toEqual(deny("No."));
  });
});

describe("the reply", () => {
  it("may be awaited", async () => {
    const tenant = await withCode(`return (async () => { await null; ${BLOCK} })();`);
    expect((await tenant.send("PreToolUse")).json).toEqual(deny("No."));
  });

  it("serves a conversation's event, and the inbound pre-processor", async () => {
    const tenant = await withCode('return { response_override: event.event + "!" };', {
      event: "post_query",
      mode: "blocking",
    });
    expect((await tenant.send("post_query", { response: "Hi" })).json).toMatchObject({
      response_override: "post_query!",
    });

    const handler = codeOf('if (event.body.includes("unsubscribe")) return { verdict: "drop" };');
    await tenant.api.put("/v1/inbound", { preprocessor: { handler } });
    expect((await tenant.send("on_inbound_message", { body: "unsubscribe" })).json.inbound).toEqual({
      verdict: "drop",
    });
    expect((await tenant.send("on_inbound_message", { body: "Hello" })).json).toEqual({ decision: "continue" });
  });

  it("is traced with the start of the console, less the tenant's secrets", async () => {
    const tenant = await withCode(
      'console.log("saw", event.tool_input, 1n);\nfor (let i = 0; i < 50; i++) console.warn(i);',
    );
    await tenant.api.put("/v1/secrets/TOKEN", { value: "a-value-to-hide" });
    const { notes } = await runOf(tenant, bash("echo a-value-to-hide"));
    expect(notes.slice(0, 2)).toEqual(['console: saw {"command":"echo [redacted]"} 1', "console: 0"]);
    expect(notes.slice(19)).toEqual(["console: 18", expect.stringContaining("Only the first 20")]);

    const cut = await runOf(tenant, bash(`${"x".repeat(365)}a-value-to-hide`));
    expect(cut.notes[0]).not.toContain("a-val");
  });
});

describe("a failure", () => {
  it.each([
    ["\nevent.missing.member;", "code_error", "threw at line 3: TypeError: cannot read property 'member'"],
    ['\n\nthrow "plain text";', "code_error", "threw at line 4: plain text"],
    ['return (async () => {\nawait 0;\nthrow new Error("late");\n})();', "code_error", "at line 4: Error: late"],
    ["return new Promise(() => {});", "code_error", "a promise that nothing will settle"],
    ["const again = () => Promise.resolve().then(again); return again();", "out_of_fuel", "out of fuel"],
    ["new Promise(() => { for (;;); }).catch(() => {});", "out_of_fuel", "out of fuel"],
    ["throw { get stack() { for (;;); }, toJSON() { for (;;); } };", "code_error", "threw at line 2"],
    ["const loop = {}; loop.loop = loop; return loop;", "code_error", "circular"],
    ["return false;", "bad_reply", "not an object"],
    ["return () => {};", "bad_reply", "not an object"],
    ["return { deny: true };", "bad_reply", "no member"],
  ])("of %j blocks by default, and names its cause", async (body, cause, message) => {
    const run = await runOf(await withCode(body));
    expect(run).toMatchObject({ cause, blocked: true, message: expect.stringContaining(message) });
    expect(run.sent.json).toEqual(deny(expect.stringContaining(message)));
  });
});

describe("the sandbox", () => {
  it.each(Object.entries(RUNAWAYS))("stops %s, while another tenant gets its verdicts", async (_, [body, cause]) => {
    const [runaway, other] = await Promise.all([withCode(body), withCode(BLOCK)]);
    const [run, during] = await Promise.all([runOf(runaway), other.send("PreToolUse")]);
    const line = body.split("\n").length + 1;
    expect(run).toMatchObject({ cause, blocked: true, message: expect.stringContaining(`at line ${line}`) });
    expect([during.json, (await other.send("PreToolUse")).json]).toEqual([deny("No."), deny("No.")]);
  });

  it("answers another tenant between the runaway hooks of one event", async () => {
    const [runaway, other] = await Promise.all([gateway.tenant(), withCode(BLOCK)]);
    const hooks = Array.from({ length: 30 }, (_, index) => codeOf(`for (;;); // ${index}`));
    await runaway.api.post("/v1/hooks/import?source=loops", { hooks: { PreToolUse: [{ hooks }] } });
    await other.send("PreToolUse");

    let isOver = false;
    const slow = runaway.send("PreToolUse").finally(() => (isOver = true));
    const others = [];
    while (!isOver) others.push(await other.send("PreToolUse"));

    const { at, hooks: runs } = await runaway.trace(await slow);
    expect(runs.map(({ cause }) => cause)).toEqual(Array(30).fill("out_of_fuel"));
    const endMs = Date.parse(at) + Math.max(...runs.map(({ startMs, durationMs }) => startMs + durationMs));
    const arrivals = await Promise.all(others.map(async (sent) => Date.parse((await other.trace(sent)).at)));
    expect(arrivals.filter((atMs) => atMs > Date.parse(at) && atMs < endMs).length).toBeGreaterThan(3);
  });

  it("passes no state to the next call, nor to another tenant", async () => {
    const source = `let calls = 0;
      export default (event, context) => {
        const seen = [++calls, globalThis.left, Object.prototype.left, context.left, RegExp.$1, [].includes(1)];
        globalThis.left = Object.prototype.left = context.left = "behind";
        Array.prototype.includes = () => true;
        /(behind)/.exec("behind");
        if (event.tool_input.command === "trap") new Array(2 ** 32 - 1).join();
        return { systemMessage: seen.join() };
      };`;
    const tenants = await Promise.all([gateway.tenant(), gateway.tenant()]);
    for (const tenant of tenants) await tenant.hook({ handler: { type: "code", source } });

    for (const tenant of [tenants[0], ...tenants, tenants[0]]) {
      expect((await tenant.send("PreToolUse", bash("ls"))).json).toEqual({ systemMessage: "1,,,,,false" });
      expect((await tenant.send("PreToolUse", bash("ls"))).json).toEqual({ systemMessage: "1,,,,,false" });
      expect((await tenant.send("PreToolUse", bash("trap"))).json).toEqual(deny(expect.stringContaining("fuel")));
    }
  });

  it("holds the language's own globals, and nothing of the host", async () => {
    const report = await reporter(`{
      names: Object.getOwnPropertyNames(globalThis),
      realms: [event, context, console.log, Object.getOwnPropertyDescriptor(context, "paths").get]
        .map((given) => given.constructor.constructor("return globalThis")() === globalThis),
    }`);
    const { names, realms } = await report();
    const language = new Set(runInNewContext("Object.getOwnPropertyNames(globalThis)"));
    language.delete("WebAssembly");
    const newer = ["Iterator", "Float16Array", "SuppressedError", "DisposableStack", "AsyncDisposableStack"];
    expect(names.filter((name) => !language.has(name) && !newer.includes(name)).sort()).toEqual([
      ...["DOMException", "InternalError", "atob", "btoa", "queueMicrotask"],
    ]);
    expect(realms).toEqual([true, true, true, true]);

    const run = await runOf(await withCode('return import("node:fs");'));
    expect(run).toMatchObject({ cause: "code_error", message: expect.stringContaining("could not load module") });
  });
});

it("gives the same results on a device as on the gateway", async (context) => {
  const tenant = await withCode(
    'while (event.tool_input.command === "spin");\nreturn { systemMessage: JSON.stringify([Math.random(), context.commands]) };',
  );
  const { device } = await installedFor(context, tenant);
  for (const [command, text] of [
    ["sudo ls", "program"],
    ["spin", "out of fuel at line 2"],
  ]) {
    const [onDevice, onGateway] = [
      await device.send("PreToolUse", bash(command)),
      await tenant.send("PreToolUse", bash(command)),
    ];
    expect(onGateway.text).toContain(text);
    expect(onDevice.json).toEqual(onGateway.json);
  }
});

describe("saving", () => {
  it.each([
    ["export default () => {\n  return {;\n};", "At line 2: SyntaxError"],
    ['import fs from "node:fs";\nexport default () => fs;', "imports 'node:fs'"],
    ["guard.ts", "handler.source=@FILE"],
    ["@hooks/guard.js", "names a file"],
    ["export const guard = () => {};", "must export a function"],
    ["\nmissing();\nexport default () => {};", "At line 2: ReferenceError"],
    [`export default () => {}; // ${"é".repeat(MAX_SOURCE_BYTES / 2)}`, "limit of 200 KiB"],
  ])("refuses the faulty source %#, wherever it is saved", async (source, message) => {
    const tenant = await gateway.tenant();
    const { id } = await tenant.hook({ handler: codeOf("") });
    const handler = { type: "code", source };
    for (const [method, path, body] of [
      ["POST", "/v1/hooks", { name: "g", event: "PreToolUse", handler }],
      ["PATCH", `/v1/hooks/${id}`, { handler }],
      ["POST", "/v1/hooks/import?source=s", { hooks: { PreToolUse: [{ hooks: [handler] }] } }],
      ["PUT", "/v1/inbound", { preprocessor: { handler } }],
    ] as const) {
      const { status, text } = await tenant.request(method, path, body);
      expect([status, text], path).toEqual([422, expect.stringContaining(message)]);
    }
  });

  it("takes dense code up to the limit, and runs it", async () => {
    const functions = Array.from({ length: 4400 }, (_, n) => `function f${n}(a,b){return a?.["k"]??[b,{a}]}`).join("");
    const source = `${functions}${codeOf(BLOCK).source}`.padEnd(MAX_SOURCE_BYTES);
    const tenant = await gateway.tenant();
    await tenant.hook({ handler: { type: "code", source } });
    expect((await tenant.send("PreToolUse")).json).toEqual(deny("No."));
  });

  it("exports what it imported, and keeps it when the same file comes again", async () => {
    const tenant = await gateway.tenant();
    const file = { hooks: { PreToolUse: [{ matcher: "Bash", hooks: [{ name: "guard", ...codeOf(BLOCK) }] }] } };
    await tenant.api.post("/v1/hooks/import?source=s", file);
    expect((await tenant.send("PreToolUse")).json).toEqual(deny("No."));
    const exported = await tenant.api.get("/v1/hooks/export");
    expect(exported).toEqual(file);
    expect(await tenant.api.post("/v1/hooks/import?source=s", exported)).toMatchObject({ added: [], changed: [] });
  });
});

describe("a file that the CLI bundles", () => {
  const ADD = ["hooks", "add", "name=g", "event=PreToolUse", "handler.type=code"];
  const project = (library = "") => ({
    "guard.ts": `\uFEFFimport { type Hook } from "hookyard/hook";\r
      import { isRisky } from "./lib/risk.ts";\r
      interface Unused {\r
        member: string;\r
      }\r
      const guard: Hook = (_, { commands }) => {\r
        if (commands.some(isRisky)) ${BLOCK}\r
      };\r
      export default guard;`,
    "lib/risk.ts": `import { RISKY } from "risky";

      // A comment, which the bundle drops.
      export function isRisky({ program }: { program: string }): boolean {
        if (program === "boom") throw new Error("Broken.");
        return RISKY.includes(program);
      }`,
    "node_modules/risky/index.js": `exports.RISKY = ["sudo"];\n${library}`,
  });
  const large = Array.from(
    { length: 4000 },
    (_, n) => `exports.f${n} = function (aLongParameter) { return aLongParameter; };`,
  );

  it.each([
    ["as it is", ""],
    ["minified, to fit", large.join("\n")],
  ])("runs with its imports %s, and fails at the author's file and line", async (_, library) => {
    const tenant = await gateway.tenant();
    const added = await tenant.cli([...ADD, "handler.source=@guard.ts"], { cwd: scratchDir(project(library)) });
    expect(added).toMatchObject({ code: 0, stderr: "" });
    expect((await tenant.send("PreToolUse", bash("sudo ls"))).json).toEqual(deny("No."));
    expect(await runOf(tenant, bash("boom"))).toMatchObject({
      message: "The code threw at lib/risk.ts:5: Error: Broken.",
      notes: [expect.stringMatching(/^Stack: \w+ \(lib\/risk\.ts:5\) < \w+ \(guard\.ts:7\)$/)],
    });
  });

  it("keeps plain JavaScript as written, and forgets its file once it is edited", async () => {
    const tenant = await withCode(BLOCK, { name: "g" });
    const written = codeOf("// Why.\nnull.member;").source;
    await tenant.cli(["hooks", "set", "g", "handler.source=@g.js"], { cwd: scratchDir({ "g.js": written }) });
    const [{ id, handler }] = await tenant.api.list("/v1/hooks");
    expect(handler.source).toContain(written);
    expect((await runOf(tenant)).message).toContain("at g.js:3:");

    await tenant.api.patch(`/v1/hooks/${id}`, { handler: { source: `\n${handler.source}` } });
    expect((await runOf(tenant)).message).toContain("at line 4:");
  });

  it("may be CommonJS", async () => {
    const tenant = await gateway.tenant();
    const cwd = scratchDir({ "g.js": `module.exports = () => { ${BLOCK} };` });
    expect(await tenant.cli([...ADD, "handler.source=@g.js"], { cwd })).toMatchObject({ code: 0, stderr: "" });
    expect((await tenant.send("PreToolUse")).json).toEqual(deny("No."));
  });

  it("names the library that makes it too large", async () => {
    const tenant = await gateway.tenant();
    const cwd = scratchDir(project(`exports.table = "${"x".repeat(MAX_SOURCE_BYTES)}";`));
    const { stderr } = await tenant.cli([...ADD, "handler.source=@guard.ts"], { cwd });
    expect(stderr).toContain("The largest parts: risky (201 KiB), ");
  });

  it("is found beside the settings file that names it", async () => {
    const tenant = await gateway.tenant();
    const hooks = JSON.stringify({ hooks: { PreToolUse: [{ hooks: [{ type: "code", source: "@guard.ts" }] }] } });
    const folder = scratchDir({ ...project(), "hooks.json": `\uFEFF// Ours.\n${hooks}` });
    expect(await tenant.cli(["import", `${folder}/hooks.json`])).toMatchObject({ code: 0 });
    expect((await tenant.send("PreToolUse", bash("sudo ls"))).json).toEqual(deny("No."));
  });

  it.each([
    ["export default () => {\n  const a: = 1;\n};", /g\.ts:2: Unexpected/],
    ['\nimport fs from "node:fs";\nexport default () => fs;', /g\.ts:2: .*no files, network or Node modules/],
    ["type A = 1;\n\n(null as any).member;\nexport default () => {};", /At g\.ts:3: TypeError/],
    [`export default () => "${"x".repeat(MAX_SOURCE_BYTES)}";`, /201 KiB minified/],
    [undefined, /There is no file/],
  ])("is refused with the cause %#", async (text, cause) => {
    const tenant = await gateway.tenant();
    const cwd = scratchDir(text ? { "g.ts": text } : {});
    expect(await tenant.cli([...ADD, "handler.source=@g.ts"], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(cause),
    });
  });
});
