import { describe, expect, it } from "vitest";
import { TOKENS } from "../../support/credentials.ts";
import { sharedGateway, type TestTenant } from "../../support/gateway.ts";
import { bash, payload, payloadPath } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";

const gateway = sharedGateway();
const [TOKEN] = Object.values(TOKENS);
const NO_FORCE = { type: "rule", runs: "git push --force", reason: "Push new commits." } as const;

/** Sends the events in order, and waits until their traces are stored. */
async function store(tenant: TestTenant, events: { hook_event_name: string }[], headers = {}) {
  const ids: string[] = [];
  for (const event of events) ids.push((await tenant.send(event.hook_event_name, event, { headers })).traceId);
  await Promise.all(ids.map((id) => tenant.trace(id)));
  return ids;
}

async function backtest(tenant: TestTenant, ...drafts: object[]) {
  const hooks = drafts.map((draft) => ("id" in draft ? draft : { name: "draft", event: "PreToolUse", ...draft }));
  const { status, json } = await tenant.request("POST", "/v1/backtest", { hooks });
  expect(status, JSON.stringify(json)).toBe(200);
  return json.data;
}

const rule = (conditions: object, hook = {}) => ({ handler: { type: "rule", ...conditions }, ...hook });
const code = (body: string, hook = {}) => ({
  handler: { type: "code", source: `export default (event, context) => { ${body} }` },
  ...hook,
});

