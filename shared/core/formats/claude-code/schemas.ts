import * as z from "zod";
import { cached } from "../../../util/cached.ts";
import type { ClaudeCodeRow } from "./events.ts";

const Fields = z.record(z.string(), z.unknown());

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
  hookSpecificOutput: Fields.optional(),
});

const Destination = z.enum(["userSettings", "projectSettings", "localSettings", "session", "cliArg"]);

const PermissionUpdate = z.discriminatedUnion("type", [
  z.object({
    type: z.enum(["addRules", "replaceRules", "removeRules"]),
    rules: z.array(z.object({ toolName: z.string(), ruleContent: z.string().optional() })),
    behavior: z.enum(["allow", "deny", "ask"]),
    destination: Destination,
  }),
  z.object({ type: z.literal("setMode"), mode: z.string(), destination: Destination }),
  z.object({
    type: z.enum(["addDirectories", "removeDirectories"]),
    directories: z.array(z.string()),
    destination: Destination,
  }),
]);

const Behavior = z.discriminatedUnion("behavior", [
  z.object({
    behavior: z.literal("allow"),
    updatedInput: Fields.optional(),
    updatedPermissions: z.array(PermissionUpdate).optional(),
  }),
  z.object({ behavior: z.literal("deny"), message: z.string().optional(), interrupt: z.boolean().optional() }),
]);

/** The effects that go in `hookSpecificOutput`. */
const SPECIFIC_EFFECTS: Record<string, z.ZodType> = {
  action: z.enum(["accept", "decline", "cancel"]),
  additionalContext: z.string(),
  classifierContext: z.string(),
  content: Fields,
  displayContent: z.string(),
  initialUserMessage: z.string(),
  reloadSkills: z.boolean(),
  retry: z.boolean(),
  sessionTitle: z.string(),
  suppressOriginalPrompt: z.boolean(),
  updatedInput: Fields,
  updatedMCPToolOutput: z.unknown(),
  updatedToolOutput: z.unknown(),
  watchPaths: z.array(z.string()),
  worktreePath: z.string(),
};

/** Effects that hold a hook's own data, which is passed on as the text it came in. */
export const RAW_EFFECTS: ReadonlySet<string> = new Set([
  "content",
  "updatedInput",
  "updatedMCPToolOutput",
  "updatedToolOutput",
]);

/** Fields that the client accepts on an event and then does not act on. */
const INERT: Record<string, string[]> = {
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
    const schema = SPECIFIC_EFFECTS[name];
    if (schema) shape[name] = schema.optional();
  }
  if (row.form === "permissionDecision") {
    const words = row.matcherTarget === "tool_name" ? ["allow", "deny", "ask", "defer"] : ["allow", "deny", "ask"];
    shape.permissionDecision = z.enum(words).optional();
    shape.permissionDecisionReason = z.string().optional();
  }

  if (Object.keys(shape).length === 0) return z.never(`${row.name} takes none. Leave it out`);
  return z.object({ hookEventName, ...shape });
}
