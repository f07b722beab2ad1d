import * as z from "zod";
import { rowsOf } from "../../../shared/core/formats/events.ts";
import { TraceQuerySchema } from "../../../shared/protocol/activity.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import { getTrace, listTraces } from "../activity.ts";
import type { Call } from "../call.ts";
import { getDelivery, listDeliveries } from "../deliveries.ts";
import { editConfig } from "../edit.ts";
import { DeliveryListSchema, withCurrentNames } from "../filters.ts";
import { showHooks } from "../hooks/health.ts";
import { HooksUpdateSchema, hooksOfAgent, hooksSectionSchema, updatedHooks } from "./hooks-section.ts";

export interface Tool<Shape extends z.ZodRawShape = z.ZodRawShape> {
  name: string;
  description: string;
  input: Shape;
  writes?: true;
  run(call: Call, input: z.infer<z.ZodObject<Shape>>): Promise<unknown>;
}

const SECTION = {
  section: z.literal("hooks", 'The only section is "hooks"'),
  agent_id: z.string().min(1).optional().describe("Limits the call to this agent's own hooks."),
};

/** A page that suits a model's context better than the API's. */
const Limit = z.int().min(1).max(100).default(20);

export const TOOLS: Tool[] = [
  tool({
    name: "config.get",
    description: "Read the hooks, in the order that they run. Secrets are masked.",
    input: SECTION,
    run: async (call, { agent_id }) => sectionOf(call, call.tenant.config, agent_id),
  }),

  tool({
    name: "config.set",
    description:
      "Add, change, switch off, reorder or delete hooks, all or nothing. What is not sent stays, secrets included. " +
      "The next event obeys. Call schema.get for a hook's fields.",
    input: {
      ...SECTION,
      data: HooksUpdateSchema,
      version: z.int().optional().describe("From config.get. The update fails if anyone has changed anything since."),
    },
    writes: true,
    async run(call, { agent_id, data, version }) {
      const editor = { ...call, expectedVersion: version };
      const config = await editConfig(editor, "Change hooks through MCP", (config) => ({
        ...config,
        hooks: updatedHooks(config.hooks, data, agent_id, call.env),
      }));
      return sectionOf(editor, config, agent_id);
    },
  }),

  tool({
    name: "schema.get",
    description: "Get the JSON Schema of the `data` that config.set takes.",
    input: SECTION,
    run: async () => hooksSectionSchema(),
  }),

  tool({
    name: "traces.list",
    description: 'Find recent events, newest first. To learn why something was blocked, ask for the verdict "block".',
    input: { ...TraceQuerySchema.shape, limit: Limit },
    run: ({ env, tenant }, query) => listTraces(env, tenant.config, query),
  }),

  tool({
    name: "traces.get",
    description: "Show one event: its payload, what each hook did and why, and the answer.",
    input: { id: z.string() },
    run: ({ env, tenant }, { id }) => getTrace(env, tenant.config, id),
  }),

  tool({
    name: "deliveries.list",
    description: "Find the deliveries of non-blocking hooks, newest first.",
    input: { ...DeliveryListSchema.shape, limit: Limit },
    run: (call, query) => listDeliveries(call, withCurrentNames(query)),
  }),

  tool({
    name: "deliveries.get",
    description: "Show one delivery, with each attempt and its response.",
    input: { id: z.string() },
    run: (call, { id }) => getDelivery(call, id),
  }),
];

function tool<Shape extends z.ZodRawShape>(definition: Tool<Shape>): Tool {
  return definition as Tool;
}

async function sectionOf(call: Call, config: TenantConfig, agentId: string | undefined): Promise<object> {
  const { tenant, version } = call;
  const { hooks } = config;
  const forEveryAgent = hooks.filter(
    (hook) => !hook.agentId && rowsOf(hook).some(({ filters }) => filters.includes("agentId")),
  );
  return {
    owner_id: tenant.id,
    agent_id: agentId,
    section: "hooks",
    version,
    data: { hooks: await showHooks(call, hooksOfAgent(hooks, agentId), config) },
    // These run for the agent too, so an account of its hooks would mislead without them.
    inherited: agentId === undefined ? undefined : await showHooks(call, forEveryAgent, config),
  };
}
