import * as z from "zod";
import { AGENT_NAMES, CODING_AGENTS } from "./agent-names.ts";

export const AgentNameSchema = z.enum(AGENT_NAMES);
export type AgentName = z.infer<typeof AgentNameSchema>;

export const CodingAgentSchema = z.enum(CODING_AGENTS);
export type CodingAgent = z.infer<typeof CodingAgentSchema>;
