import type { Connection } from "../base/connections.ts";
import type { Agent, LocalSession } from "./agent.ts";
import { claudeCodeConventions } from "./claude-code/conventions.ts";
import { claudeCode } from "./claude-code/index.ts";
import type { HookConventions } from "./conventions.ts";
import { keepUp, type RunningIn, type Upkeep } from "./upkeep.ts";

/** A new agent is a folder beside this file, and an entry here. */
export const AGENTS: readonly Agent[] = [claudeCode];

/** Command hooks are written in Claude Code's format, for every agent. */
export const CONVENTIONS: HookConventions = claudeCodeConventions;

export function agentNamed(name: string): Agent {
  const agent = AGENTS.find((each) => each.name === name);
  if (agent) return agent;
  throw new Error(`There is no agent "${name}". Use ${AGENTS.map((each) => each.name).join(" or ")}.`);
}

export function followHooks(connection: Connection, device: RunningIn): Upkeep {
  return keepUp(AGENTS, connection, device);
}

export function findSession(sessionId: string): LocalSession | undefined {
  return AGENTS.map((agent) => agent.findSession(sessionId)).find(Boolean);
}

export async function sessionAt(sessionId: string, payload: string): Promise<LocalSession | undefined> {
  return (await Promise.all(AGENTS.map((agent) => agent.sessionAt(sessionId, payload)))).find(Boolean);
}
