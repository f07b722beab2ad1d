import * as z from "zod";
import { CodingAgentSchema } from "./agent.ts";

export const ForwardingQuerySchema = z.object({
  agent: CodingAgentSchema.default("claude-code").describe("The events keep their names in the hooks' format."),
});

const ForwardedEventSchema = z.object({
  event: z.string(),
  timeoutSeconds: z.int().positive(),
  closed: z.boolean().describe("Whether the client must block when it cannot reach the gateway."),
});
export type ForwardedEvent = z.infer<typeof ForwardedEventSchema>;

/** What a sender's agent has to forward, given the hooks that apply to that sender now. */
export const ForwardingPlanSchema = z.object({
  digest: z.string().describe("Forwarders send it back, and the gateway says when it is out of date."),
  events: z.array(ForwardedEventSchema),
  wakes: z.boolean().describe("Whether a hook has `asyncRewake`."),
  unreachable: z
    .array(z.object({ name: z.string(), event: z.string() }))
    .describe("Hooks that get no events, because forwarding them would break the client's worktrees."),
});
export type ForwardingPlan = z.infer<typeof ForwardingPlanSchema>;
