import { describe, expect, it } from "vitest";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { MAX_STOP_BLOCKS } from "../../../shared/protocol/limits.ts";
import { deny, permission, specific } from "../../support/answers.ts";
import {
  APP,
  feed,
  gate,
  hook,
  judged,
  recorded,
  rewriting,
  TRANSLATED,
  tenant,
  useBothJudges,
} from "../../support/both-judges.ts";
import { conductOn } from "../../support/client-models.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { copilotCall, geminiCall, NATIVE_CALLS, patchOf } from "../../support/native-calls.ts";
import { nativePayload, nativePayloadNames, payload } from "../../support/payloads.ts";
import { reply } from "../../support/receiver.ts";

useBothJudges();

it.for(TRANSLATED)("has the device and a Worker agree on every recorded event of %s", async (agent) => {
  const block = { decision: "block", reason: "No." };
  for (const name of nativePayloadNames(agent)) {
    const event = name.split(".")[0];
    const silent = await recorded(agent, name);
    expect([name, silent.status]).toEqual([name, 200]);
    if (!name.startsWith("BeforeTool.replace")) expect([name, silent.text]).toEqual([name, ""]);
    for (const seen of silent.seen) expect(seen).toMatchObject({ session_id: expect.any(String), hookyard: { agent } });

    const blocked = await recorded(agent, name, block, { session_id: name, sessionId: undefined });
    const canBlock = /^(?:pretooluse|posttooluse|beforetool|aftertool|userpromptsubmit|beforeagent)/i.test(event);
    if (canBlock && silent.seen.length > 0)
      expect([name, blocked.text]).toEqual([name, expect.stringContaining("No.")]);
    if (!name.endsWith(".camel")) conductOn(agent, event, blocked.text);
  }
});

it.for(TRANSLATED)("withholds output from %s that a failing guard could not check", async (agent) => {
  const name = agent === "gemini" ? "AfterTool.run_shell_command" : "PostToolUse.Bash";
  const { text } = await recorded(agent, name, reply.status(500));
  expect(conductOn(agent, name.split(".")[0], text).output).toContain("Output withheld");
});

it.for([
  ["codex", "Stop"],
  ["codex", "SubagentStop"],
  ["gemini", "AfterAgent"],
  ["copilot", "Stop"],
] as const)(
  "lets %s go on %s after as many blocks as Claude Code takes, and then counts anew",
  async ([agent, name]) => {
    const rounds = [];
    for (let round = 0; round < MAX_STOP_BLOCKS + 2; round++) {
      const script =
        round % 2
          ? { decision: "block", reason: "More." }
          : specific(name.replace("AfterAgent", "Stop"), { additionalContext: "More." });
      const { text, seen } = await recorded(agent, name, script, { session_id: `loop-${agent}` });
      rounds.push([conductOn(agent, name, text).goesOn, seen[0].stop_hook_active]);
    }
    expect(rounds).toEqual([
      [true, false],
      ...Array(MAX_STOP_BLOCKS - 1).fill([true, true]),
      [false, true],
      [true, false],
    ]);
  },
);

it.for([
  ["codex", "Stop", ["UserPromptSubmit"]],
  ["gemini", "AfterAgent", ["BeforeAgent", "BeforeAgent"]],
] as const)(
  "counts anew when %s's user interrupts and prompts again, and not before",
  async ([agent, stop, prompts]) => {
    const session = { session_id: `interrupted-${agent}` };
    const isActive = async () => (await recorded(agent, stop, { decision: "block" }, session)).seen[0].stop_hook_active;
    const submit = async (names: readonly string[]) => {
      for (const name of names) await recorded(agent, name, undefined, session);
    };

    expect(await isActive()).toBe(false);
    // Gemini submits the block's reason as a prompt.
    await submit(prompts.slice(1));
    expect(await isActive()).toBe(true);
    await submit(prompts);
    expect(await isActive()).toBe(false);
  },
);

it("keeps the values of an environment file, and an MCP server's arguments, out of traces", async () => {
  const value = "made-up-value";
  const mcp_context = { server_name: "db", tool_name: "get", command: "server", args: ["--key", value] };
  const printed = {
    tool_input: { command: "cut -d= -f2 .env" },
    tool_response: { llmContent: value, returnDisplay: value },
  };
  const patch = patchOf("*** Add File: a", "+draft", "*** Update File: .env", "@@", `+db_url=${value}`);
  const final = ({ json }) => (json.tool_input.content ? rewriting(() => ({ content: "final" }))({ json }) : undefined);

  await gate("gemini", geminiCall("mcp_db_get", {}, { session_id: "masked", mcp_context }));
  await recorded("gemini", "AfterTool.run_shell_command", undefined, { session_id: "masked", ...printed });
  const rewritten = await gate("copilot", copilotCall("Edit", patch, { session_id: "masked" }), final);
  expect(rewritten.text).toContain(value);

  await expect.poll(() => tenant.api.list("/v1/traces?session=masked")).toHaveLength(2 * 4);
  for (const { id } of await tenant.api.list("/v1/traces?session=masked")) {
    expect(JSON.stringify(await tenant.trace(id))).not.toContain(value);
  }
});

