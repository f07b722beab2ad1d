import * as z from "zod";
import { TraceQuerySchema } from "../../shared/protocol/activity.ts";
import { DeliveryQuerySchema } from "../../shared/protocol/delivery.ts";

const Deprecated = z
  .string()
  .min(1)
  .max(1000)
  .optional()
  .meta({ deprecated: true, description: "Leave out the `Id`." });

/** Both lists spell their filters `session`, `hook` and `trace`. The same names ending in `Id` are deprecated. */
export const TraceListSchema = TraceQuerySchema.extend({ sessionId: Deprecated, hookId: Deprecated });
export const DeliveryListSchema = DeliveryQuerySchema.extend({
  sessionId: Deprecated,
  hookId: Deprecated,
  traceId: Deprecated,
});

type DeprecatedFilters = Partial<Record<"sessionId" | "hookId" | "traceId", string>>;

export function withCurrentNames<Query extends DeprecatedFilters>(query: Query): Omit<Query, keyof DeprecatedFilters> {
  const { sessionId: session, hookId: hook, traceId: trace, ...rest } = query;
  return { ...(session && { session }), ...(hook && { hook }), ...(trace && { trace }), ...rest };
}
