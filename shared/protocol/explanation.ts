import * as z from "zod";
import { HealthSchema } from "./health.ts";
import { DialectNameSchema, NameSchema } from "./hook.ts";
import { SkipReasonSchema } from "./outcome.ts";
import { TracedHookSchema } from "./trace.ts";

/** `POST /v1/explain/{dialect}/{event}` takes the agent's payload as its body. */
export const ExplainQuerySchema = z.strictObject({
  device: NameSchema.optional().describe("Explain the event as sent from this device, with the device's own hooks."),
  projectRoot: z.string().min(1).max(4096).optional(),
  home: z.string().min(1).max(4096).optional(),
});
export type ExplainQuery = z.infer<typeof ExplainQuerySchema>;

const ExplainedHookSchema = TracedHookSchema.extend({
  runs: z.boolean(),
  health: HealthSchema.optional(),
  stage: z.int().optional().describe("Its place in the chain, from 0. Hooks of one stage run in parallel."),
  skipReason: SkipReasonSchema.optional(),
  message: z.string().optional().describe("Why it would not run."),
  notes: z.array(z.string()).optional(),
});
export type ExplainedHook = z.infer<typeof ExplainedHookSchema>;

export const ExplanationSchema = z.object({
  dialect: DialectNameSchema,
  event: z.string(),
  target: z.string().optional().describe("The value that matchers test, such as the tool's name."),
  configVersion: z.int(),
  hooks: z.array(ExplainedHookSchema).describe("Every hook on the event: those that run, in order, then the others."),
  notes: z.array(z.string()),
});
export type Explanation = z.infer<typeof ExplanationSchema>;