it.for([
  ["codex", "block"],
  ["gemini", "block"],
  ["copilot", "ask"],
] as const)("records an ask on %s as the %s that was sent, in its trace and its feed", async ([agent, verdict]) => {
  const session_id = `asked-${agent}`;
  const asked = await gate(agent, { ...NATIVE_CALLS[agent].write("a.txt"), session_id }, permission("ask"));
  expect(await tenant.trace(asked)).toMatchObject({ verdict });

  const fed = () => feed.requests.filter(({ json }) => json.session_id === session_id).map(({ headers }) => headers);
  const told = { [HEADER.verdict]: verdict, [HEADER.verdictHookName]: "PreToolUse" };
  await expect.poll(fed).toMatchObject([told, told]);
});

it("does not record a block that the client cannot be sent", async () => {
  const compacted = await recorded("copilot", "PreCompact", { decision: "block", reason: "No." });
  expect(await tenant.trace(compacted)).toMatchObject({
    verdict: "none",
    notes: [expect.stringContaining("left out")],
  });
});

describe("who is calling", () => {
  it("judges the payload of Copilot's trace when it is sent again", async () => {
    const { seen } = await gate("copilot", NATIVE_CALLS.copilot.shell("ls"));
    expect((await gate("claude-code", seen[0], deny())).json).toEqual(deny());
  });

  it.for([
    ["Copilot's tool call", "PreToolUse", nativePayload("copilot", "PreToolUse.Bash")],
    ["Copilot's stop", "Stop", nativePayload("copilot", "Stop")],
    ["Copilot's permission request", "PermissionRequest", nativePayload("copilot", "PermissionRequest.bash")],
    [
      "Cursor's tool call",
      "PreToolUse",
      { hook_event_name: "preToolUse", tool_name: "Shell", cursor_version: "3.24.12" },
    ],
  ] as const)("leaves %s alone at Claude Code's door", async ([, event, body]) => {
    expect(await judged("claude-code", event, body, deny())).toMatchObject({
      status: 200,
      text: "",
      seen: [],
      traceId: null,
    });
  });

  it("still judges Claude Code's events that have a timestamp", async () => {
    const timestamp = "2026-04-01T09:30:00Z";
    for (const body of [
      payload("PreToolUse", { timestamp }),
      { session_id: "s", cwd: APP, tool_name: "Bash", timestamp },
    ]) {
      expect((await gate("claude-code", body, deny())).json).toEqual(deny());
    }
  });

  it.for([
    ["gemini", "PreCompress"],
    ["copilot", "Stop.in-subagent"],
    ["copilot", "UserPromptSubmit.in-subagent"],
  ])("runs no hook on %s's %s, which Claude Code would not send", async ([agent, name]) => {
    expect(await recorded(agent, name, { decision: "block" })).toMatchObject({ text: "", seen: [] });
  });

  it("runs a hook only for its agents", async () => {
    const stopped = [];
    for (const [agent, { shell, decisionIn }] of Object.entries(NATIVE_CALLS)) {
      if (decisionIn((await gate(agent, shell("only-gemini"))).json)) stopped.push(agent);
    }
    expect(stopped).toEqual(["gemini"]);
    const refused = await tenant.request("POST", "/v1/hooks", {
      name: "x",
      event: "pre_query",
      agents: ["codex"],
      handler: hook.handler,
    });
    expect(refused.text).toContain('cannot be filtered by \\"agents\\"');
  });

  it("names an agent's events when it is sent another", async () => {
    const { status, json } = await tenant.request("POST", "/v1/events/gemini/PreToolUse", {});
    expect([status, json.error.message]).toEqual([404, expect.stringContaining("BeforeTool, AfterTool")]);
  });
});

it("shows and filters by agent in traces, deliveries and statistics, also in the CLI", async () => {
  const own = await sharedGateway().tenant();
  const fields = ["name=feed", "event=PreToolUse", "mode=non-blocking", "agents=codex,gemini"];
  expect((await own.cli(["hooks", "add", ...fields, "handler.type=http", `handler.url=${feed.url}`])).code).toBe(0);
  for (const agent of ["codex", "codex", "gemini", "copilot"]) {
    await own.request("POST", NATIVE_CALLS[agent].gate, NATIVE_CALLS[agent].shell("ls"));
  }
  const agentsIn = async (path: string) => (await own.api.list(path)).map(({ agent }) => agent).sort();
  await expect.poll(() => agentsIn("/v1/traces")).toHaveLength(4);
  expect(await agentsIn("/v1/traces?agent=codex")).toEqual(["codex", "codex"]);
  expect(await agentsIn("/v1/deliveries")).toEqual(["codex", "codex", "gemini"]);
  expect(await agentsIn("/v1/deliveries?agent=gemini")).toEqual(["gemini"]);

  const { agents } = await own.api.get("/v1/stats");
  expect(Object.fromEntries(agents.map(({ agent, count }) => [agent, count]))).toEqual({
    codex: 2,
    gemini: 1,
    copilot: 1,
  });
  expect(await own.api.get("/v1/stats?agent=gemini")).toMatchObject({
    total: { count: 1 },
    hooks: [{ name: "feed", count: 1 }],
  });

  const lists = await Promise.all(
    [["traces"], ["deliveries", "list"], ["stats"]].map((args) => own.cli([...args, "--agent", "gemini"])),
  );
  for (const { stdout } of lists) expect([stdout.includes("gemini"), stdout.includes("codex")]).toEqual([true, false]);
});
