import * as z from "zod";

export const DEFAULT_PENDING_BYTES = 5_000_000_000;
export const DEFAULT_TRACE_BYTES = 1_000_000_000;

export const QuotasSchema = z.strictObject({
  eventsPerSecond: z
    .int()
    .positive()
    .optional()
    .describe(
      "Past this rate an event gets 429, or a block if it gates an action. A burst of one second's worth is " +
        "allowed. The default is 1,000 on Cloudflare, and no limit under `serve`.",
    ),
  pendingBytes: z
    .int()
    .positive()
    .optional()
    .describe(
      `The space for deliveries that are not yet finished, past which new ones are refused. The default is ${DEFAULT_PENDING_BYTES / 1e9} GB.`,
    ),
  traceBytes: z
    .int()
    .positive()
    .optional()
    .describe(`The space for traces, past which the oldest go. The default is ${DEFAULT_TRACE_BYTES / 1e9} GB.`),
});
export type Quotas = z.infer<typeof QuotasSchema>;

export const TenantInputSchema = z.strictObject({ name: z.string().min(1).max(200), quotas: QuotasSchema.optional() });

export const TenantSchema = z.object({
  id: z.string(),
  name: z.string(),
  quotas: QuotasSchema,
  createdAt: z.iso.datetime(),
});
export type Tenant = z.infer<typeof TenantSchema>;

export const NewTenantSchema = TenantSchema.extend({ adminKey: z.string().describe("Shown only once.") });
export type NewTenant = z.infer<typeof NewTenantSchema>;
