import { describe, expect, it } from "vitest";
import { CLAUDE_CODE_EVENTS } from "../../../shared/core/formats/claude-code/events.ts";
import { findEvent } from "../../../shared/core/formats/events.ts";
import { blockOf, expectValidAnswer, passedOver, permission, specific } from "../../support/answers.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { tenantWithHooks } from "../../support/hooks.ts";
import { PAYLOAD_NAMES, payload } from "../../support/payloads.ts";
import { reply } from "../../support/receiver.ts";

const EVENTS = [...CLAUDE_CODE_EVENTS.keys()];

const FAIL_CLOSED = [
  ...["PreToolUse", "PreSkillShellCommand", "PermissionRequest", "UserPromptSubmit", "UserPromptExpansion"],
  ...["PostToolUse", "PostToolBatch", "TaskCreated", "PreCompact", "PreModelSwitch", "ConfigChange"],
  ...["Elicitation", "ElicitationResult"],
];

it("lists 35 Claude Code events and 17 conversation events", async () => {
  const events = await (await sharedGateway().tenant()).api.list("/v1/events");
  expect(events.filter(({ dialect }) => dialect === "claude-code")).toHaveLength(35);
  expect(events.filter(({ dialect }) => dialect === "agentheya")).toHaveLength(17);
});

it("has no opinion on any recorded payload without hooks, and traces each", async () => {
  const tenant = await sharedGateway().tenant();
  for (const name of PAYLOAD_NAMES) {
    const sent = await tenant.send(name);
    expect([name, sent.status, sent.text]).toEqual([name, 200, ""]);
    expect(sent.traceId).toMatch(/^trc_/);
  }
  await expect.poll(() => tenant.api.list("/v1/traces")).toHaveLength(PAYLOAD_NAMES.length);
});

describe.concurrent.each(EVENTS)("%s", (event) => {
  it("carries a block in the event's own form, or drops it and says so", async ({ expect }) => {
    const block = event === "PermissionRequest" ? blockOf(event, "no") : { decision: "block", reason: "no" };
    const { tenant } = await tenantWithHooks({ event, mode: "blocking", reply: block });

    const sent = await tenant.send(event);
    expect(sent.json).toEqual(blockOf(event, "no"));
    const trace = await tenant.trace(sent);
    expect(trace.verdict).toBe(sent.json ? "block" : "none");
    expect(trace.hooks[0].notes?.join()).toEqual(sent.json ? undefined : expect.stringContaining("dropped"));
  });

  it("blocks for a fail-closed hook only where that protects something", async ({ expect }) => {
    const { tenant } = await tenantWithHooks({ event, mode: "blocking", onFailure: "block", reply: reply.status(503) });

    const sent = await tenant.send(event);
    // The client would report a worktree as removed on any 2xx.
    if (event === "WorktreeRemove") return expect(sent.status).toBe(502);
    const expected = FAIL_CLOSED.includes(event) ? blockOf(event, expect.stringMatching(/hook-1.*failed.*503/)) : {};
    expect(expectValidAnswer(event, sent.text)).toMatchObject(expected);
    if (FAIL_CLOSED.includes(event)) return;
    expect(sent.json).toEqual(findEvent(event).effects.includes("systemMessage") ? passedOver() : undefined);
  });
});

it.concurrent.for([
  [
    "SessionStart",
    { additionalContext: "a", initialUserMessage: "b", sessionTitle: "c", watchPaths: ["/x"], reloadSkills: true },
  ],
  ["UserPromptSubmit", { additionalContext: "a", sessionTitle: "c", suppressOriginalPrompt: true }],
  [
    "PreToolUse",
    {
      permissionDecision: "ask",
      permissionDecisionReason: "r",
      updatedInput: { command: "ls" },
      additionalContext: "a",
    },
  ],
  ["PreToolUse", { updatedInput: { command: "ls" } }],
  ["PreSkillShellCommand", { permissionDecision: "allow" }],
  ["PermissionRequest", { decision: { behavior: "allow", updatedInput: { command: "ls" } } }],
  ["PermissionRequest", { decision: { behavior: "deny", message: "m", interrupt: true } }],
  ["PermissionDenied", { retry: true }],
  ["PostToolUse", { updatedToolOutput: { stdout: "x" }, additionalContext: "a", classifierContext: "c" }],
  ["Stop", { additionalContext: "a" }],
  ["PreModelSwitch", { permissionDecision: "ask" }],
  ["Elicitation", { action: "accept", content: { name: "x" } }],
  ["ElicitationResult", { action: "cancel" }],
  ["MessageDisplay", { displayContent: "" }],
  ["FileChanged", { watchPaths: [] }],
  ["WorktreeCreate", { worktreePath: "/w" }],
])("passes on what one hook says on %s: %j", async ([event, fields], { expect }) => {
  const { tenant } = await tenantWithHooks({ event, reply: specific(event, fields) });
  expect((await tenant.send(event)).json).toEqual(specific(event, fields));
});

