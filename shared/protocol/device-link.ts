// What passes between a gateway and a device that judges its machine's events. The lease is in device-frames.ts.

import * as z from "zod";
import { AgentNameSchema } from "./agent.ts";
import { SettingsSchema } from "./config.ts";
import { MachineReportSchema } from "./coverage.ts";
import { DigestSchema } from "./device.ts";
import { StoredHookSchema } from "./hook.ts";
import { InboundSettingsSchema, StoredMessageSchema } from "./inbound.ts";
import { FailureSchema, ReplySchema, SkipSchema, UsageSchema } from "./outcome.ts";
import { PublisherListSchema } from "./publisher.ts";

/** The longest that a management write waits for devices to say that they have it. */
export const POLICY_WAIT_MS = 2000;

export const TraceIdSchema = z.string().regex(/^trc_[0-9a-f]{28}$/);

/** A tenant's policy as one device gets it: without secrets, and without the URLs and prompts that the gateway uses. */
export const DevicePolicySchema = z.object({
  tenantId: z.string(),
  device: z.string(),
  /** What traces name as `configVersion`. */
  version: z.int(),
  /** Grows with every change, also with those that make no new version. */
  revision: z.int(),
  settings: z.object(SettingsSchema.pick({ disableAllHooks: true, retention: true, judge: true }).shape),
  hooks: z.array(StoredHookSchema),
  sources: z.array(z.object({ id: z.string(), disableAllHooks: z.boolean().optional() })),
  inbound: InboundSettingsSchema,
  publisherLists: z.array(PublisherListSchema).optional(),
  /** The hooks that `hookyard device` or `connectDevice` registered under this device's name. */
  ownerHooks: z.array(StoredHookSchema),
  ownerRevision: z.string().optional(),
});
export type DevicePolicy = z.infer<typeof DevicePolicySchema>;

/** Names a policy, so that a device need not fetch the one that it has. */
export function policyTag(policy: Pick<DevicePolicy, "tenantId" | "device" | "revision" | "ownerRevision">): string {
  return [policy.tenantId, policy.device, policy.revision, policy.ownerRevision].join("/");
}

/** The event that a request or a spooled delivery belongs to. Its sender is the name in the keys. */
export const EventRefSchema = z.object({
  agent: AgentNameSchema,
  /** As the hooks that judge it name it. */
  event: z.string().max(200),
  sessionId: z.string(),
  traceId: TraceIdSchema,
  traceparent: z.string().optional(),
  tracestate: z.string().optional(),
});
export type EventRef = z.infer<typeof EventRefSchema>;

/** Asks the gateway to run one hook, or to make its headers. The payload follows it in the request's body. */
export const HookRequestSchema = EventRefSchema.extend({
  hookId: z.string(),
  facts: z.object({ projectRoot: z.string(), home: z.string(), headless: z.boolean() }).partial(),
  /** Where the symbolic links lead that the device followed for the hook's filters. */
  links: z.record(z.string(), z.string()).optional(),
  timeoutMs: z.number().nonnegative(),
  /** For headers: the earlier version of the hook that the device will call, since its owner approved no later one. */
  approvedDigest: DigestSchema.optional(),
});
export type HookRequest = z.infer<typeof HookRequestSchema>;

const CallDetailsSchema = z.object({
  httpStatus: z.int().optional(),
  excerpt: z.string().optional(),
  usage: UsageSchema.optional(),
  notes: z.array(z.string()).optional(),
});

export const HookResultSchema = z.union([ReplySchema, FailureSchema, SkipSchema]).and(CallDetailsSchema);

export const HookHeadersSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("headers"), headers: z.record(z.string(), z.string()), notes: z.array(z.string()) }),
  FailureSchema,
  SkipSchema,
]);
export type HookHeaders = z.infer<typeof HookHeadersSchema>;

export const MessageRequestSchema = z.object({
  message: StoredMessageSchema.extend({ id: z.string().regex(/^msg_[0-9a-f]{28}$/), traceId: TraceIdSchema }),
  idempotencyKey: z.string().optional(),
});
export const MessageReceiptSchema = z.object({ id: z.string().optional() });

/** What turns one revision of a policy into the next. The owner's hooks stay as they are. */
const PolicyChangeSchema = z.object({
  fromRevision: z.int(),
  /** As `Array.prototype.splice` takes it. A number stands for the hook that was at that index, unchanged. */
  hooks: z.object({ start: z.int(), deleteCount: z.int(), items: z.array(z.union([StoredHookSchema, z.int()])) }),
  /** The other members that differ. */
  members: DevicePolicySchema.omit({ hooks: true, ownerHooks: true, ownerRevision: true }).partial(),
});
export type PolicyChange = z.infer<typeof PolicyChangeSchema>;

/** From the gateway. Without a `change` that it can apply, the device fetches the policy. */
export const PolicyNoticeSchema = z.object({
  type: z.literal("policy_changed"),
  noticeId: z.string(),
  change: PolicyChangeSchema.optional().catch(undefined),
  /** In base64, what a policy folder's new version adds, which the device would otherwise have to fetch. */
  pieces: z.array(z.string()).optional().catch(undefined),
});
export type PolicyNotice = z.infer<typeof PolicyNoticeSchema>;

/** From the device: when it connects, when it has acted on a notice, and when its report changes. */
export const LinkStatusSchema = MachineReportSchema.extend({
  type: z.literal("status"),
  noticeId: z.string().max(100).optional(),
  /** The last that was wholly in force, with every policy folder's files. */
  policyVersion: z.int().optional(),
});
export type LinkStatus = z.infer<typeof LinkStatusSchema>;
export type PolicyStanding = Pick<LinkStatus, "policyVersion" | "policyFault">;
