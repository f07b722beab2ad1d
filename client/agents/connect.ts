import type { CodingAgent } from "../../shared/protocol/agent.ts";
import type { Agent, InstallOptions, SenderFor } from "./agent.ts";
import { AGENTS } from "./index.ts";
import { isPresent } from "./presence.ts";

export interface ConnectOptions extends InstallOptions {
  /** Left out, every agent that is found on this machine. */
  agents?: readonly Agent[] | undefined;
}

export interface Connected {
  /** Those whose events now reach the device. */
  agents: CodingAgent[];
  /** For the user. */
  lines: string[];
  warnings: string[];
}

/** Connects agents to the sender's tenant through this machine's device, which it starts. It prints nothing. */
export async function connectAgents(senderFor: SenderFor, options: ConnectOptions): Promise<Connected> {
  const { agents = AGENTS.filter(isPresent) } = options;
  const connected: Connected = { agents: [], lines: [], warnings: [] };
  for (const agent of agents) {
    const { lines, warnings } = await (await agent.setup()).install(options, senderFor);
    connected.agents.push(agent.name);
    connected.lines.push(...lines);
    connected.warnings.push(...warnings);
  }
  return connected;
}
