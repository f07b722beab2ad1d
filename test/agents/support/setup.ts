import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Device } from "../../../shared/protocol/device.ts";
import { startCli } from "../../support/cli.ts";
import { deviceIn } from "../../support/supervised.ts";
import type { TestTenant } from "../../support/tenant.ts";
import type { Machine } from "./machine.ts";

const MCP_SERVER = { command: process.execPath, args: [fileURLToPath(new URL("mcp-server.js", import.meta.url))] };

/** Client arguments that give it the tools `mcp__demo__echo` and `mcp__demo__ask`. */
export const WITH_MCP = [`--mcp-config=${JSON.stringify({ mcpServers: { demo: MCP_SERVER } })}`];

/** A hook's reply with these event-specific fields. */
export const specific = (hookEventName: string, fields: object) => ({
  hookSpecificOutput: { hookEventName, ...fields },
});

export const command = (line: string, more?: object) => ({ type: "command", command: line, ...more });
export const group = (...hooks: object[]) => [{ hooks }];

export async function hookyard(machine: Machine, args: string[], env?: Record<string, string>) {
  const { code, stdout, stderr } = await machine.hookyard(args, env);
  if (code !== 0) throw new Error(`hookyard ${args.join(" ")} failed: ${stderr}`);
  return stdout;
}

export function install(machine: Machine, tenant: TestTenant, ...args: string[]) {
  return hookyard(machine, ["install", "claude-code", ...args], tenant.env);
}

export const JUDGES = ["device", "gateway"] as const;
export type Judge = (typeof JUDGES)[number];

export async function chooseJudge(tenant: TestTenant, judge: Judge) {
  await tenant.api.patch("/v1/settings", { judge });
}

/** Approves every hook of the tenant that waits to run on the machine. */
export async function trustAll(machine: Machine, tenant: TestTenant) {
  const { pendingApprovals } = await tenant.api.get<Device>(`/v1/devices/${deviceIn(machine.dir).connection.name}`);
  await hookyard(machine, ["device", "trust", "--digest", ...pendingApprovals.map(({ digest }) => digest)]);
}

/** How many of the machine's forwarder processes are waiting to wake a session. */
export function waiters(machine: Machine) {
  const processes = execFileSync("ps", ["-eww", "-o", "args="], { encoding: "utf8" }).split("\n");
  const ours = processes.filter((line) => line.includes(`cli.js wait ${machine.dir}`));
  return ours.filter((line) => /^\S*node /.test(line)).length;
}

/** Starts `hookyard device` on the machine, with these hooks in a file of their own. */
export async function startDevice(machine: Machine, tenant: TestTenant, hooks: object, under?: string[]) {
  const args = ["device", "--settings", machine.write("device-hooks.json", { hooks })];
  const device = startCli(args, { home: machine.dir, env: tenant.env, under });
  await device.waitFor(/is connected/);
  return device;
}
