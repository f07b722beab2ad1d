import { request } from "node:http";
import { describe, it } from "vitest";
import { blockOf, permission, specific } from "../../support/answers.ts";
import { tenantWithHooks } from "../../support/hooks.ts";
import { bash } from "../../support/payloads.ts";
import { reply, startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";

const rewrite = (command, fields = {}) => specific("PreToolUse", { updatedInput: { command }, ...fields });
const context = (additionalContext) => specific("PreToolUse", { additionalContext });

/** What the gateway answers when hooks give these replies, the first in order being the last to arrive. */
async function merged(replies, event = "PreToolUse") {
  const hooks = replies.map((body, index) => ({ event, reply: reply.after((replies.length - index) * 25, body) }));
  const { tenant } = await tenantWithHooks(...hooks);
  const sent = await tenant.send(event);
  return { json: sent.json, output: sent.json?.hookSpecificOutput, trace: await tenant.trace(sent) };
}

describe.concurrent("hooks of one stage", () => {
  it("all start before any has answered", async ({ expect }) => {
    let started = 0;
    const meet = async () => {
      started++;
      await until(() => started === 10, "all ten hooks to start");
    };
    const { tenant } = await tenantWithHooks(
      ...Array.from({ length: 10 }, () => ({ onFailure: "block", reply: meet })),
    );
    expect((await tenant.send("PreToolUse")).text).toBe("");
  });

  it.for([
    [["allow", "ask"], "ask"],
    [["ask", "allow"], "ask"],
    [["deny", "defer", "allow"], "deny"],
    [["allow", "ask", "deny"], "deny"],
    [["allow", "allow"], "allow"],
  ])("that say %j give %s", async ([decisions, expected], { expect }) => {
    expect((await merged(decisions.map((word) => permission(word)))).output.permissionDecision).toBe(expected);
  });

  it("give ask for defer, since a terminal would run the tool", async ({ expect }) => {
    const { output, trace } = await merged([permission("defer")]);
    expect(output.permissionDecision).toBe("ask");
    expect(trace.notes).toEqual([expect.stringContaining("headless")]);
  });

  it("give their reasons and contexts in configured order, even beside a deny", async ({ expect }) => {
    const deny = (text) => permission("deny", { permissionDecisionReason: text, additionalContext: text });
    const { output } = await merged([deny("one"), rewrite("ls", { additionalContext: "two" }), deny("three")]);
    expect(output).toEqual({
      hookEventName: "PreToolUse",
      permissionDecision: "deny",
      permissionDecisionReason: "one\nthree",
      additionalContext: "one\n\ntwo\n\nthree",
    });
  });

  it("keep the last rewrite in configured order, whoever is silent, and the trace names the loser", async ({
    expect,
  }) => {
    const { output, trace } = await merged([rewrite("one"), rewrite("two"), undefined]);
    expect(output.updatedInput).toEqual({ command: "two" });
    expect(trace.notes).toEqual([expect.stringMatching(/hook-2.*replaced.*hook-1/)]);
    expect(JSON.parse(trace.rewrittenPayload).tool_input).toEqual({ command: "two" });
  });

  it("lose an allow when another rewrites the input", async ({ expect }) => {
    const { json, trace } = await merged([permission("allow"), rewrite("rm -rf x")]);
    expect(json).toEqual(rewrite("rm -rf x"));
    expect(trace.notes).toEqual([expect.stringContaining("void")]);
  });

  it("keep an allow for the input that its own hook wrote", async ({ expect }) => {
    const allowed = rewrite("two", { permissionDecision: "allow" });
    expect((await merged([rewrite("one"), allowed])).json).toEqual(allowed);
  });

  it("keep a rewrite beside another's ask", async ({ expect }) => {
    const { json } = await merged([permission("ask"), rewrite("ls", { permissionDecision: "allow" })]);
    expect(json).toEqual(rewrite("ls", { permissionDecision: "ask" }));
  });

  it("let a slow deny beat a quick allow on PermissionRequest", async ({ expect }) => {
    const event = "PermissionRequest";
    const allow = specific(event, { decision: { behavior: "allow", updatedInput: { command: "ls" } } });
    expect((await merged([blockOf(event, "no"), allow], event)).json).toEqual(blockOf(event, "no"));
  });

  it("deliver both reasons on Stop", async ({ expect }) => {
    const { json } = await merged([blockOf("Stop", "one"), blockOf("Stop", "two"), { continue: false }], "Stop");
    expect(json).toEqual({ decision: "block", reason: "one\ntwo", continue: false });
  });

  it("share the client's 10,000 characters of context, the short ones staying whole", async ({ expect }) => {
    const { output, trace } = await merged(["a".repeat(9000), "short", "🐢".repeat(4500)].map(context));
    const [first, second, third] = output.additionalContext.split("\n\n");

    expect(output.additionalContext.length).toBeLessThanOrEqual(10_000);
    expect(output.additionalContext.isWellFormed()).toBe(true);
    expect([first.length > 4980, second, third.length > 4980]).toEqual([true, "short", true]);
    expect(trace.notes).toEqual([expect.stringMatching(/additionalContext was cut by 80\d\d characters/)]);
  });
});

describe.concurrent("stages", () => {
  it("let a guard judge the rewritten input", async ({ expect }) => {
    const { tenant, receivers } = await tenantWithHooks(
      { stage: 1, if: "Bash(rm *)", reply: blockOf("PreToolUse", "no") },
      { reply: rewrite("rm -rf build") },
      { stage: 2 },
    );

    const sent = await tenant.send("PreToolUse", bash("make clean"));
    expect(sent.json).toEqual(blockOf("PreToolUse", "no"));
    expect(receivers[0].requests[0].json.tool_input).toEqual({ command: "rm -rf build" });
    expect(receivers[2].requests).toEqual([]);
    expect((await tenant.trace(sent)).hooks).toMatchObject([
      { outcome: "answered", decision: "block", stage: 1 },
      { outcome: "answered", stage: 0 },
      { outcome: "skipped", skipReason: "blocked_earlier" },
    ]);
  });

  it("go on after a block that only advises, so that a redactor still sees the output", async ({ expect }) => {
    const updatedToolOutput = { stdout: "[masked]", stderr: "", interrupted: false };
    const { tenant } = await tenantWithHooks(
      { event: "PostToolUse", reply: blockOf("PostToolUse", "Lint errors.") },
      { event: "PostToolUse", stage: 1, onFailure: "block", reply: specific("PostToolUse", { updatedToolOutput }) },
    );
    expect((await tenant.send("PostToolUse")).json).toEqual({
      ...blockOf("PostToolUse", "Lint errors."),
      ...specific("PostToolUse", { updatedToolOutput }),
    });
  });

  it("keep an allow that saw the rewrite", async ({ expect }) => {
    const { tenant } = await tenantWithHooks({ reply: rewrite("ls") }, { stage: 1, reply: permission("allow") });
    expect((await tenant.send("PreToolUse")).json).toEqual(rewrite("ls", { permissionDecision: "allow" }));
  });

  it("pass on big integers, key order and Unicode as they were written", async ({ expect }) => {
    const input = '{"b":9007199254740993, "2":1.10,"t":"żółw 🐢 \\u00e9"}';
    const event = (toolInput) =>
      `{ "9":1e3, "tool_name":"X", "tool_input":${toolInput}, "__proto__":{"n":18446744073709551616} }`;
    const { tenant, receivers } = await tenantWithHooks(
      { reply: `{"hookSpecificOutput":{"hookEventName":"PreToolUse","updatedInput": ${input} }}` },
      { stage: 1 },
    );

    const sent = await tenant.send("PreToolUse", event("{}"));
    expect(receivers[0].requests[0].text).toBe(event("{}"));
    expect(receivers[1].requests[0].text).toBe(event(input));
    expect(sent.text).toContain(input);
    expect((await tenant.trace(sent)).payload).toBe(event("{}"));
  });

  it("end at the event's deadline, with what was said so far and each hook's onFailure", async ({ expect }) => {
    const { tenant, receivers } = await tenantWithHooks(
      { reply: context("in time") },
      { reply: reply.hang() },
      { stage: 1, onFailure: "block" },
    );

    const sent = await tenant.send("PreToolUse", undefined, { headers: { "hookyard-timeout-ms": "6000" } });
    expect(sent.json.hookSpecificOutput).toMatchObject({ permissionDecision: "deny", additionalContext: "in time" });
    expect(receivers[2].requests).toEqual([]);
    expect((await tenant.trace(sent)).hooks.map(({ cause }) => cause)).toEqual([undefined, "deadline", "deadline"]);
  });
});

it("traces every hook of the event, with why it did not act", async ({ expect }) => {
  const { tenant } = await tenantWithHooks(
    { statusMessage: "Checking", reply: permission("allow") },
    { reply: reply.status(500, "out of order") },
    { matcher: "Edit" },
    { if: "Bash(git *)" },
    { enabled: false },
    { project: "/srv/**" },
    { event: "Stop" },
  );

  const sent = await tenant.send("PreToolUse", bash("ls"), { headers: { "hookyard-project-root": "/home/dev/app" } });
  expect(await tenant.trace(sent)).toMatchObject({
    verdict: "allow",
    answer: sent.text,
    target: "Bash",
    excerpt: "ls",
    hooks: [
      {
        origin: { kind: "api" },
        statusMessage: "Checking",
        reply: JSON.stringify(permission("allow")),
        durationMs: expect.any(Number),
      },
      { outcome: "failed", httpStatus: 500, reply: "out of order", blocked: false },
      ...["matcher", "if", "disabled", "project"].map((skipReason) => ({ outcome: "skipped", skipReason })),
    ],
  });
});

it("runs a hook for one project when the project is unknown, and says why", async ({ expect }) => {
  const { tenant } = await tenantWithHooks({ project: "/srv/**" });
  const trace = await tenant.trace(await tenant.send("PreToolUse"));
  expect(trace.hooks).toMatchObject([{ outcome: "answered", notes: [expect.stringContaining("unknown")] }]);
});

it("runs an imported handler once where two of its matchers select the tool", async ({ expect }) => {
  const { tenant, receivers } = await tenantWithHooks({ event: "Stop" });
  const groups = ["Bash", "Bash|Write"].map((matcher) => ({ matcher, hooks: [receivers[0].handler] }));
  await tenant.api.post("/v1/hooks/import?source=team", { hooks: { PreToolUse: groups } });

  const trace = await tenant.trace(await tenant.send("PreToolUse"));
  expect(trace.hooks).toMatchObject([{ skipReason: "duplicate" }, { outcome: "answered" }]);
});

it.concurrent.for([
  { mode: "non-blocking" },
  { onFailure: "continue" },
  { stage: 1 },
  { once: true },
  { device: "elsewhere" },
  { handler: { headers: { "x-role": "observer" } } },
])("does not skip a guard for a copy of its handler that has %j", async (change, { expect }) => {
  const { tenant } = await tenantWithHooks();
  const { handler } = await startReceiver(permission("deny"));
  const group = (matcher) => ({ matcher, hooks: [{ ...handler, onFailure: "block" }] });
  await tenant.api.post("/v1/hooks/import?source=team", { hooks: { PreToolUse: [group("Bash"), group("*")] } });
  const [, copy] = (await tenant.api.get("/v1/hooks")).data;
  await tenant.api.patch(`/v1/hooks/${copy.id}`, change);

  const { hooks } = await tenant.trace(await tenant.send("PreToolUse"));
  expect(hooks[0]).toMatchObject({ outcome: "answered", decision: "block" });
});

it("stops its hooks and still leaves a trace when the agent hangs up", async ({ expect }) => {
  const { tenant, receivers } = await tenantWithHooks({ reply: reply.hang() });
  const headers = { authorization: `Bearer ${tenant.adminKey}` };
  const sending = request(`${tenant.url}/v1/events/claude-code/PreToolUse`, { method: "POST", headers, agent: false });
  sending.on("error", () => {}).end("{}");
  await receivers[0].received();
  // A reset, because the local runtime takes a clean close for a client that has only finished sending.
  sending.socket.resetAndDestroy();

  const { id } = await until(async () => (await tenant.api.list("/v1/traces"))[0], "a trace");
  expect((await tenant.trace(id)).hooks).toMatchObject([{ cause: "caller_left" }]);
});
