import { expect, it } from "vitest";
import { sharedGateway } from "../support/gateway.ts";
import { reply, startReceiver } from "../support/receiver.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn, tool } from "./support/session.ts";
import { install, WITH_MCP } from "./support/setup.ts";

it.each([
  ["block", []],
  ["continue", ["FROM-BASH", "FROM-STDERR", "FROM-READ", "FROM-MCP"]],
] as const)("a failed PostToolUse hook set to %s lets the model read %j", async (onFailure, expected) => {
  const tenant = await sharedGateway().tenant();
  const redactor = await startReceiver(reply.status(503));
  await tenant.hook({ event: "PostToolUse", onFailure, handler: redactor.handler });

  const machine = new Machine({ permissions: { allow: ["Bash", "mcp__demo"] } });
  machine.project.write("leak.sh", "echo FROM-BASH; echo FROM-STDERR >&2");
  const file_path = machine.project.write("notes.txt", "FROM-READ");
  await install(machine, tenant);

  const calls = [bash("sh leak.sh"), tool("Read", { file_path }), tool("mcp__demo__echo", { text: "from-mcp" })];
  const { requests } = await runTurn(machine, calls, { args: WITH_MCP });

  expect(redactor.requests).toHaveLength(3);
  expect(JSON.stringify(requests.at(-1)?.body).match(/FROM-[A-Z]+/g) ?? []).toEqual(expected);
});
