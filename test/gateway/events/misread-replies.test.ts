import { describe, it } from "vitest";
import { permission, specific } from "../../support/answers.ts";
import { deviceFor } from "../../support/device.ts";
import { tenantWithHooks } from "../../support/hooks.ts";
import { until } from "../../support/wait.ts";

describe.concurrent("a reply that denies under an unknown name", () => {
  const REPLIES = [
    ["PreToolUse", { permission: "deny" }, "permission"],
    ["PreToolUse", { decison: "block", reason: "No." }, "decison"],
    ["PreToolUse", { permissionDecision: "deny" }, "permissionDecision"],
    ["PreToolUse", specific("PreToolUse", { permissionDecison: "deny" }), "permissionDecison"],
    ["pre_tool_call", { decison: "block", reason: "No." }, "decison"],
    ["PreToolUse", { continue: true, permission: "deny" }, "permission"],
    ["PreToolUse", { permissionDecision: "deny", systemMessage: "No." }, "permissionDecision"],
    ["PreToolUse", specific("PreToolUse", { decision: "block", additionalContext: "No." }), "decision"],
    ["pre_tool_call", { decison: "block", args_override: {} }, "decison"],
  ];

  it.for(REPLIES)("fails a guard that fails closed on %s: %j", async ([event, reply, member], { expect }) => {
    const { tenant } = await tenantWithHooks({ event, reply, onFailure: "block" });
    const { verdict, hooks } = await tenant.trace(await tenant.send(event));
    expect(verdict).toBe("block");
    expect(hooks).toMatchObject([{ cause: "bad_reply", message: expect.stringContaining(`"${member}"`) }]);
  });

  it.for(REPLIES)("gets a note otherwise on %s: %j", async ([event, reply, member], { expect }) => {
    const { tenant } = await tenantWithHooks({ event, reply, onFailure: "continue" });
    const { verdict, hooks } = await tenant.trace(await tenant.send(event));
    expect(verdict).toBe("none");
    expect(hooks).toMatchObject([{ outcome: "answered", notes: [expect.stringContaining(`"${member}"`)] }]);
  });
});

it.concurrent("fails a guard that fails closed if such a denial stands amid other output", async (context) => {
  const guard = (command, onFailure) => ({ onFailure, handler: { type: "command", command } });
  const { device } = await deviceFor(context, {}, async (tenant) => {
    await tenant.hook(guard(`echo hi; echo '{"permission":"deny"}'`, "block"));
    await tenant.hook(guard(`echo "{'decision': 'Block'}"; echo done`, "block"));
    await tenant.hook(guard("echo Nothing to deny: block list is empty", "block"));
    await tenant.hook(guard(`echo 'Use {"display":"block"} here'`, "continue"));
  });
  await device.trustAll();

  const { text, hooks } = await device.run("PreToolUse");
  context.expect(text).toContain('"deny"');
  context.expect(hooks.map(({ cause }) => cause)).toEqual(["bad_reply", "bad_reply", undefined, undefined]);
});

it.concurrent.for([
  ["PreToolUse", { continue: true, checked: 3 }],
  ["pre_tool_call", { decision: "continue", checked: 3 }],
])("only notes an unknown member beside a known one on %s", async ([event, reply], { expect }) => {
  const { tenant } = await tenantWithHooks({ event, reply, onFailure: "block" });
  const { hooks } = await tenant.trace(await tenant.send(event));
  expect(hooks).toMatchObject([{ outcome: "answered", notes: ['"checked" is unknown, and was ignored.'] }]);
});

describe.concurrent("a reply that ends the turn", () => {
  const STOP = { continue: false, stopReason: "Out of budget." };

  it("reaches the agent as it is, and the trace, the feed and the statistics as a block", async ({ expect }) => {
    const feed = { mode: "non-blocking", afterVerdict: true };
    const { tenant, receivers } = await tenantWithHooks({ reply: STOP }, feed);
    const sent = await tenant.send("PreToolUse");
    expect(sent.json).toEqual(STOP);

    const trace = await tenant.trace(sent);
    expect(trace).toMatchObject({ verdict: "block", reason: "Out of budget.", hooks: [{ decision: "block" }, {}] });
    expect((await receivers[1].received())[0].headers["hookyard-verdict"]).toBe("block");
    expect((await tenant.api.get("/v1/stats")).total.blocks).toBe(1);
  });

  it("counts in shadow mode, as do asks, defers and rewrites", async ({ expect }) => {
    const rewrite = specific("PreToolUse", { updatedInput: { command: "ls" } });
    const replies = [STOP, permission("ask"), permission("defer"), rewrite];
    const { tenant } = await tenantWithHooks(...replies.map((reply) => ({ mode: "shadow", reply })));
    await tenant.trace(await tenant.send("PreToolUse"));

    const reports = await until(async () => {
      const { data } = await tenant.api.get("/v1/shadow");
      return data.every(({ shadowRuns }) => shadowRuns === 1) && data;
    }, "the shadow runs");
    expect(
      reports.map((report) => [report.wouldBlock, report.wouldAsk, report.wouldDefer, report.wouldRewrite]),
    ).toEqual([
      [1, 0, 0, 0],
      [0, 1, 0, 0],
      [0, 0, 1, 0],
      [0, 0, 0, 1],
    ]);
    expect(reports.map(({ recent }) => recent.length)).toEqual([1, 1, 1, 1]);
  });
});
