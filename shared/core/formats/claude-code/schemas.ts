import * as z from "zod";
import { cached } from "../../../util/cached.ts";
import { EFFECTS, type EffectName } from "../effects.ts";
import { type ClaudeCodeRow, TOP_LEVEL_EFFECTS } from "./events.ts";

export const TopLevelSchema = z.object({
  continue: z.boolean().optional(),
  stopReason: z.string().optional(),
  suppressOutput: z.boolean().optional(),
  systemMessage: z.string().optional(),
  terminalSequence: z.string().optional(),
  decision: z
    .enum(
      ["approve", "block"],
      'Expected "approve" or "block". Other words go in hookSpecificOutput.permissionDecision',
    )
    .optional(),
  reason: z.string().optional(),
  hookSpecificOutput: z.record(z.string(), z.unknown()).optional(),
});

const Behavior = z.discriminatedUnion("behavior", [
  z.object({
    behavior: z.literal("allow"),
    updatedInput: EFFECTS.updatedInput.schema.optional(),
    updatedPermissions: EFFECTS.updatedPermissions.schema.optional(),
  }),
  z.object({ behavior: z.literal("deny"), message: z.string().optional(), interrupt: z.boolean().optional() }),
]);

/** Fields that the client accepts on an event and then does not act on. */
const INERT: Record<string, EffectName[]> = {
  Notification: ["additionalContext"],
  PreSkillShellCommand: ["updatedInput"],
};

const schemas = new Map<ClaudeCodeRow, z.ZodType<Record<string, unknown>>>();

export function specificSchemaOf(row: ClaudeCodeRow): z.ZodType<Record<string, unknown>> {
  return cached(schemas, row, () => buildSpecificSchema(row));
}

function buildSpecificSchema(row: ClaudeCodeRow): z.ZodType<Record<string, unknown>> {
  const hookEventName = z.literal(row.name);
  if (row.form === "behavior") return z.object({ hookEventName, decision: Behavior });

  const shape: Record<string, z.ZodType> = {};
  for (const name of [...row.effects, ...(INERT[row.name] ?? [])]) {
    if (!TOP_LEVEL_EFFECTS.includes(name)) shape[name] = EFFECTS[name].schema.optional();
  }
  if (row.form === "permissionDecision") {
    const words = row.matcherTarget === "tool_name" ? ["allow", "deny", "ask", "defer"] : ["allow", "deny", "ask"];
    shape.permissionDecision = z.enum(words).optional();
    shape.permissionDecisionReason = z.string().optional();
  }

  if (Object.keys(shape).length === 0) return z.never(`${row.name} takes none. Leave it out`);
  return z.object({ hookEventName, ...shape });
}