describe("a backtest", () => {
  it("counts what a saved hook would have blocked, even if it is off, and leaves nothing behind", async () => {
    const tenant = await gateway.tenant();
    const feed = await startReceiver();
    await tenant.hook({ mode: "non-blocking", handler: feed.handler });
    const events = [
      bash("git push -f"),
      bash("ls"),
      bash("git push $FLAGS"),
      payload("Stop"),
      bash("sudo git push -f"),
    ];
    const ids = await store(tenant, events);
    const hook = await tenant.hook({ handler: NO_FORCE, enabled: false, mode: "shadow" });

    const { json } = await tenant.request("POST", `/v1/hooks/${hook.id}/backtest`);
    expect(json).toMatchObject({ events: 4, wouldBlock: 2, wouldAsk: 1, unreadable: 0, failures: 0, progress: 1 });
    expect(json.examples).toMatchObject([
      { traceId: ids[4], outcome: "block", excerpt: "sudo git push -f", message: "Push new commits." },
      { traceId: ids[2], outcome: "ask" },
      { traceId: ids[0], outcome: "block" },
    ]);

    await store(tenant, [payload("Stop")]);
    expect((await tenant.request("GET", "/v1/traces")).json.data).toHaveLength(6);
    expect((await tenant.request("GET", "/v1/deliveries")).json.data).toHaveLength(4);
  });

  it("runs several unsaved hooks at once, each under its own event, matcher and filters", async () => {
    const tenant = await gateway.tenant();
    const output = payload("PostToolUse", { tool_response: { stdout: "card 4111 1111 1111 1111" } });
    await store(tenant, [bash("git push -f"), bash("echo push"), payload("PreToolUse.Write"), output]);
    await tenant.trace(await tenant.send("pre_tool_call", { tool: "refund", args: { note: "push" }, agent_id: "a" }));

    expect(
      await backtest(
        tenant,
        rule({ contains: "." }),
        rule({ contains: "." }, { matcher: "Write" }),
        rule({ contains: "push" }, { if: "Bash(echo *)" }),
        rule({ detects: "cards", decision: "redact" }, { event: "PostToolUse" }),
        rule({ contains: "push" }, { event: "pre_tool_call", agentId: "a" }),
        rule({ contains: "push" }, { event: "pre_tool_call", agentId: "b" }),
      ),
    ).toMatchObject([
      { events: 3, wouldBlock: 3 },
      { events: 3, wouldBlock: 1 },
      { events: 3, wouldBlock: 1, examples: [{ excerpt: "echo push" }] },
      { events: 1, wouldBlock: 0, wouldRedact: 1 },
      { events: 1, wouldBlock: 1 },
      { events: 1, wouldBlock: 0 },
    ]);
  });

  it("uses the project root that each event had, whether it came with it or its session had announced it", async () => {
    const tenant = await gateway.tenant();
    const inProject = (root: string) => ({ "hookyard-project-root": root, "hookyard-home": "/home/dev" });
    const removal = bash("rm -r /srv/shop/db", { cwd: "/srv/shop/web", session_id: "moving" });
    const start = payload("SessionStart", { session_id: "moving" });
    await store(tenant, [start], inProject("/srv/shop"));
    const [announced] = await store(tenant, [removal]);
    await store(tenant, [start], inProject("/srv/shop/web"));
    await store(tenant, [removal]);
    const [stated] = await store(tenant, [{ ...removal, session_id: "other" }], inProject("/srv/shop"));

    const expected = { events: 3, wouldAsk: 0, examples: [{ traceId: stated }, { traceId: announced }] };
    const byPath = rule({ deletes: "./db" });
    expect(await backtest(tenant, byPath)).toMatchObject([expected]);
    expect(await backtest(tenant, rule({ runs: "rm" }, { project: "/srv/shop/web" }))).toMatchObject([
      { wouldBlock: 1 },
    ]);
    const hook = { name: "draft", event: "PreToolUse", ...byPath };
    expect((await tenant.request("POST", "/v1/try", { hook, trace: announced })).json.outcome).toBe("block");
  });

  it("counts as unreadable what was cut or not kept, unless the matcher passes it over", async () => {
    const tenant = await gateway.tenant();
    await tenant.request("PATCH", "/v1/settings", { retention: { payloads: false } });
    await store(tenant, [bash("git push -f"), payload("PreToolUse.Write")]);
    await tenant.request("PATCH", "/v1/settings", { retention: { payloads: true } });
    await store(tenant, [bash(`git push -f # ${"x".repeat(70_000)}`), bash("git push -f")]);

    expect(await backtest(tenant, { handler: NO_FORCE }, { handler: NO_FORCE, matcher: "Bash" })).toMatchObject([
      { events: 4, wouldBlock: 1, unreadable: 3 },
      { events: 4, wouldBlock: 1, unreadable: 2 },
    ]);
  });

  it("counts as unreadable what was masked where a rule looks, and judges what was masked elsewhere", async () => {
    const tenant = await gateway.tenant();
    const described = payload("PreToolUse", { tool_input: { command: "git push -f", description: TOKEN } });
    await store(tenant, [described, bash(`curl -H 'x-key: ${TOKEN}' example.com && git push -f`)]);

    expect(
      await backtest(
        tenant,
        { handler: NO_FORCE },
        rule({ deletes: "/**" }),
        rule({ detects: "secrets" }),
        rule({ runs: "curl --upload-file" }),
        rule({ runs: "git", contains: "push" }),
      ),
    ).toMatchObject([
      { wouldBlock: 2, unreadable: 0 },
      { wouldBlock: 0, unreadable: 0 },
      { wouldBlock: 0, unreadable: 1 },
      { wouldBlock: 0, unreadable: 1 },
      { wouldBlock: 2, unreadable: 0 },
    ]);
  });

  it("gives the whole result over many pages, and the same a page at a time", async () => {
    const tenant = await gateway.tenant();
    const large = bash("git push -f", { padding: "x ".repeat(20_000) });
    await Promise.all(Array.from({ length: 6 }, () => store(tenant, Array(20).fill(large))));
    const hook = await tenant.hook({ name: "guard", handler: NO_FORCE });
    const run = async (body: object) => (await tenant.request("POST", `/v1/hooks/${hook.id}/backtest`, body)).json;

    const whole = await run({});
    expect(whole).toMatchObject({ events: 120, wouldBlock: 120, progress: 1 });
    expect(whole.nextCursor).toBeUndefined();
    expect(whole.examples).toHaveLength(10);

    const pages = [await run({ paged: true })];
    while (pages.at(-1).nextCursor) pages.push(await run({ paged: true, cursor: pages.at(-1).nextCursor }));
    expect(pages.length).toBeGreaterThan(2);
    expect(pages.reduce((sum, { wouldBlock }) => sum + wouldBlock, 0)).toBe(120);
    expect(pages[0].progress).toBeLessThan(pages[1].progress);
    expect({ ...JSON.parse((await tenant.cli(["backtest", "guard", "--json"])).stdout), progress: 1 }).toEqual(whole);
  });

  it("goes back only as far as `since`, and reads no other tenant's events", async () => {
    const [tenant, other] = [await gateway.tenant(), await gateway.tenant()];
    await store(tenant, [bash("git push -f")]);
    const [second] = await store(tenant, [bash("git push -f")]);
    const { at } = await tenant.trace(second);
    const hook = await tenant.hook({ handler: NO_FORCE });
    const run = (since: string) => tenant.request("POST", `/v1/hooks/${hook.id}/backtest`, { since });

    expect((await run(at)).json.events).toBe(1);
    expect((await run("7d")).json.events).toBe(2);
    expect((await run("last week")).json.error.message).toContain("an age such as 7d");
    expect(await backtest(other, { handler: NO_FORCE })).toMatchObject([{ events: 0, examples: [] }]);
    expect((await other.request("POST", `/v1/hooks/${hook.id}/backtest`)).status).toBe(404);
  });

  it("refuses a hook that would call something, and names the field at fault in a draft", async () => {
    const tenant = await gateway.tenant();
    const hook = await tenant.hook({ handler: (await startReceiver()).handler });
    const refused = await tenant.request("POST", `/v1/hooks/${hook.id}/backtest`);
    expect([refused.status, refused.json.error.message]).toEqual([422, expect.stringContaining("shadow mode")]);

    const hooks = [rule({ runs: "ls" }), rule({ contains: "(" })].map((one) => ({
      name: "a",
      event: "PreToolUse",
      ...one,
    }));
    const { json } = await tenant.request("POST", "/v1/backtest", { hooks });
    expect(json.error.details).toMatchObject([{ path: "hooks[1].handler.contains" }]);
  });
});

