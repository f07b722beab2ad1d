import * as z from "zod";
import { HEALTH_STATES } from "./health-labels.ts";

const HealthStateSchema = z.enum(HEALTH_STATES);

/** Something of the tenant's that a hook uses. */
export const NeedSchema = z
  .string()
  .regex(/^(?:model|(?:secret|mcp_server):.+)$/, 'Use "model", "secret:NAME" or "mcp_server:NAME"');
export type Need = "model" | `secret:${string}` | `mcp_server:${string}`;

export const HealthProblemSchema = z.object({
  state: HealthStateSchema.exclude(["ok"]),
  message: z.string().describe("What is wrong, and how to mend it."),
  need: NeedSchema.optional().describe("What is missing."),
});
export type HealthProblem = z.infer<typeof HealthProblemSchema>;

export const HealthSchema = z.object({ state: HealthStateSchema, problems: z.array(HealthProblemSchema) });
export type Health = z.infer<typeof HealthSchema>;

/** What an agent's key may learn of a hook that has a problem. */
export const HookHealthSchema = z.object({ id: z.string(), name: z.string(), event: z.string(), health: HealthSchema });
export type HookHealth = z.infer<typeof HookHealthSchema>;

/** What is known of one hook. Each member is the cause of one state. */
export interface HealthFacts {
  missing: readonly Need[];
}

export function healthOf({ missing }: HealthFacts): Health {
  const problems = missing.map((need): HealthProblem => ({ state: "missing", need, message: missingMessage(need) }));
  return { state: HEALTH_STATES.find((state) => problems.some((one) => one.state === state)) ?? "ok", problems };
}

export function missingMessage(need: Need): string {
  const name = need.slice(need.indexOf(":") + 1);
  if (need === "model") return "No model is set up. Give Hookyard an API key with PUT /v1/model.";
  if (need.startsWith("mcp_server:")) return `There is no MCP server "${name}". Add it: PUT /v1/mcp-servers/${name}`;
  return `The secret ${name} is not set, and a session's variables do not reach the gateway. Run: hookyard secrets set ${name}`;
}
