import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { deny } from "../../support/answers.ts";
import { runCli, startCli } from "../../support/cli.ts";
import { hooksOn } from "../../support/device.ts";
import { startDistance } from "../../support/distance.ts";
import { OPERATOR_TOKEN, sharedGateway, startServe, type TestTenant } from "../../support/gateway.ts";
import { bash, payloadPath } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";

const gateway = sharedGateway();

const HOSTILE = "\u001b[2J\u009b31m\u0007\r\u202e";
const UNPRINTABLE = /(?!\n)[\p{Cc}\p{Bidi_Control}]/u;

async function output(tenant: TestTenant, ...args: string[]) {
  const { code, stdout, stderr } = await tenant.cli(args);
  expect(code, stderr).toBe(0);
  return stdout;
}

const json = async (tenant: TestTenant, ...args: string[]) => JSON.parse(await output(tenant, ...args, "--json"));

describe.concurrent("the operator's commands", () => {
  it("make their requests over one connection", async ({ onTestFinished }) => {
    const tenant = await gateway.tenant();
    await tenant.hook({ name: "guard", handler: { type: "rule", runs: "rm" } });
    const line = await startDistance(tenant.url, { roundTripMs: 0 });
    onTestFinished(line.close);

    const { code } = await tenant.cli(["hooks", "disable", "guard"], { env: { HOOKYARD_URL: line.url } });
    expect([code, line.connections]).toEqual([0, 1]);
  });

  it("list traces and show why each hook did or did not act", async () => {
    const tenant = await gateway.tenant();
    const broken = (await startReceiver(reply.status(503))).handler;
    await tenant.hook({
      name: "guard",
      matcher: "Bash",
      handler: (await startReceiver(deny("No force pushes."))).handler,
    });
    await tenant.hook({ name: "flaky", matcher: "Read", handler: broken });
    const push = await tenant.trace(await tenant.send("PreToolUse", bash("git push --force")));
    const read = await tenant.trace(await tenant.send("PreToolUse.Read"));

    expect((await output(tenant, "traces")).split("\n").slice(1, 3)).toEqual([
      expect.stringMatching(`^${read.id} .* No opinion \\(Failed, let through\\) .* Read: `),
      expect.stringMatching(`^${push.id} .* Blocked .* Bash: git push --force$`),
    ]);
    for (const word of ["block", "Blocked", "deny"]) {
      expect(await json(tenant, "traces", "--verdict", word, "--since", "1h")).toMatchObject([{ id: push.id }]);
    }

    const shown = await output(tenant, "traces", push.id);
    expect(shown).toMatch(/guard: Blocked .*\n +No force pushes\./);
    expect(shown).toMatch(/flaky: Did not run .*\n +The hook does not select "Bash"\./);
    expect(shown).toContain('  |     "command": "git push --force"\n');
    expect(await output(tenant, "stats")).toMatch(/^2 events in 24h: 1 blocked, 1 with a failure let through\./);
  });

  it("export one sender's events with their payloads, a line each, over several pages", async () => {
    const tenant = await gateway.tenant();
    const key = await tenant.key("ingest", "laptop");
    const payloads = Array.from({ length: 210 }, (_, n) => `{"n":${n},"big":9007199254740993,"prompt":"é\\n\u2028"}`);
    await tenant.send("Stop");
    await Promise.all(payloads.map((text) => tenant.send("UserPromptSubmit", text, { key })));
    await until(async () => (await tenant.api.get("/v1/stats")).total.count === 211, "the traces");
    const exported = async (...args) =>
      (await output(tenant, "traces", "--ndjson", ...args))
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line));

    const lines = await exported("--sender", "laptop", "--since", "30d");
    expect(lines.map(({ payload }) => payload).sort()).toEqual(payloads.sort());
    expect(lines[0]).toMatchObject({ sender: "laptop", event: "UserPromptSubmit", verdict: "none" });
    expect(await exported("--sender", "laptop", "-n", "3")).toEqual(lines.slice(0, 3));
    expect(await output(tenant, "traces", "-n", "1")).toMatch(/SENDER.*\n.* laptop /);
  });

  it("fold the many hooks that did not run for one reason, after the one that acted", async () => {
    const tenant = await gateway.tenant();
    for (const runs of ["curl", "wget", "ssh", "sudo"])
      await tenant.hook({ name: runs, handler: { type: "rule", runs } });
    const { id } = await tenant.trace(await tenant.send("PreToolUse", bash("sudo ls")));

    expect(await output(tenant, "traces", id)).toMatch(
      /Hooks:\n {2}sudo: Blocked .*\n( {4}.*\n)+ {2}3 hooks: Did not run\n.*rule's conditions\.\n {4}curl, wget, ssh\n\n/,
    );
  });

  it("erase a session once that is confirmed", async () => {
    const tenant = await gateway.tenant();
    const key = await tenant.key("ingest", "laptop");
    const send = async (session_id, options?) =>
      tenant.trace(await tenant.send("PreToolUse", bash("ls", { session_id }), options));
    const [{ id }] = await Promise.all([send("a/1 ?"), send("a/1 ?", { key }), send("b")]);
    const left = async () => (await json(tenant, "traces")).map(({ sessionId }) => sessionId).sort();

    expect(await tenant.cli(["sessions", "delete", "a/1 ?"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--yes"),
    });
    await output(tenant, "sessions", "delete", "a/1 ?", "--sender", "laptop", "--yes");
    expect(await left()).toEqual(["a/1 ?", "b"]);
    expect(await json(tenant, "sessions", "delete", "a/1 ?", "--yes")).toEqual({ id: "a/1 ?", deleted: true });
    expect(await left()).toEqual(["b"]);
    expect(await tenant.cli(["traces", id])).toMatchObject({ code: 1, stderr: expect.stringContaining("erased") });
  });

  it("let no control character of an event, a reply or a name reach the terminal", async () => {
    const tenant = await gateway.tenant();
    const { handler } = await startReceiver(deny(`reason${HOSTILE}`));
    await tenant.hook({ name: `name${HOSTILE}`, mode: "shadow", handler });
    const event = bash(`command${HOSTILE}`, { session_id: HOSTILE, tool_name: `tool${HOSTILE}` });
    const { id } = await tenant.trace(await tenant.send("PreToolUse", event));
    const file = join(scratchDir({ "event.json": event }), "event.json");

    const commands = [
      ["traces"],
      ["traces", id],
      ["traces", id, "--json"],
      ["shadow"],
      ["explain", file],
      ["versions", "2"],
    ];
    for (const args of commands) {
      const text = await output(tenant, ...args);
      expect(text, args.join(" ")).toContain("\\u001b[2J");
      expect(text, args.join(" ")).not.toMatch(UNPRINTABLE);
    }
  });

  it("take a hook from shadow mode to blocking, and back by a rollback", async () => {
    const tenant = await gateway.tenant();
    const { url } = await startReceiver(deny("Too risky."));
    const fields = ["name=guard", "event=PreToolUse", "mode=shadow", "handler.type=http", `handler.url=${url}`];
    expect(await output(tenant, "hooks", "add", ...fields)).toMatch(/^Added the hook "guard"/);
    expect(await output(tenant, "explain", payloadPath("PreToolUse"))).toMatch(
      /would run 1 of 1 .*\n +1 +guard +http +shadow/s,
    );

    await tenant.trace(await tenant.send("PreToolUse"));
    expect(await output(tenant, "shadow")).toMatch(/^guard on PreToolUse would have blocked 1 of 1 .*Too risky\./s);

    await output(tenant, "hooks", "set", "guard", "mode=blocking", "timeoutMs=20000");
    expect((await tenant.send("PreToolUse")).json).toEqual(deny("Too risky."));
    expect(await output(tenant, "versions")).toMatch(/\n3 .*Change the hook "guard"\n2 /);

    expect(await output(tenant, "rollback", "2")).toContain('  - mode: "blocking"\n  + mode: "shadow"\n');
    expect((await tenant.send("PreToolUse")).text).toBe("");
  });

  it("order, disable and delete hooks by name, unless the name is shared", async () => {
    const tenant = await gateway.tenant();
    const { handler } = await startReceiver();
    for (const name of ["first", "second", "twin", "twin"]) await tenant.hook({ name, handler });

    await output(tenant, "hooks", "order", "second", "first");
    await output(tenant, "hooks", "disable", "first");
    expect(await output(tenant, "hooks")).toMatch(/second +yes .*\n.* first +no /);

    await output(tenant, "hooks", "delete", "second");
    expect(await tenant.cli(["hooks", "delete", "twin"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Several"),
    });
    expect(await tenant.api.list("/v1/hooks")).toMatchObject([{ name: "first" }, { name: "twin" }, { name: "twin" }]);
  });

  it("say which hooks are on but do not run", async () => {
    const tenant = await gateway.tenant();
    const { handler } = await startReceiver();
    await tenant.hook({ name: "own", handler });
    const hooks = { Stop: [{ hooks: [{ ...handler, name: "imported" }] }] };
    await tenant.api.post("/v1/hooks/import?source=team", { disableAllHooks: true, hooks });
    const warnings = async () => (await tenant.cli(["hooks"])).stderr;

    expect(await warnings()).toBe(
      'Warning for "imported": Off: It does not run. The source "team" has disableAllHooks.\n',
    );
    await tenant.api.patch("/v1/settings", { disableAllHooks: true });
    expect(await warnings()).toContain('"own": Off: It does not run. The tenant has set disableAllHooks.');
  });

  it("create and revoke keys", async () => {
    const tenant = await gateway.tenant();
    const key = (await output(tenant, "keys", "create", "ingest", "--device", "laptop", "--name", "ci")).trim();
    expect((await tenant.send("Stop", undefined, { key })).status).toBe(200);

    const listed = await output(tenant, "keys");
    expect(listed).toMatch(/ingest +laptop .* ci\n/);
    expect(listed).not.toContain(key);

    await output(tenant, "keys", "revoke", "ci");
    expect((await tenant.send("Stop", undefined, { key })).status).toBe(401);
  });

  it("set a secret from a file as an editor saves it", async () => {
    const tenant = await gateway.tenant();
    const receiver = await startReceiver();
    await tenant.hook({
      handler: { ...receiver.handler, headers: { "x-token": "<$TOKEN>" }, allowedEnvVars: ["TOKEN"] },
    });

    expect(await tenant.cli(["secrets", "set", "TOKEN"], { stdin: "\uFEFFhush hush\r\n" })).toMatchObject({ code: 0 });
    await tenant.send("PreToolUse");
    expect(receiver.requests[0]?.headers["x-token"]).toBe("<hush hush>");
    expect(await json(tenant, "secrets")).toEqual([{ name: "TOKEN", updatedAt: expect.any(String) }]);

    await output(tenant, "secrets", "delete", "TOKEN");
    expect(await tenant.api.list("/v1/secrets")).toEqual([]);
  });

  it("change settings, and restore their defaults", async () => {
    const tenant = await gateway.tenant();
    await output(
      tenant,
      "settings",
      "set",
      "retention.days=2",
      "retention.payloads=false",
      'allowedHttpHookUrls=["https://a/*"]',
    );
    expect(await output(tenant, "settings", "set", "retention.days=null")).toMatch(/retention\.days: +7 \(default\)/);
    expect(await output(tenant, "settings", "set", "judge=gateway")).toMatch(/judge: +"gateway"/);
    expect(await tenant.api.get("/v1/settings")).toEqual({
      judge: "gateway",
      retention: { payloads: false },
      allowedHttpHookUrls: ["https://a/*"],
    });
  });

  it.each([
    [["traces", "trc_nonsense"], "No trace"],
    [["traces", "--since", "yesterday"], "such as 15m"],
    [["hooks", "show", "absent"], 'no hook "absent"'],
    [["settings", "set", "retention.days=91"], "retention.days"],
    [["settings", "set", "disableAllHooks"], "NAME=VALUE"],
    [["secrets", "set", "TOKEN"], "empty"],
    [["rollback", "99"], "no version 99"],
    [["tenants"], "HOOKYARD_OPERATOR_TOKEN"],
  ])("fail on %j with a message that names the cause", async (args, cause) => {
    const result = await (await gateway.tenant()).cli(args);
    expect(result).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(cause) });
  });

  it("manage tenants with the operator token, and delete one only when told twice", async () => {
    const env = { HOOKYARD_URL: gateway.url, HOOKYARD_OPERATOR_TOKEN: OPERATOR_TOKEN };
    const tenants = (...args: string[]) => runCli(["tenants", ...args], { env });
    const { id, adminKey } = JSON.parse((await tenants("create", "acme", "--json")).stdout);
    const statusFor = async (key: string) => (await gateway.request("GET", "/v1/hooks", undefined, { key })).status;

    await tenants("set", id, "quotas.eventsPerSecond=5");
    expect((await tenants()).stdout).toMatch(new RegExp(`${id} +acme .* eventsPerSecond=5\n`));
    expect(await statusFor((await tenants("key", id)).stdout.trim())).toBe(200);

    expect((await tenants("create", "acme")).stderr).toContain('a tenant named "acme" already');

    expect((await tenants("delete", id)).code).toBe(1);
    expect(await statusFor(adminKey)).toBe(200);
    expect((await tenants("delete", id, "--yes")).code).toBe(0);
    expect(await statusFor(adminKey)).toBe(401);
  });

  it("tail the events that match, across a restart of the gateway", async ({ onTestFinished }) => {
    const served = await startServe();
    onTestFinished(served.stop);
    const tenant = await served.tenant();
    const send = (command: string, session_id = "mine") => tenant.send("PreToolUse", bash(command, { session_id }));
    await tenant.trace(await send("earlier"));

    const tail = startCli(["tail", "--session", "mine"], { env: tenant.env });
    onTestFinished(() => void tail.stop());
    await tail.waitFor(/earlier/);
    await send("other", "theirs");
    await send(`live${HOSTILE}`);
    await tail.waitFor(/live/);
    await served.restart();
    await send("later");
    await tail.waitFor(/later/);

    expect(tail.stdout.match(/(?<=Bash: )[a-z]+/g)).toEqual(["earlier", "live", "later"]);
    expect(tail.stdout).not.toMatch(UNPRINTABLE);
  });
});

it("`send` and `explain` try the hooks of this machine's device", async ({ expect, onTestFinished }) => {
  const tenant = await sharedGateway().tenant();
  const home = scratchDir({ "hooks.json": { hooks: hooksOn("PreToolUse", "exit 2") } });
  const device = startCli(["device", "--settings", "hooks.json"], { home, env: tenant.env });
  onTestFinished(() => device.stop());
  await device.waitFor(/is connected/);

  const run = async (...args) => (await tenant.cli([...args, payloadPath("PreToolUse")], { home })).stdout;
  expect(await run("send")).toMatch(/Verdict: +deny/);
  expect(await run("explain")).toContain("would run 1 of 1");
  expect(await run("send", "--device", "another")).toMatch(/Verdict: +no opinion/);
});
