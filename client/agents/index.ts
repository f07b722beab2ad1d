import type { Connection } from "../base/connections.ts";
import type { Agent } from "./agent.ts";
import { claudeCodeConventions } from "./claude-code/conventions.ts";
import { claudeCode } from "./claude-code/index.ts";
import { codex } from "./codex/index.ts";
import type { HookConventions } from "./conventions.ts";
import { copilot } from "./copilot/index.ts";
import { gemini } from "./gemini/index.ts";
import { keepUp, type RunningIn, type Upkeep } from "./upkeep.ts";

/** A new agent is a folder beside this file, and an entry here. */
export const AGENTS: readonly Agent[] = [claudeCode, codex, gemini, copilot];

/** Command hooks are written in Claude Code's format, for every agent. */
export const CONVENTIONS: HookConventions = claudeCodeConventions;

export function agentNamed(name: string): Agent {
  const agent = AGENTS.find((each) => each.name === name);
  if (agent) return agent;
  throw new Error(`There is no agent "${name}". Use one of ${AGENTS.map((each) => each.name).join(", ")}.`);
}

export function followHooks(connection: Connection, device: RunningIn): Upkeep {
  return keepUp(AGENTS, connection, device);
}
