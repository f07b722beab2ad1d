import fc from "fast-check";
import { expect, it } from "vitest";
import { agentEvent, answerWith } from "../../shared/core/agents/index.ts";
import { runChain } from "../../shared/core/engine/chain.ts";
import { compileHook, Plan } from "../../shared/core/engine/plan.ts";
import { CLAUDE_CODE_EVENTS } from "../../shared/core/formats/claude-code/events.ts";
import { findEvent } from "../../shared/core/formats/events.ts";
import { FORMATS } from "../../shared/core/formats/index.ts";
import { resolveHook } from "../../shared/core/policy/hooks.ts";
import { JsonDocument } from "../../shared/protocol/document.ts";
import { systemClock } from "../../shared/util/clock.ts";
import { blockOf, expectValidAnswer, specific } from "../support/answers.ts";

// These run on Node and in workerd, which has no files to read the payloads from.
const PAYLOADS = import.meta.glob("../support/payloads/*.json", { eager: true, import: "default" });
const payload = (event) => PAYLOADS[`../support/payloads/${event}.json`];

const SETTINGS = { seed: 20_270_102, numRuns: 400 };
const { "claude-code": claudeCode, agentheya } = FORMATS;

/** Runs the engine on hooks that give these results after these numbers of ticks. */
async function judge(format, event, sent, hooks, ticks) {
  const row = findEvent(event, format.name);
  const compiled = hooks.map(({ onFailure, stage }, index) => {
    const hook = { id: `${index}`, name: `${index}`, event, origin: { kind: "api" }, handler: { type: "command" } };
    return compileHook(resolveHook({ ...hook, mode: "blocking", onFailure, stage }), format, row);
  });
  const plan = new Plan(format, row, compiled);
  const invoke = async ({ hook }) => {
    for (let tick = 0; tick < 10 * ticks[hook.id]; tick++) await undefined;
    return hooks[hook.id].result;
  };

  const document = format.accept(JsonDocument.parse(JSON.stringify(sent)), row, 0);
  const context = {
    plan,
    clock: systemClock,
    facts: {},
    receivedAtMs: 0,
    deadlineAtMs: Number.POSITIVE_INFINITY,
    invoke,
  };
  const { verdict } = await runChain(plan.select(undefined).stages, document, context);
  return answerWith(verdict, agentEvent(format.name, event), {}).body;
}

const body = (value) => ({ kind: "body", text: JSON.stringify(value) });
const some = (fields) => fc.record(fields, { requiredKeys: [] });
const rarely = (odd, usual) => fc.oneof({ weight: 1, arbitrary: odd }, { weight: 12, arbitrary: usual });
const spoilt = (usual) => rarely(fc.constantFrom(null, 7, "x", [], {}), usual);
const text = spoilt(fc.string({ maxLength: 3 }));
const input = spoilt(fc.record({ command: fc.constantFrom("a", "b") }));
const ticks = fc.array(fc.nat(9), { minLength: 6, maxLength: 6 });

const trouble = fc.oneof(
  fc.constant({ kind: "failed", cause: "unreachable", message: "Down." }),
  fc.json().map((text) => ({ kind: "body", text })),
  fc.record({
    kind: fc.constant("process"),
    exitCode: fc.constantFrom(0, 1, 2),
    stdout: fc.string(),
    stderr: fc.string(),
  }),
  fc.record({ kind: fc.constant("ruling"), ok: fc.boolean(), continueOnBlock: fc.boolean() }),
);

const hooksGiving = (result) =>
  fc.array(
    fc.record({ result, onFailure: fc.constantFrom("continue", "block"), stage: fc.constantFrom(undefined, 0, 1) }),
    { maxLength: 5 },
  );

const claudeCodeResult = (event) =>
  fc.oneof(
    trouble,
    some({
      continue: spoilt(fc.boolean()),
      decision: spoilt(fc.constantFrom("block", "approve")),
      reason: text,
      systemMessage: text,
    }).map(body),
    some({
      permissionDecision: spoilt(fc.constantFrom("allow", "ask", "defer", "deny")),
      decision: spoilt(
        fc.record({ behavior: fc.constantFrom("allow", "deny"), updatedInput: input }, { requiredKeys: ["behavior"] }),
      ),
      action: spoilt(fc.constantFrom("accept", "decline", "cancel")),
      updatedInput: input,
      additionalContext: text,
      watchPaths: spoilt(fc.constant(["/a"])),
    }).map((fields) => body(specific(event, fields))),
  );

