// What passes between a gateway and a device that judges its machine's events. The lease is in device-frames.ts.
import * as z from "zod";
import { AgentNameSchema } from "./agent.ts";
import { SettingsSchema } from "./config.ts";
import { DigestSchema } from "./device.ts";
import { StoredHookSchema } from "./hook.ts";
import { InterpreterSchema } from "./inbound.ts";
import { FailureSchema, ReplySchema, SkipSchema, UsageSchema } from "./outcome.ts";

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
  inbound: z
    .object({
      preprocessor: StoredHookSchema.pick({ handler: true, timeoutMs: true, device: true }).loose().optional(),
      interpreters: z.array(InterpreterSchema).optional(),
    })
    .optional(),
  /** The names of the tenant's MCP servers. */
  mcpServers: z.array(z.string()),
  /** The hooks that `hookyard device` or `connectDevice` registered under this device's name. */
  ownerHooks: z.array(StoredHookSchema),
});
export type DevicePolicy = z.infer<typeof DevicePolicySchema>;

/** The event that a request or a spooled delivery belongs to. Its sender is the name in the keys. */
export const EventRefSchema = z.object({
  agent: AgentNameSchema,
  /** As the agent names it in a URL. */
  event: z.string().max(200),
  sessionId: z.string(),
  traceId: z.string().regex(/^trc_[0-9a-f]{28}$/),
  traceparent: z.string().max(200).optional(),
  tracestate: z.string().max(1000).optional(),
});
export type EventRef = z.infer<typeof EventRefSchema>;

/** Asks the gateway to run one hook, or to make its headers. The payload follows it in the request's body. */
export const HookRequestSchema = EventRefSchema.extend({
  hookId: z.string(),
  facts: z.object({ projectRoot: z.string(), home: z.string(), headless: z.boolean() }).partial(),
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
