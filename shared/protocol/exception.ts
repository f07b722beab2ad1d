import * as z from "zod";
import { ConditionsSchema } from "./rule.ts";

const ExceptionScopeSchema = z.enum(["exact", "wide"]);
export type ExceptionScope = z.infer<typeof ExceptionScopeSchema>;

/** `POST /v1/traces/{id}/exceptions`. */
export const ExceptionRequestSchema = z.strictObject({
  scope: ExceptionScopeSchema.optional().describe(
    "`exact` by default. `wide` also lets through further arguments, or any other use of the same kind on the file.",
  ),
  dryRun: z.boolean().optional().describe("Only report what would be added."),
});
export type ExceptionRequest = z.infer<typeof ExceptionRequestSchema>;

export const ExceptionPlanSchema = z.object({
  rules: z
    .array(
      z.object({
        hookId: z.string(),
        name: z.string(),
        added: z.array(ConditionsSchema),
        except: z.array(ConditionsSchema).describe("All of the rule's exceptions, with the added ones."),
      }),
    )
    .describe("The rules that stopped the event, and still would."),
  notes: z.array(z.string()).describe("Each other hook that stopped the event, and why it gets no exception."),
});
export type ExceptionPlan = z.infer<typeof ExceptionPlanSchema>;
