import * as z from "zod";
import { NameSchema } from "./hook.ts";
import { hasExpired } from "./key-format.ts";

const ScopeSchema = z.enum(["admin", "viewer", "ingest", "device"]);
export type Scope = z.infer<typeof ScopeSchema>;

export const KeyInputSchema = z
  .strictObject({
    scope: ScopeSchema,
    device: NameSchema.optional().describe("Events sent with this key belong to the device of the same name."),
    name: z.string().min(1).max(200).optional().describe("A label for people."),
    expiresAt: z.iso.datetime({ offset: true }).optional().describe("From this time on, the key is refused."),
  })
  .refine((key) => key.scope !== "device" || key.device !== undefined, {
    path: ["device"],
    error: "A device key needs the device's name",
  })
  .refine((key) => !hasExpired(key, Date.now()), { path: ["expiresAt"], error: "This time has passed" });
export type KeyInput = z.infer<typeof KeyInputSchema>;

export const KeySchema = z.object({
  id: z.string(),
  ...KeyInputSchema.shape,
  createdAt: z.iso.datetime(),
  createdBy: z.string().optional().describe("The id of the key that made it, or `operator`."),
  lastUsedAt: z.iso.datetime().optional().describe("Up to ten minutes before its very last use."),
});
export type Key = z.infer<typeof KeySchema>;

export const NewKeySchema = KeySchema.extend({ key: z.string().describe("Shown only once.") });
export type NewKey = z.infer<typeof NewKeySchema>;

export const TicketSchema = z.object({
  ticket: z.string().describe("`POST /v1/tickets/redeem` takes it once in place of a key, and returns a sign-in."),
  expiresAt: z.iso.datetime(),
});
export type Ticket = z.infer<typeof TicketSchema>;

export const SignInInputSchema = z.strictObject({
  remember: z.boolean().optional().describe("Last 30 days, not 12 hours."),
});

export const SignInSchema = z.object({ key: z.string().describe("Send it as a key."), expiresAt: z.iso.datetime() });
export type SignIn = z.infer<typeof SignInSchema>;

export const WhoAmISchema = z.object({ tenant: z.object({ id: z.string(), name: z.string() }), key: KeySchema });
export type WhoAmI = z.infer<typeof WhoAmISchema>;

export interface StoredKey extends Key {
  hash: string;
  /** Set if `hash` is that of a sign-in, which acts as this key. */
  signInEndsAtMs?: number;
  /** On a key from an invite: the hash of the attempt to join that made it. */
  attemptHash?: string | undefined;
}
