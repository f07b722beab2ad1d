// Apart from their schemas, so that the console and the CLI can list the agents without loading zod.

/** The agents that a hook in Claude Code's format serves. */
export const CODING_AGENTS = ["claude-code", "codex", "gemini", "copilot"] as const;

/** The clients that can send events. Each has an adapter in `core/agents`. */
export const AGENT_NAMES = [...CODING_AGENTS, "agentheya"] as const;

export const AGENT_TITLES: Readonly<Record<(typeof AGENT_NAMES)[number], string>> = {
  "claude-code": "Claude Code",
  codex: "Codex",
  gemini: "Gemini CLI",
  copilot: "Copilot CLI",
  agentheya: "Conversation agents",
};
