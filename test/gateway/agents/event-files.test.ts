import { beforeAll, expect, it } from "vitest";
import { readEventFile } from "../../../client/cli/event-file.ts";
import { sharedGateway, type TestTenant } from "../../support/gateway.ts";
import { codexCall, NATIVE_CALLS, patchOf } from "../../support/native-calls.ts";
import { nativePayload, nativePayloadNames, PAYLOAD_NAMES, payload } from "../../support/payloads.ts";

const TRANSLATED = ["codex", "gemini", "copilot"] as const;

let tenant: TestTenant;
beforeAll(async () => {
  tenant = await sharedGateway().tenant();
  await Promise.all([
    tenant.hook({ name: "secrets", handler: { type: "rule", touches: "secrets/**", reason: "That is secret." } }),
    tenant.hook({ name: "docs", if: "Edit(docs/**)", handler: { type: "rule", contains: "TODO" } }),
    tenant.hook({ name: "shell", matcher: "Bash", handler: { type: "rule", runs: "rm" } }),
  ]);
});

async function cli(command: string, event: object, ...args: string[]) {
  const { stdout } = await tenant.cli([command, "-", "--json", ...args], { stdin: JSON.stringify(event) });
  return JSON.parse(stdout);
}

it("tells whose event each recorded payload is", () => {
  const agentOf = (name: string, sent: object) =>
    readEventFile(name, Buffer.from(JSON.stringify(sent)), { event: name.split(".")[0] }).agent;
  expect(PAYLOAD_NAMES.filter((name) => agentOf(name, payload(name)) !== "claude-code")).toEqual([]);
  for (const agent of TRANSLATED) {
    // A session that keeps no transcript starts just as Claude Code's does.
    const names = nativePayloadNames(agent).filter((name) => !name.endsWith(".ephemeral"));
    expect(names.filter((name) => agentOf(name, nativePayload(agent, name)) !== agent)).toEqual([]);
  }
});

it.for(TRANSLATED)("`send` prints the verdict that %s would get", async (agent) => {
  const sent = await cli("send", NATIVE_CALLS[agent].write("secrets/a.txt"));
  expect(sent).toMatchObject({ agent, verdict: "deny", reason: "That is secret." });
});

it("`send` takes the agent's name for an event that does not tell", async () => {
  const event = { hook_event_name: "PreToolUse", cwd: "/app", tool_name: "view", tool_input: { path: "secrets/a" } };
  expect(await cli("send", event, "--agent", "copilot")).toMatchObject({ verdict: "deny" });
});

it("`explain` covers every file of a patch", async () => {
  const command = patchOf("*** Add File: secrets/a", "+a", "*** Update File: docs/b.md", "@@", "-b", "+TODO");
  const { target, hooks } = await cli("explain", codexCall("apply_patch", { command }));
  expect(target).toBe("Write, Edit");
  expect(Object.fromEntries(hooks.map(({ name, runs }) => [name, runs]))).toEqual({
    secrets: true,
    docs: true,
    shell: false,
  });
});

it("`explain` runs no hook for an event that none is shown", async () => {
  const { hooks } = await cli("explain", nativePayload("copilot", "PreToolUse.Bash"), "--agent", "claude-code");
  expect(hooks).toEqual([]);
});
