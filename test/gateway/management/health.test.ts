import { describe, it } from "vitest";
import { sharedGateway } from "../../support/gateway.ts";
import { bash } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";

const FIX = "hookyard secrets set HOOK_TOKEN";

async function importedGuard(more = {}) {
  const [tenant, receiver] = await Promise.all([sharedGateway().tenant(), startReceiver()]);
  const handler = {
    ...receiver.handler,
    headers: { Authorization: "Bearer $HOOK_TOKEN" },
    allowedEnvVars: ["HOOK_TOKEN"],
  };
  const { json } = await tenant.request("POST", "/v1/hooks/import", {
    hooks: { PreToolUse: [{ hooks: [{ ...handler, ...more }] }] },
  });
  return { tenant, receiver, result: json };
}

describe.concurrent("a hook whose secret is missing", () => {
  it("sends no empty credential, and the importer and the agent's user are told how to set it", async ({ expect }) => {
    const { tenant, receiver, result } = await importedGuard();
    const { json } = await tenant.send("PreToolUse");
    expect(receiver.requests).toEqual([]);
    expect(json.systemMessage).toContain(FIX);
    expect(result.warnings).toMatchObject([{ message: expect.stringContaining(FIX) }]);

    await tenant.api.put("/v1/secrets/HOOK_TOKEN", { value: "made-up" });
    await tenant.send("PreToolUse");
    expect(receiver.requests[0].headers.authorization).toBe("Bearer made-up");
    await expect.poll(() => tenant.api.list("/v1/hooks")).toMatchObject([{ health: { state: "ok", problems: [] } }]);
  });

  it("blocks if it fails closed", async ({ expect }) => {
    const { tenant } = await importedGuard({ onFailure: "block" });
    const { hookSpecificOutput } = (await tenant.send("PreToolUse")).json;
    expect(hookSpecificOutput).toMatchObject({
      permissionDecision: "deny",
      permissionDecisionReason: expect.stringContaining(FIX),
    });
  });

  it("is marked wherever it is listed", async ({ expect }) => {
    const { tenant, result } = await importedGuard();
    const home = scratchDir({ "event.json": bash("ls") });
    await tenant.cli(["install", "claude-code"], { home });

    const commands = [["hooks", "list"], ["hooks", "show", result.added[0].id], ["explain", "event.json"], ["doctor"]];
    for (const { stdout, stderr } of await Promise.all(commands.map((args) => tenant.cli(args, { home })))) {
      expect(stdout + stderr).toContain(FIX);
    }
    const call = {
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name: "config.get", arguments: { section: "hooks" } },
    };
    const headers = { accept: "application/json, text/event-stream" };
    expect((await tenant.request("POST", "/mcp", call, { headers })).text).toContain(FIX);
  });
});

it("says which hooks need a secret, the model or a server, and which of those are missing", async ({ expect }) => {
  const tenant = await sharedGateway().tenant();
  await tenant.hook({ name: "judge", handler: { type: "prompt", prompt: "Safe?" } });
  await tenant.hook({ name: "lint", handler: { type: "mcp_tool", server: "tools", tool: "lint" } });
  const missing = async () =>
    (await tenant.api.list("/v1/hooks")).map(({ health }) => health.problems.map(({ need }) => need));
  const needing = async (need) =>
    (await tenant.request("GET", `/v1/hooks?needs=${need}`)).json.data.map(({ name }) => name);

  expect(await missing()).toEqual([["model"], ["mcp_server:tools"]]);
  await tenant.api.put("/v1/mcp-servers/tools", { url: "https://tools.example/", headers: { Key: "$TOOLS" } });
  expect(await missing()).toEqual([["model"], ["secret:TOOLS"]]);

  const needs = ["model", "mcp_server:tools", "secret:TOOLS", "secret:OTHER"];
  expect(await Promise.all(needs.map(needing))).toEqual([["judge"], ["lint"], ["lint"], []]);
});
