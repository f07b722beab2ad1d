import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { degrade } from "../../shared/core/agents/degrade.ts";
import { AGENTS } from "../../shared/core/agents/index.ts";
import { EFFECTS, isRewrite, isStop } from "../../shared/core/formats/effects.ts";
import { AgentNameSchema } from "../../shared/protocol/agent.ts";
import { DECISIONS } from "../../shared/protocol/outcome.ts";
import { deny } from "../support/answers.ts";
import { tenantWithHooks } from "../support/hooks.ts";
import { bash, nativePayload } from "../support/payloads.ts";
import { reply } from "../support/receiver.ts";

const SHELL_CALL = { session_id: "s1", tool_input: { command: "make deploy" } };

/** For each agent: its gate before a tool, a hook's denial there, and how its client reads an answer. */
const CLIENTS = {
  "claude-code": {
    gate: "PreToolUse",
    call: bash("make deploy", { session_id: "s1" }),
    denial: deny(),
    isStopped: (answer) => answer?.hookSpecificOutput?.permissionDecision === "deny",
    isAllowed: (answer) => answer?.hookSpecificOutput?.permissionDecision === "allow",
  },
  codex: {
    gate: "PreToolUse",
    call: nativePayload("codex", "PreToolUse.Bash", SHELL_CALL),
    denial: deny(),
    isStopped: (answer) => answer?.hookSpecificOutput?.permissionDecision === "deny",
    isAllowed: (answer) => answer?.hookSpecificOutput?.permissionDecision === "allow",
  },
  gemini: {
    gate: "BeforeTool",
    call: nativePayload("gemini", "BeforeTool.run_shell_command", SHELL_CALL),
    denial: deny(),
    isStopped: (answer) => answer?.decision === "deny",
    isAllowed: (answer) => answer?.decision === "allow",
  },
  copilot: {
    gate: "PreToolUse",
    call: nativePayload("copilot", "PreToolUse.Bash", SHELL_CALL),
    denial: deny(),
    isStopped: (answer) => answer?.permissionDecision === "deny",
    isAllowed: (answer) => answer?.permissionDecision === "allow",
  },
  agentheya: {
    gate: "pre_tool_call",
    call: { session_id: "s1", tool: "shell", args: { command: "make deploy" } },
    denial: { decision: "block" },
    isStopped: (answer) => answer.decision === "block",
    isAllowed: (answer) => answer.decision === "allow",
  },
};

it("covers every agent", () => {
  expect(Object.keys(AGENTS)).toEqual(AgentNameSchema.options);
  expect(Object.keys(CLIENTS)).toEqual(AgentNameSchema.options);
});

describe.concurrent.for(Object.keys(CLIENTS))("%s", (agent) => {
  const { gate, call, denial, isStopped, isAllowed } = CLIENTS[agent];
  const event = AGENTS[agent].events.get(gate).row.name;

  async function judged(hooks, body = call) {
    const { tenant, receivers } = await tenantWithHooks(...hooks.map((hook) => ({ event, ...hook })));
    const sent = await tenant.request("POST", `/v1/events/${agent}/${gate}`, body);
    return { tenant, receivers, sent };
  }

  it("is stopped by a denial, and its hooks, trace and feed name it", async ({ expect }) => {
    const { tenant, receivers, sent } = await judged([{ reply: denial }, { mode: "non-blocking" }]);
    expect([sent.status, isStopped(sent.json)]).toEqual([200, true]);
    expect(await tenant.trace(sent)).toMatchObject({ agent, event, sessionId: "s1", verdict: "block" });
    expect((await tenant.api.get("/v1/deliveries")).data).toMatchObject([{ agent, event, sessionId: "s1" }]);
    for (const receiver of receivers) {
      const [{ headers, text }] = await receiver.received();
      expect([headers["hookyard-agent"], text]).toEqual([agent, expect.stringContaining("make deploy")]);
    }
  });

  it("is neither stopped nor allowed by silence", async ({ expect }) => {
    const { sent } = await judged([{}]);
    expect([sent.status, isStopped(sent.json), isAllowed(sent.json)]).toEqual([200, false, false]);
  });

  it("is stopped by a guard that fails closed", async ({ expect }) => {
    const { sent } = await judged([{ onFailure: "block", reply: reply.status(500) }]);
    expect([sent.status, isStopped(sent.json)]).toEqual([200, true]);
  });

  it("is stopped at a gate whose event cannot be read", async ({ expect }) => {
    const { sent } = await judged([{}], '{"cut off');
    expect([sent.status, isStopped(sent.json)]).toEqual([200, true]);
  });

  it("has each of its events judged and traced", async ({ expect }) => {
    const { tenant } = await tenantWithHooks();
    for (const [name, { row }] of AGENTS[agent].events) {
      const sent = await tenant.request("POST", `/v1/events/${agent}/${name}`, {});
      expect([name, sent.status]).toEqual([name, 200]);
      if (row.name === event) expect(await tenant.trace(sent)).toMatchObject({ agent, verdict: "none" });
    }
    await expect.poll(() => tenant.api.list("/v1/traces")).toHaveLength(AGENTS[agent].events.size);
  });
});

it("degrades any verdict to what a client obeys, and never lets through what it stops", () => {
  const names = fc.subarray(Object.keys(EFFECTS));
  const verdicts = fc.record({
    decision: fc.constantFrom(undefined, ...DECISIONS),
    reasons: fc.constant([]),
    effects: names.map((chosen) => chosen.map((name) => ({ name, value: "" }))),
  });
  const clients = fc.record({
    decisions: fc.subarray(["allow", "ask", "defer"]).map((others) => [...others, "block"]),
    effects: fc.oneof(names, fc.constant(Object.keys(EFFECTS))),
  });
  // Without a decision the client goes on as it would have, which is stricter than an allow.
  const strictness = (decision) => ({ allow: 0, undefined: 1, ask: 2, defer: 2, block: 3 })[decision];

  const property = fc.property(verdicts, clients, (given, client) => {
    const { verdict, lost } = degrade(given, client);
    expect([undefined, ...client.decisions]).toContain(verdict.decision);
    expect(client.effects).toEqual(expect.arrayContaining(verdict.effects.map(({ name }) => name)));
    expect(strictness(verdict.decision)).toBeGreaterThanOrEqual(strictness(given.decision));
    if (verdict.decision !== given.decision) expect(lost).not.toEqual([]);
    if (verdict.decision === "block") return;
    expect(verdict.effects).toEqual(expect.arrayContaining(given.effects.filter((e) => isStop(e) || isRewrite(e))));
  });
  fc.assert(property, { seed: 20_270_102, numRuns: 1000 });
});
