import * as z from "zod";
import { NameSchema } from "./hook.ts";
import { INVITE_LIMITS } from "./limits.ts";

const DAY_SECONDS = 86_400;

/** A device's name is made of two of these and a suffix. */
const NamePartSchema = NameSchema.max(INVITE_LIMITS.nameChars);

export const InviteInputSchema = z.strictObject({
  name: NamePartSchema.describe("Whom it is for. The devices that it makes are named after it."),
  uses: z.int().min(1).max(INVITE_LIMITS.uses).default(1),
  expiresInSeconds: z
    .int()
    .min(1)
    .max(INVITE_LIMITS.seconds)
    .default(7 * DAY_SECONDS),
});

export const InviteSchema = z.object({
  id: z.string(),
  name: z.string(),
  uses: z.int(),
  used: z.int(),
  state: z.enum(["open", "used", "expired", "orphaned"]).describe("`orphaned`: the key that made it has ended."),
  createdAt: z.iso.datetime(),
  createdBy: z.string().describe("The id of the key that made it."),
  expiresAt: z.iso.datetime(),
});
export type Invite = z.infer<typeof InviteSchema>;

export type StoredInvite = Omit<Invite, "state"> & { hash: string };

export const NewInviteSchema = InviteSchema.extend({
  token: z.string().describe("Shown only once. Send it as the key of `/v1/join`."),
});

export const InvitationSchema = z.object({
  tenant: z.object({ id: z.string(), name: z.string() }),
  invite: InviteSchema.pick({ name: true, state: true, expiresAt: true }),
});

export const JoinInputSchema = z.strictObject({
  machine: NamePartSchema.optional().describe("Tells the devices of a reusable invite apart."),
  attempt: z.uuid().optional().describe("A repeat gets the same device with new keys, and spends nothing."),
  graceSeconds: z
    .int()
    .min(1)
    .max(DAY_SECONDS)
    .optional()
    .describe("Makes the device temporary: it may remove itself, and is removed once it has been away this long."),
});
export type JoinInput = z.infer<typeof JoinInputSchema>;

export const JoinedSchema = z.object({
  tenant: InvitationSchema.shape.tenant,
  device: z.string(),
  ingestKey: z.string(),
  deviceKey: z.string(),
});
