import * as z from "zod";

/** The clients that can send events. Each has an adapter in `core/agents`. */
export const AgentNameSchema = z.enum(["claude-code", "codex", "gemini", "copilot", "agentheya"]);
export type AgentName = z.infer<typeof AgentNameSchema>;

/** The agents that a hook in Claude Code's format serves. */
export const CodingAgentSchema = AgentNameSchema.exclude(["agentheya"]);
export type CodingAgent = z.infer<typeof CodingAgentSchema>;

export const AGENT_TITLES: Readonly<Record<AgentName, string>> = {
  "claude-code": "Claude Code",
  codex: "Codex",
  gemini: "Gemini CLI",
  copilot: "Copilot CLI",
  agentheya: "Conversation agents",
};
