import { hostname } from "node:os";
import type { CodingAgent } from "../../shared/protocol/agent.ts";
import { AGENT_TITLES } from "../../shared/protocol/agent-names.ts";
import { messageOf } from "../../shared/protocol/errors.ts";
import { type ConnectionRef, connectionId, connections } from "../base/connections.ts";
import { setUpDevice } from "../base/device-control/set-up.ts";
import type { ReadyDevice } from "../base/device-control/start.ts";
import { programsBeside } from "../base/node-command.ts";
import type { Agent, Installed, InstallOptions, Link, LinkFor, LinkRequest, SenderFor } from "./agent.ts";
import { AGENTS } from "./index.ts";
import { endPause } from "./pause.ts";
import { isPresent } from "./presence.ts";
import { installProgram } from "./program.ts";

export interface ConnectOptions extends InstallOptions {
  /** Left out, every agent that is found on this machine. */
  agents?: readonly Agent[] | undefined;
}

export interface Connected extends Installed {
  /** Those whose events now reach the device. */
  agents: CodingAgent[];
  /** The others, each of which has a warning that says why. */
  failed: CodingAgent[];
}

/**
 * Connects agents to the sender's tenant through this machine's device, which it starts. It prints nothing. One agent's
 * fault does not hold up the others, so it throws only if that was the only agent, or if there can be no device.
 */
export async function connectAgents(senderFor: SenderFor, options: ConnectOptions): Promise<Connected> {
  const { agents = AGENTS.filter(isPresent) } = options;
  let linking: Promise<Link> | undefined;
  const linkFor: LinkFor = (request) => (linking ??= link(senderFor, request));

  const result: Connected = { agents: [], failed: [], lines: [], warnings: [] };
  for (const agent of agents) {
    try {
      const { lines, warnings } = await (await agent.setup()).install(options, linkFor);
      result.agents.push(agent.name);
      result.lines.push(...lines);
      result.warnings.push(...warnings);
    } catch (error) {
      await linking;
      if (agents.length === 1) throw error;
      result.failed.push(agent.name);
      result.warnings.push(`${AGENT_TITLES[agent.name]} is not connected. ${messageOf(error)}`);
    }
  }

  const { sender, device } = await linkFor({});
  result.lines.push(
    `Events go to the tenant "${sender.tenant.name}" at ${sender.url}. Its hooks see them, and can allow, block and rewrite tool calls.`,
    ...(device ? [judgeLine(device)] : []),
  );
  return result;
}

async function link(senderFor: SenderFor, { cloud, last, keys = [] }: LinkRequest): Promise<Link> {
  // Cloud sessions get a key of their own, which can be revoked without locking this machine out.
  const own = cloud ? [] : connections().map(({ url, tenantId, ingestKey }) => ({ url, tenantId, key: ingestKey }));
  const earlier = [...keys, ...own];
  const isLast = (each: ConnectionRef): boolean => last !== undefined && connectionId(each) === connectionId(last);
  const sender = await senderFor({
    label: cloud ? "Claude Code in the cloud" : `Agents on ${hostname()}`,
    earlier,
    fallback: earlier.find(isLast),
  });
  if (cloud) return { sender, program: [] };

  // A tenant hears of the whole machine's pause, so that cannot end for one agent alone.
  if (connections().some(({ paused }) => paused)) await endPause();
  const command = process.argv[1] as string;
  const device = await setUpDevice(sender, programsBeside(command));
  return { sender, device, program: installProgram(command, device.connection) };
}

function judgeLine({ connection: { name, deviceKey }, status }: ReadyDevice): string {
  if (deviceKey === undefined) return "With no device key, this machine's device only relays events to the gateway.";
  return status.judge === "device"
    ? `This machine judges them itself, as the device ${name}, with or without the gateway.`
    : `This machine relays them, as the device ${name}, because the tenant's "judge" is "gateway".`;
}
