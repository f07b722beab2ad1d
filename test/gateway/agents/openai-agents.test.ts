import { applyPatchTool, computerTool, handoff, RunState, shellTool, tool } from "@openai/agents";
import { describe, expect, it, vi } from "vitest";
import { Blocked } from "../../../client/sdk/agent/index.ts";
import { guard } from "../../../client/sdk/openai-agents/index.ts";
import { agentOf, chatWith } from "../../support/agent.ts";
import { tenantWith } from "../../support/conversation.ts";
import { openAiAgent, openAiModel, PARAMETERS, untracedRunner } from "../../support/frameworks.ts";

const BLOCK = { decision: "block", block_message: "No." };
const TRANSFORMED = ["post_tool_call", { result_transform: "Judged" }];

/** A model that gives these answers in turn, and then repeats the last thing that it was told. */
const inTurn = (...answers) => vi.fn(({ talk }) => answers.shift() ?? { text: talk.at(-1) });
const run = (chat, agent, options) => guard(chat, agent, untracedRunner()).run("Hi", options);

describe.concurrent("OpenAI Agents", () => {
  it("follows a handoff as one query, with the next agent's tools and listeners", async () => {
    const { chat, receivers } = await chatWith([["pre_query"], ["on_handoff"], TRANSFORMED]);
    const billing = openAiAgent({ model: inTurn({ call: {} }), find: () => "Private" }, { name: "billing" });
    const triage = openAiAgent({ model: inTurn({ call: {}, name: "transfer_to_billing" }) }, { handoffs: [billing] });
    billing.handoffs.push(handoff(triage));
    const started = vi.fn();
    billing.on("agent_start", started);

    const { finalOutput, lastAgent } = await run(chat, triage);
    expect(finalOutput).toBe("result: Judged");
    expect(started).toHaveBeenCalledOnce();
    expect((await receivers[1].received())[0].json.to).toBe("billing");
    expect(receivers[0].requests).toHaveLength(1);

    await run(chat, lastAgent);
    expect(receivers[0].requests).toHaveLength(2);
  });

  it("gates the tools of an MCP server", async () => {
    const { chat } = await chatWith([TRANSFORMED]);
    const server = {
      name: "orders",
      listTools: async () => [{ name: "list_orders", inputSchema: PARAMETERS }],
      callTool: async () => [{ type: "text", text: "Private" }],
    };
    const agent = openAiAgent({ model: inTurn({ call: {}, name: "list_orders" }) }, { mcpServers: [server] });
    expect((await run(chat, agent)).finalOutput).toBe("result: Judged");
  });

  it("shows rules the commands of a shell tool and the files of a patch", async () => {
    const { tenant } = await tenantWith();
    for (const condition of [{ runs: "git push" }, { touches: "**/.env" }]) {
      await tenant.hook({ event: "pre_tool_call", handler: { type: "rule", ...condition, reason: "No." } });
    }
    const shell = { run: vi.fn(async () => ({ output: [] })) };
    const editor = { createFile: vi.fn() };
    const items = [
      ...[["ls"], ["ls", "git push"]].map((commands) => ({
        type: "shell_call",
        callId: commands.join(),
        status: "completed",
        action: { commands },
      })),
      ...["/app/a.txt", "/app/.env"].map((path) => ({
        type: "apply_patch_call",
        callId: path,
        status: "completed",
        operation: { type: "create_file", path, diff: "" },
      })),
    ];
    const agent = openAiAgent(
      { model: inTurn({ items }) },
      { tools: [shellTool({ shell }), applyPatchTool({ editor })] },
    );
    const { history } = await run(agentOf(tenant).conversation(), agent);

    expect(shell.run.mock.calls).toEqual([[{ commands: ["ls"] }]]);
    expect(editor.createFile.mock.calls.map(([{ path }]) => path)).toEqual(["/app/a.txt"]);
    expect(history.filter(({ output }) => JSON.stringify(output)?.includes("No."))).toHaveLength(2);
  });

  it("refuses by name a tool that it cannot gate", async () => {
    const { chat } = await chatWith([]);
    const tools = [computerTool({ name: "desk", computer: () => ({}) })];
    await expect(run(chat, openAiAgent({}, { tools }))).rejects.toThrow('cannot put the tool "desk" under its hooks');
  });

  it.each(["stop_on_first_tool", { stopAtToolNames: ["find"] }])(
    "judges a tool's output that is final under %j",
    async (toolUseBehavior) => {
      const { chat } = await chatWith([
        ["post_query", ({ json }) => ({ response_override: `${json.agent_response}!` })],
      ]);
      const agent = openAiAgent({ model: inTurn({ call: {} }), find: () => "Found" }, { toolUseBehavior });
      expect((await run(chat, agent)).finalOutput).toBe("Found!");
    },
  );

  it("goes on after an approval only with a guarded agent", async () => {
    const { tenant } = await tenantWith(TRANSFORMED);
    const find = tool({
      name: "find",
      description: "",
      parameters: PARAMETERS,
      strict: false,
      needsApproval: true,
      execute: () => "Private",
    });
    const agent = openAiAgent({ model: inTurn({ call: {} }) }, { tools: [find] });
    const saved = (await run(agentOf(tenant).conversation(), agent)).state.toString();

    const guarded = guard(agentOf(tenant).conversation(), agent, untracedRunner());
    await expect(guarded.run(await RunState.fromString(agent, saved))).rejects.toThrow("unguarded agent");
    const state = await RunState.fromString(guarded.agent, saved);
    state.approve(state.getInterruptions()[0]);
    expect((await guarded.run(state)).finalOutput).toBe("result: Judged");
  });

  it("gates the tools of a guarded agent that runs as a tool", async () => {
    const { chat, receivers } = await chatWith([["pre_tool_call"], ["pre_query"]]);
    const inner = guard(chat, openAiAgent({ model: inTurn({ call: {} }), find: () => "Found" })).agent;
    const tools = [inner.asTool({ toolName: "helper", toolDescription: "" })];
    await run(chat, openAiAgent({ model: inTurn({ call: { input: "Look" }, name: "helper" }) }, { tools }));

    expect(receivers[0].requests.map(({ json }) => json.tool)).toEqual(["helper", "find"]);
    expect(receivers[1].requests.map(({ json }) => json.query)).toEqual(["Hi", "Look"]);
  });

  it("refuses an agent as a tool whose own tools would pass no gate, or those of another conversation", async () => {
    const { tenant } = await tenantWith();
    const inner = openAiAgent({});
    for (const helper of [inner, guard(agentOf(tenant).conversation(), inner).agent]) {
      const outer = openAiAgent({ model: inTurn() }, { tools: [helper.asTool({ toolName: "helper" })] });
      await expect(run(agentOf(tenant).conversation(), outer)).rejects.toThrow('The tool "helper" is an agent');
    }
  });

  it.each([undefined, "gpt-5.1", "gpt-4.1"])(
    "sends the model named %s the request that it would get unguarded",
    async (name) => {
      const { chat } = await chatWith([]);
      const answer = inTurn();
      const getModel = vi.fn(() => openAiModel(answer));
      const runner = untracedRunner({ modelProvider: { getModel }, modelSettings: { temperature: 0 } });
      const agent = openAiAgent({}, { model: name });
      await runner.run(agent, "Hi");
      await guard(chat, agent, runner).run("Hi");

      const [bare, guarded] = answer.mock.calls.map(([, request]) => ({
        ...request,
        overridePromptModel: !!request.overridePromptModel,
        _internal: request._internal.reasoningEffortImplicit,
      }));
      expect(guarded).toEqual(bare);
      expect(getModel.mock.calls[1]).toEqual(getModel.mock.calls[0]);
    },
  );

  it("appends messages once to a conversation that the provider holds", async () => {
    const { chat } = await chatWith([["pre_query", { messages_append: [{ role: "user", content: "More" }] }]]);
    const model = inTurn({ call: {} });
    await run(chat, openAiAgent({ model, find: () => "Found" }), { conversationId: "stored" });
    expect(model.mock.calls.map(([{ talk }]) => talk)).toEqual([["user: Hi", "user: More"], ["result: Found"]]);
  });

  it("throws a block where the caller waits for structured output", async () => {
    const { chat } = await chatWith([["on_user_message", BLOCK]]);
    const outputType = { type: "json_schema", name: "order", strict: false, schema: PARAMETERS };
    await expect(run(chat, openAiAgent({ model: inTurn() }, { outputType }))).rejects.toBeInstanceOf(Blocked);
  });
});
