import * as z from "zod";
import { EVENTS, findEvent } from "../../../shared/core/formats/events.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { upsert, without } from "../../../shared/protocol/config.ts";
import { GatewayError, parseInput } from "../../../shared/protocol/errors.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import { HookInputSchema } from "../../../shared/protocol/hook-input.ts";
import { MAX_HOOKS } from "../../../shared/protocol/limits.ts";
import { newHook, patchedHook, reordered } from "../hooks/changes.ts";

const ChangeSchema = z
  .looseObject({ id: z.string().optional(), name: z.string().optional() })
  .describe(
    "A change to the hook with this `id` or, without one, this `name`. It takes any of a new hook's fields. " +
      "What is not sent stays, in `handler` too and secrets included, and `null` restores a default.",
  );

const References = z.array(z.string()).max(MAX_HOOKS);

/** What `config.set` takes for the section `hooks`. */
export const HooksUpdateSchema = z.strictObject({
  hooks: z.array(ChangeSchema).max(MAX_HOOKS).optional(),
  remove: References.optional().describe("The ids or names of hooks to delete."),
  order: References.optional().describe("Ids or names. These hooks take this order, in the places that they hold."),
});
export type HooksUpdate = z.infer<typeof HooksUpdateSchema>;

/** The section's JSON Schema, which spells out the fields of a new hook. */
export function hooksSectionSchema(): object {
  const NewHookSchema = HookInputSchema.extend({ event: z.enum(EVENTS.map(({ name }) => name)) }).describe(
    "A new hook. `mode` must be given on post_query and post_tool_call.",
  );
  const hooks = z
    .array(z.union([NewHookSchema, ChangeSchema]))
    .optional()
    .describe("Hooks to add or change. Those not listed stay, and only `order` moves one.");
  const { $schema: _, ...schema } = z.toJSONSchema(HooksUpdateSchema.extend({ hooks }), {
    io: "input",
    unrepresentable: "any",
  });
  return { title: "hooks", ...schema };
}

/** With an agent's id, only that agent's own hooks can be read or changed. */
export function hooksOfAgent(hooks: readonly StoredHook[], agentId: string | undefined): StoredHook[] {
  return hooks.filter((hook) => agentId === undefined || hook.agentId === agentId);
}

/** Applies `remove`, then `hooks`, then `order`. Any fault throws, so that nothing of the update is kept. */
export function updatedHooks(
  stored: readonly StoredHook[],
  { remove = [], hooks: changes = [], order = [] }: HooksUpdate,
  agentId: string | undefined,
  env: Env,
): StoredHook[] {
  let hooks = [...stored];
  const get = (reference: string): StoredHook =>
    findHook(hooksOfAgent(hooks, agentId), reference) ?? refuse(`There is no hook "${reference}" here`);

  for (const [index, reference] of remove.entries()) {
    hooks = at(`data.remove[${index}]`, () => without(hooks, get(reference).id));
  }

  const changed = new Set<string>();
  for (const [index, change] of changes.entries()) {
    const hook = at(`data.hooks[${index}]`, () => {
      const earlier = change.id === undefined ? namesake(hooksOfAgent(hooks, agentId), change) : get(change.id);
      if (earlier && changed.has(earlier.id)) refuse(`"${earlier.name}" comes twice. Give each hook its own name`);

      if (agentId !== undefined && findEvent(String(change.event))?.filters.includes("agentId") === false) {
        refuse(`A hook on ${change.event} belongs to no agent. Leave agent_id out`);
      }

      const next = earlier
        ? patchedHook(earlier, change, env)
        : newHook(parseInput(HookInputSchema, { agentId, ...change }), env);
      return agentId === undefined || next.agentId === agentId ? next : refuse("Its agentId must be the agent_id");
    });
    changed.add(hook.id);
    hooks = upsert(hooks, hook);
  }

  const ids = order.map((reference, index) => at(`data.order[${index}]`, () => get(reference).id));
  return at("data.order", () =>
    new Set(ids).size < ids.length ? refuse("Name each hook once") : reordered(hooks, ids),
  );
}

/** A name means a hook of the agent that the change names, or giving one agent a guard would take another's away. */
function namesake(
  hooks: readonly StoredHook[],
  { name = "", agentId }: z.infer<typeof ChangeSchema>,
): StoredHook | undefined {
  return findHook(hooksOfAgent(hooks, typeof agentId === "string" ? agentId : undefined), name);
}

function findHook(hooks: readonly StoredHook[], reference: string): StoredHook | undefined {
  const named = hooks.filter(({ id, name }) => id === reference || name === reference);
  return named.length > 1 ? refuse(`${named.length} hooks are named "${reference}". Use an id`) : named[0];
}

function refuse(message: string): never {
  throw GatewayError.invalid([{ path: "", message }]);
}

/** Puts the faults of one step under its place in the arguments. */
function at<T>(place: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    const faults = error instanceof GatewayError && error.extra.details;
    if (!faults) throw error;
    throw GatewayError.invalid(
      faults.map(({ path, message }) => ({ path: path ? `${place}.${path}` : place, message })),
    );
  }
}