describe("a backtest of code", () => {
  it("has the event's own time and project root, and gives what the hook gave at the time", async () => {
    const tenant = await gateway.tenant();
    const hook = await tenant.hook(
      code('return { decision: "block", reason: [Date.now(), Math.random(), context.projectRoot].join() }'),
    );
    const [id] = await store(tenant, [bash("ls")], { "hookyard-project-root": "/srv/shop" });
    const { at, reason } = await tenant.trace(id);

    expect(reason).toMatch(new RegExp(`^${Date.parse(at)},0\\.\\d+,/srv/shop$`));
    expect(await backtest(tenant, { id: hook.id })).toMatchObject([{ wouldBlock: 1, examples: [{ message: reason }] }]);
  });

  it("counts an event as unreadable only if the code read a part that was masked", async () => {
    const tenant = await gateway.tenant();
    await store(tenant, [bash(`curl -H 'x-key: ${TOKEN}' example.com`)]);
    const blocksIf = (test: string) => code(`if (${test}) return { decision: "block" }`);

    const results = await backtest(
      tenant,
      blocksIf('event.tool_name === "Bash"'),
      blocksIf('context.commands[0].program === "curl"'),
      blocksIf('event.tool_input.command.includes("AKIA")'),
      blocksIf('context.commands[0].args.some((word) => word.includes("AKIA"))'),
      blocksIf('JSON.stringify(event).includes("AKIA")'),
    );
    expect(results.map(({ wouldBlock }) => wouldBlock)).toEqual([1, 1, 0, 0, 0]);
    expect(results.map(({ unreadable }) => unreadable)).toEqual([0, 0, 1, 1, 1]);
  });

  it("counts rewrites, and failures as the hook's onFailure treats them", async () => {
    const tenant = await gateway.tenant();
    await store(tenant, [bash("ls")]);
    const rewrite =
      'return { hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: { command: "ls -l" } } }';

    expect(
      await backtest(tenant, code(rewrite), code("for (;;);"), code("throw 1", { onFailure: "continue" })),
    ).toMatchObject([
      { wouldRewrite: 1, failures: 0 },
      { wouldBlock: 1, failures: 1, examples: [{ cause: "out_of_fuel" }] },
      { wouldBlock: 0, failures: 1, examples: [{ cause: "code_error", outcome: "none" }] },
    ]);
  });

  it("ends a page early when the code is costly", async () => {
    const tenant = await gateway.tenant();
    await store(tenant, Array(30).fill(bash("ls")));
    const hooks = [{ name: "spin", event: "PreToolUse", ...code("for (;;);") }];

    const { json } = await tenant.request("POST", "/v1/backtest", { hooks, paged: true });
    expect(json.data[0].events).toBeLessThan(30);
    const rest = await tenant.request("POST", "/v1/backtest", { hooks, cursor: json.nextCursor });
    expect(json.data[0].failures + rest.json.data[0].failures).toBe(30);
  });
});

describe("the commands", () => {
  it("backtest a saved hook, a change to it and a new one, and save nothing", async () => {
    const tenant = await gateway.tenant();
    const [id] = await store(tenant, [bash("git push -f"), bash("npm publish"), bash("npm publish")]);
    await tenant.hook({ name: "guard", handler: NO_FORCE });
    const run = async (...args: string[]) => JSON.parse((await tenant.cli(["backtest", ...args, "--json"])).stdout);

    const { stdout } = await tenant.cli(["backtest", "guard", "--since", "7d"]);
    expect(stdout).toContain('"guard" would have blocked 1 of 3 events.');
    expect(stdout).toContain(id);
    expect(await run("guard", "handler.runs=npm publish")).toMatchObject({ wouldBlock: 2, letThrough: { events: 1 } });
    expect(await run("event=PreToolUse", "handler.type=rule", "handler.runs={git,npm}")).toMatchObject({
      wouldBlock: 3,
    });
    expect((await tenant.request("GET", "/v1/hooks")).json.data).toMatchObject([{ handler: NO_FORCE }]);
  });

  it("try a hook on a file or on a trace", async () => {
    const tenant = await gateway.tenant();
    const [id] = await store(tenant, [bash("git push -f")]);
    await tenant.hook({ name: "guard", handler: NO_FORCE });

    expect((await tenant.cli(["try", "guard", "--trace", id])).stdout).toMatch(
      /Outcome: +block\nReason: +Push new commits/,
    );
    expect((await tenant.cli(["try", "guard", "--payload", payloadPath("PreToolUse")])).stdout).toMatch(
      /Outcome: +skipped/,
    );
    expect((await tenant.cli(["try", "guard", "--payload", "-"], { stdin: "{" })).stderr).toContain("not valid JSON");
  });
});
