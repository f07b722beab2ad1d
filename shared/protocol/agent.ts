import * as z from "zod";

/** The clients that can send events. Each has an adapter in `core/agents`. */
export const AgentNameSchema = z.enum(["claude-code", "agentheya"]);
export type AgentName = z.infer<typeof AgentNameSchema>;