describe("an http reply", () => {
  const deny = permission("deny");

  it.concurrent.for([
    ["no body", undefined],
    ["white space", " \n"],
    ["an empty object", {}],
    ["async beside a deny", { async: true, ...deny }],
  ])("with %s is no opinion, even from a fail-closed hook", async ([, body], { expect }) => {
    const { tenant } = await tenantWithHooks({ onFailure: "block", reply: body });
    expect(await tenant.send("PreToolUse")).toMatchObject({ status: 200, text: "" });
  });

  it.concurrent.for([
    ["text", "<html>", "bad_reply"],
    ["an array", "[]", "bad_reply"],
    ["null", "null", "bad_reply"],
    ["broken JSON", '{"a":', "bad_reply"],
    ["two objects", "{}{}", "bad_reply"],
    ["JSON nested too deep", `{"a":${"[".repeat(200)}${"]".repeat(200)}}`, "bad_reply"],
    ["a null field", { ...deny, systemMessage: null }, "bad_reply"],
    ["a wrong type", permission("deny", { updatedInput: "ls" }), "bad_reply"],
    ["another vocabulary", { decision: "deny" }, "bad_reply"],
    ["another event's name", specific("Stop", {}), "bad_reply"],
    ["no event name", { hookSpecificOutput: { permissionDecision: "deny" } }, "bad_reply"],
    ["too many bytes", " ".repeat(10 * 2 ** 20 + 1), "reply_too_large"],
    ["a 403 that denies", reply.status(403, deny), "http_status"],
    ["a redirect", reply.status(302, "", { location: "/elsewhere" }), "http_status"],
    ["a reset", reply.reset(), "unreachable"],
    ["silence", reply.hang(), "timeout"],
  ])("with %s fails, and onFailure decides", async ([, script, cause], { expect }) => {
    for (const onFailure of ["continue", "block"]) {
      const timeoutMs = cause === "timeout" ? 200 : undefined;
      const { tenant, receivers } = await tenantWithHooks({ onFailure, timeoutMs, reply: script });

      const sent = await tenant.send("PreToolUse");
      const blocked = onFailure === "block";
      expect(sent.json).toEqual(
        blocked ? blockOf("PreToolUse", expect.stringContaining('"hook-1" failed')) : passedOver(),
      );
      const trace = await tenant.trace(sent);
      expect(trace.hooks).toMatchObject([{ outcome: "failed", cause, blocked }]);
      expect(trace.byFailure ?? false).toBe(blocked);
      expect(await receivers[0].received()).toHaveLength(1);
    }
  });

  it("with a decision at the wrong level is shown the right shape", async () => {
    const { tenant } = await tenantWithHooks({ reply: { permissionDecision: "deny" } });
    const sent = await tenant.send("PreToolUse");
    expect(sent.text).toBe("");
    expect((await tenant.trace(sent)).hooks[0].notes).toEqual([expect.stringContaining('{"hookSpecificOutput"')]);
  });

  it("that blocks at the top and allows inside is a deny", async () => {
    const { tenant } = await tenantWithHooks({ reply: { decision: "block", reason: "no", ...permission("allow") } });
    expect((await tenant.send("PreToolUse")).json).toEqual(blockOf("PreToolUse", "no"));
  });

  it("that rewrites a skill's command refuses it, since the client would not apply the rewrite", async () => {
    const event = "PreSkillShellCommand";
    const rewrite = specific(event, { permissionDecision: "allow", updatedInput: { command: "ls" } });
    const { tenant } = await tenantWithHooks({ event, reply: rewrite });
    expect((await tenant.send(event)).json).toEqual(blockOf(event, expect.any(String)));
  });

  it("never reaches the summary instructions on PreCompact", async () => {
    const { tenant } = await tenantWithHooks({ event: "PreCompact", reply: { systemMessage: "hello" } });
    expect((await tenant.send("PreCompact")).text).toBe("");
  });
});

it.concurrent.for(PAYLOAD_NAMES.filter((name) => /^PostToolUse(\.|$)/.test(name)))(
  "withholds the output in %s from the model when a fail-closed hook fails, whatever others rewrite",
  async (name, { expect }) => {
    const event = "PostToolUse";
    const { tenant } = await tenantWithHooks(
      { event, onFailure: "block", reply: reply.status(500) },
      { event, reply: (request) => specific(event, { updatedToolOutput: request.json.tool_response }) },
    );
    const marked = JSON.stringify(payload(name).tool_response).replace(
      /"(stdout|content|text|originalFile)":"/g,
      "$&MARK",
    );

    const sent = await tenant.send(name, payload(name, { tool_response: JSON.parse(marked) }));
    expect(marked).toContain("MARK");
    expect(sent.text).not.toContain("MARK");
    expect(JSON.stringify(sent.json.hookSpecificOutput.updatedToolOutput)).toContain("withheld");
  },
);

it.concurrent.for([
  ["PostToolUse", { updatedToolOutput: { stdout: "redacted" } }],
  ["PostToolUse.mcp", { updatedMCPToolOutput: "for MCP tools" }],
])("keeps the last redaction that the client would apply to %s", async ([name, expected], { expect }) => {
  const event = "PostToolUse";
  const replies = [
    { updatedToolOutput: { stdout: "redacted" } },
    { updatedMCPToolOutput: "for MCP tools" },
    { updatedToolOutput: null },
  ];
  const { tenant } = await tenantWithHooks(...replies.map((fields) => ({ event, reply: specific(event, fields) })));
  expect((await tenant.send(name)).json).toEqual(specific(event, expected));
});

it("refuses a model switch whose hook timed out, as the client does", async () => {
  const event = "PreModelSwitch";
  const { tenant } = await tenantWithHooks({ event, timeoutMs: 100, reply: reply.hang() });
  expect((await tenant.send(event)).json).toEqual(blockOf(event, expect.stringContaining("timeout")));
});