const decisionOf = ({ decision, hookSpecificOutput: output = {} }) => {
  const word = decision ?? output.permissionDecision ?? output.decision?.behavior ?? output.action;
  return { deny: "block", decline: "block", cancel: "block", accept: "allow" }[word] ?? word;
};

it.each([...CLAUDE_CODE_EVENTS.keys()])(
  "answers %s validly, whatever hooks reply and in whatever order",
  async (event) => {
    const run = (hooks, order) => judge(claudeCode, event, payload(event), hooks, order);
    const property = fc.asyncProperty(
      hooksGiving(claudeCodeResult(event)),
      ticks,
      ticks,
      async (hooks, order, otherOrder) => {
        const text = await run(hooks, order);
        const answer = expectValidAnswer(event, text);
        expect(await run(hooks, otherOrder)).toBe(text);

        // Together they block exactly when one of them would alone, and allow only what one of them allows.
        const alone = await Promise.all(hooks.map(async (hook) => JSON.parse((await run([hook], order)) || "{}")));
        expect(decisionOf(answer) === "block").toBe(alone.some((own) => decisionOf(own) === "block"));
        if (decisionOf(answer) === "allow")
          expect(hooks.some(({ result }) => /"(allow|approve|accept)"/.test(result.text))).toBe(true);
      },
    );
    await fc.assert(property, { ...SETTINGS, numRuns: 120 });
  },
);

it.each([...CLAUDE_CODE_EVENTS.keys()].filter((event) => blockOf(event, "")))(
  "never loses a block on %s",
  async (event) => {
    const blocker = { result: body(blockOf(event, "no")), onFailure: "continue", stage: 1 };
    const property = fc.asyncProperty(
      hooksGiving(claudeCodeResult(event)),
      fc.nat(5),
      ticks,
      async (hooks, place, order) => {
        const text = await judge(claudeCode, event, payload(event), hooks.toSpliced(place, 0, blocker), order);
        expect(decisionOf(JSON.parse(text))).toBe("block");
      },
    );
    await fc.assert(property, { ...SETTINGS, numRuns: 120 });
  },
);

it("allows only an input that an allowing hook saw or wrote", async () => {
  const said = some({
    permissionDecision: fc.constant("allow"),
    updatedInput: fc.record({ command: fc.constantFrom("a", "b", "c") }),
  });
  const property = fc.asyncProperty(fc.array(said, { maxLength: 5 }), ticks, async (replies, order) => {
    const hooks = replies.map((fields) => ({ result: body(specific("PreToolUse", fields)) }));
    const text = await judge(claudeCode, "PreToolUse", { tool_input: { command: "a" } }, hooks, order);

    const commandOf = ({ updatedInput } = {}) => updatedInput?.command ?? "a";
    const output = JSON.parse(text || "{}").hookSpecificOutput;
    const vouched = replies.some((reply) => reply.permissionDecision && commandOf(reply) === commandOf(output));
    expect(output?.permissionDecision).toBe(vouched ? "allow" : undefined);
  });
  await fc.assert(property, SETTINGS);
});

it.each(["pre_query", "pre_tool_call", "post_query"])(
  "answers %s validly, and keeps reasons out of it",
  async (event) => {
    const messages = spoilt(fc.constant([{ role: "user", content: "hi" }]));
    const reply = some({
      decision: spoilt(fc.constantFrom("continue", "allow", "approve", "block", "deny")),
      reason: fc.constant("INTERNAL"),
      ...{ block_message: text, ui_message: text, additional_context: text, response_override: text },
      ...{
        messages_override: messages,
        messages_append: messages,
        args_override: input,
        result_override: fc.jsonValue(),
      },
    });
    const permitted = ["decision", "error", ...findEvent(event).effects];

    const property = fc.asyncProperty(
      hooksGiving(fc.oneof(trouble, reply.map(body))),
      ticks,
      ticks,
      async (hooks, order, other) => {
        const text = await judge(agentheya, event, {}, hooks, order);
        expect(await judge(agentheya, event, {}, hooks, other)).toBe(text);
        expect(text).not.toContain("INTERNAL");
        expect(permitted).toEqual(expect.arrayContaining(Object.keys(JSON.parse(text))));

        const mustBlock = hooks.some(
          ({ result, onFailure }) =>
            /^\{"decision":"(block|deny)"/.test(result.text) ||
            result.exitCode === 2 ||
            (result.cause && onFailure === "block"),
        );
        expect(mustBlock ? ["block"] : ["block", "continue"]).toContain(JSON.parse(text).decision);
      },
    );
    await fc.assert(property, SETTINGS);
  },
);
