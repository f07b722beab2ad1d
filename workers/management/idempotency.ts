import * as z from "zod";
import { tenantOf } from "../../shared/platform/objects/tenant.ts";
import { newId } from "../../shared/protocol/ids.ts";
import type { Call } from "./call.ts";

export const IdempotencyHeaderSchema = z.object({
  "idempotency-key": z.string().min(1).max(200).optional().describe("A repeat within a day has no further effect."),
});

/** The id of what a request creates. A repeat of the request gets the same one. */
export async function idToCreate(
  { env, tenant, key }: Call,
  prefix: string,
  { "idempotency-key": given }: z.infer<typeof IdempotencyHeaderSchema>,
): Promise<string> {
  const id = newId(prefix);
  return given === undefined ? id : tenantOf(env, tenant.id).firstIdFor(`${key.id} ${prefix} ${given}`, id);
}
