import * as z from "zod";
import { CodeHandlerSchema } from "./code.ts";
import { AwaitedApprovalSchema } from "./device.ts";
import {
  AgentHandlerSchema,
  CommandHandlerSchema,
  HttpHandlerSchema,
  McpToolHandlerSchema,
  PromptHandlerSchema,
  unknownTypeMessage,
} from "./handler.ts";
import { HealthSchema } from "./health.ts";
import { HookDefinitionSchema, HookSchema } from "./hook.ts";
import { MAX_HOOK_TIMEOUT_MS } from "./limits.ts";
import { RuleHandlerSchema } from "./rule.ts";

/** A settings file writes these inside the handler, so the API takes them there too and moves them up. */
export const LiftedSchema = HookDefinitionSchema.pick({
  if: true,
  once: true,
  onFailure: true,
  statusMessage: true,
}).extend({
  timeout: z
    .number()
    .positive()
    .max(MAX_HOOK_TIMEOUT_MS / 1000)
    .optional()
    .describe("In seconds."),
});

const { shape } = LiftedSchema;

export const HookInputSchema = HookDefinitionSchema.extend({
  handler: z.discriminatedUnion(
    "type",
    [
      CommandHandlerSchema.extend(shape),
      HttpHandlerSchema.extend(shape),
      McpToolHandlerSchema.extend(shape),
      PromptHandlerSchema.extend(shape),
      AgentHandlerSchema.extend(shape),
      RuleHandlerSchema.extend(shape),
      CodeHandlerSchema.extend(shape),
    ],
    { error: (issue) => (issue.code === "invalid_union" ? unknownTypeMessage(issue.input) : undefined) },
  ),
});
export type HookInput = z.infer<typeof HookInputSchema>;

export const HookPatchSchema = z
  .record(z.string(), z.unknown())
  .describe("A JSON merge patch of the hook: what is not sent stays, and `null` restores a default.");

/** A hook as the API shows it: defaults filled in and secrets masked. */
export const HookViewSchema = HookSchema.omit({ previousSecret: true }).extend({
  event: HookDefinitionSchema.shape.event,
  dialect: HookDefinitionSchema.shape.dialect,
  health: HealthSchema,
  warnings: z.array(z.string()).optional().describe("What is valid but probably a mistake."),
});
export type HookView = z.infer<typeof HookViewSchema>;

export const SavedHookSchema = HookViewSchema.extend({
  awaitingApproval: AwaitedApprovalSchema.optional().describe("Absent if no device has to approve the hook."),
});
export type SavedHook = z.infer<typeof SavedHookSchema>;

export const HookOrderSchema = z.strictObject({
  ids: z.array(z.string()).describe("These hooks take this order, in the places that they hold now."),
});
