import * as z from "zod";
import { clip } from "../util/text.ts";
import { MachineSchema } from "./coverage.ts";
import { type Hook, HookDefinitionSchema, HookSchema } from "./hook.ts";
import { type Failure, failed } from "./outcome.ts";

/** What the Tenant object knows of a device that holds a lease. Its hooks are in the Device object. */
export interface DeviceEntry {
  name: string;
  /** Changes whenever its hooks do, so that they can be cached. */
  revision: string;
  projectTools: boolean;
  /** The same for devices whose owners have approved the same things. Format 1 stored none. */
  approvalsDigest?: string | undefined;
}

const MAX_PATH_CHARS = 1000;

export const DigestSchema = z.string().regex(/^[0-9a-f]{64}$/, "A digest is 64 hexadecimal digits, in lower case");

export const ClientInfoSchema = z.object({
  version: z.string().max(100),
  hostname: z.string().max(300),
  platform: z.string().max(100),
});

const LeaseSchema = z.object({
  seconds: z.int(),
  expiresAt: z.iso.datetime(),
  lapsed: z.boolean().describe("Only the hooks that fail closed still apply, until the device returns or is released."),
});

/** A tenant's hook that would run on a device. */
export const ApprovalRequestSchema = z.object({
  hookId: z.string(),
  digest: DigestSchema,
  definition: HookDefinitionSchema,
  approved: HookDefinitionSchema.optional().describe("The version of the hook that the device has approved, if any."),
});
export type ApprovalRequest = z.infer<typeof ApprovalRequestSchema>;

const PendingApprovalSchema = z.object({
  hookId: z.string(),
  name: z.string(),
  event: z.string(),
  digest: DigestSchema.describe("What `hookyard device trust --digest` takes."),
  runsEarlierVersion: z.boolean().describe("Whether a version that was approved earlier runs meanwhile."),
});
export type PendingApproval = z.infer<typeof PendingApprovalSchema>;

/** The devices that have yet to approve one hook. */
export const AwaitedApprovalSchema = z.object({
  ...PendingApprovalSchema.pick({ hookId: true, name: true, digest: true }).shape,
  devices: z.array(PendingApprovalSchema.pick({ name: true, runsEarlierVersion: true })),
  isComplete: z.boolean().describe("False if there are more devices than were asked. `GET /v1/devices` has them all."),
});
export type AwaitedApproval = z.infer<typeof AwaitedApprovalSchema>;

export const AwaitedApprovalsSchema = z
  .array(AwaitedApprovalSchema)
  .optional()
  .describe("The added and changed hooks that a device has to approve. Absent if there are none, and in a dry run.");

export const MissingScriptSchema = z.object({
  id: z.string().max(64).describe("The device's id for its own hook, or the digest that approved a tenant's."),
  name: z.string().max(200),
  event: z.string().max(200),
  path: z.string().overwrite((path) => clip(path, MAX_PATH_CHARS)),
});
export type MissingScript = z.infer<typeof MissingScriptSchema>;

export const DeviceSchema = MachineSchema.extend({
  online: z.boolean(),
  lease: LeaseSchema.optional().describe("None before the first connection and after a release."),
  lastSeenAt: z.iso.datetime().optional(),
  client: ClientInfoSchema.optional(),
  projectTools: z.boolean().describe("Whether its owner lets agent hooks read the project."),
  hooks: z.array(HookSchema).describe("The hooks that it registered and that still apply."),
  pendingApprovals: z.array(PendingApprovalSchema).describe("The tenant's hooks that its owner has not approved."),
  missingScripts: z.array(MissingScriptSchema).describe("The hooks whose script or program it did not find."),
});
export type Device = z.infer<typeof DeviceSchema>;

/** What a device's owner is shown and approves: all but the hook's identity, its on/off switch and its secrets. */
export function definitionToApprove(hook: Hook): ApprovalRequest["definition"] {
  const { id: _id, origin: _origin, enabled: _enabled, previousSecret: _previousSecret, ...definition } = hook;
  if (definition.handler.type !== "http") return definition;

  const { secret: _secret, ...handler } = definition.handler;
  return { ...definition, handler };
}

/** A registered hook's id in traces and deliveries. The device's own id for it follows the last colon. */
export function registeredHookId(device: string, id: string): string {
  return `device:${device}:${id}`;
}

export function idOnDevice(hookId: string): string {
  return hookId.slice(hookId.lastIndexOf(":") + 1);
}

/** The notice is the same whatever happened, so that a session is told once. */
export function deviceOffline(device: string, what = "is not connected"): Failure {
  const notice =
    `The device ${device} is offline, so its hooks cannot run. Start "hookyard device" on it. ` +
    `To give up the hooks that it registered, run "hookyard device release ${device}".`;
  return { ...failed("device_offline", `The hook failed with "device offline": ${device} ${what}.`), notice };
}
