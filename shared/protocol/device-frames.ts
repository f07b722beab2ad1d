import * as z from "zod";
import { clip } from "../util/text.ts";
import { ClientInfoSchema, DigestSchema, MissingScriptSchema } from "./device.ts";
import { FindingSchema } from "./errors.ts";
import { HookDefinitionSchema } from "./hook.ts";
import { MAX_DEVICE_HOOKS } from "./limits.ts";
import { FailureSchema, ReplySchema, SkipSchema } from "./outcome.ts";

export const DEVICE_PROTOCOL_VERSION = 1;
export const DEVICE_SOCKET_PATH = "/v1/device/socket";

export const LEASE_SECONDS = { min: 60, default: 600, max: 3600 } as const;
/** A non-blocking command that has not started this long after its event was accepted never will. */
export const COMMAND_START_WINDOW_MS = 60_000;
/** Cloudflare's limit on a WebSocket message. */
export const MAX_FRAME_BYTES = 32 * 1024 * 1024;
export const MAX_REGISTRATION_BYTES = 1024 * 1024;
export const MAX_REPORTED_APPROVALS = 5000;
export const MAX_MISSING_SCRIPTS = 100;

/** Bare text and not JSON, so that the runtime can answer a client's ping without waking the device's object. */
export const HEARTBEAT = { ping: "ping", pong: "pong", everyMs: 10_000 } as const;

/** After a close with one of these codes, a client must not reconnect. */
export const FINAL_CLOSE = { replaced: 4001, revoked: 4002, released: 4003 } as const;
/** The gateway gave up on a silent socket, or its lease lapsed. The client should connect again. */
export const STALE_CLOSE = 4100;

const MAX_REMARK_CHARS = 4000;
const MAX_NOTES = 10;

const Id = z.string().min(1).max(200);
const LEASE_RULE = `A lease lasts from ${LEASE_SECONDS.min} to ${LEASE_SECONDS.max} whole seconds`;

const RegisteredHookSchema = HookDefinitionSchema.omit({ device: true }).extend({
  id: z.string().regex(/^[\w-]{1,64}$/, "Use up to 64 letters, digits, _ and -"),
  file: z.string().max(4096).optional(),
});
export type RegisteredHook = z.infer<typeof RegisteredHookSchema>;

export const RegistrationSchema = z.object({
  leaseSeconds: z
    .int(LEASE_RULE)
    .min(LEASE_SECONDS.min, LEASE_RULE)
    .max(LEASE_SECONDS.max, LEASE_RULE)
    .default(LEASE_SECONDS.default),
  hooks: z
    .array(RegisteredHookSchema)
    .max(MAX_DEVICE_HOOKS, `A device registers at most ${MAX_DEVICE_HOOKS} hooks`)
    .refine((hooks) => new Set(hooks.map(({ id }) => id)).size === hooks.length, "Each hook needs an id of its own"),
  /** The gateway picks each hook's version by these. The device itself checks each call against its own approvals. */
  approvals: z.array(DigestSchema).max(MAX_REPORTED_APPROVALS).default([]),
  missingScripts: z.array(MissingScriptSchema).max(MAX_MISSING_SCRIPTS).default([]),
  projectTools: z.boolean().default(false),
  /** Takes no lease and displaces none. It gets the calls of the tenant's hooks while no holder of the lease is connected. */
  standby: z.boolean().optional(),
  client: ClientInfoSchema.optional(),
});
export type Registration = z.infer<typeof RegistrationSchema>;

/** A device's words go into traces and answers. They are cut and not refused, since a refusal would lose the verdict. */
const Remark = z.string().overwrite((text) => clip(text, MAX_REMARK_CHARS));
const Details = {
  /** The owner has approved `latest` since the device last registered, and so that is what ran. */
  ranLatest: z.boolean().optional(),
  httpStatus: z.int().optional(),
  retryAfter: Remark.optional(),
  excerpt: Remark.optional(),
  notes: z
    .array(Remark)
    .overwrite((notes) => notes.slice(0, MAX_NOTES))
    .optional(),
};
const [BodySchema, ProcessSchema] = ReplySchema.options;

const CallResultSchema = z.discriminatedUnion("kind", [
  BodySchema.extend(Details),
  ProcessSchema.extend({
    ...Details,
    /** What the session's installed device keeps of this background command's result. The gateway keeps the rest. */
    heldOnDevice: z.enum(["all", "text"]).optional(),
  }),
  FailureSchema.extend({ ...Details, message: Remark, notice: Remark.optional() }),
  SkipSchema.extend({ ...Details, message: Remark }),
]);
export type CallResult = z.infer<typeof CallResultSchema>;

const RegisterFrameSchema = z.object({
  type: z.literal("register"),
  version: z.literal(DEVICE_PROTOCOL_VERSION, `This gateway speaks version ${DEVICE_PROTOCOL_VERSION} of the protocol`),
  /** New for each run of a client. A command is sent a second time only to the run that can know it saw the first. */
  instance: Id,
  /** Set once this run has held the lease. Such a client does not displace one that took over while it was away. */
  resume: z.boolean().default(false),
  sentAtMs: z.number().optional(),
  ...RegistrationSchema.shape,
});
export type RegisterFrame = z.infer<typeof RegisterFrameSchema>;

/** What a device sends. */
export const DeviceFrameSchema = z.discriminatedUnion("type", [
  RegisterFrameSchema,
  z.object({ type: z.literal("renew"), sentAtMs: z.number().optional() }),
  z.object({ type: z.literal("alive") }),
  z.object({ type: z.literal("hook_started"), callId: Id }),
  z.object({ type: z.literal("hook_result"), callId: Id, result: CallResultSchema, durationMs: z.number().optional() }),
]);
export type DeviceFrame = z.infer<typeof DeviceFrameSchema>;

const CallTargetSchema = z.discriminatedUnion("kind", [
  /** One of the device's own hooks. The device runs the definition that it holds under this id. */
  z.object({ kind: z.literal("registered"), id: Id }),
  /** A tenant's hook, which the device runs only if its owner approved this very definition. */
  z.object({
    kind: z.literal("tenant"),
    definition: HookDefinitionSchema,
    /** The hook as it is today, if `definition` is an earlier version. It says when the hook runs. */
    latest: HookDefinitionSchema.optional(),
    /** For a hook of a policy folder, which a publisher's signature lets run in the place of an approval. */
    published: z.object({ name: z.string(), digest: DigestSchema }).optional(),
  }),
  /** A read-only tool for an agent hook. The payload is its input. */
  z.object({ kind: z.literal("project_tool"), name: z.string() }),
]);
export type CallTarget = z.infer<typeof CallTargetSchema>;

const CallFrameSchema = z.object({
  type: z.literal("hook_callback"),
  callId: Id,
  target: CallTargetSchema,
  sender: z.string(),
  sessionId: z.string(),
  traceId: z.string(),
  /** By the gateway's clock. A call that is read later than this, as after a sleep, must not start. */
  startByMs: z.number(),
  /** None for an `async` command. */
  timeoutMs: z.number().optional(),
  /** Acknowledge the start, and report the result whenever it comes. */
  background: z.boolean().optional(),
  /** For an http hook: the signature and the other headers that only the gateway can make. */
  headers: z.record(z.string(), z.string()).optional(),
  /** JSON as text, so that numbers and key order reach the hook as they were sent. */
  payload: z.string(),
});
export type CallFrame = z.infer<typeof CallFrameSchema>;

const LeaseGrant = { expiresAtMs: z.number(), receivedAtMs: z.number(), sentAtMs: z.number().optional() };

/** What the gateway sends. */
export const GatewayFrameSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("registered"), device: z.string(), ...LeaseGrant }),
  z.object({ type: z.literal("renewed"), ...LeaseGrant }),
  z.object({ type: z.literal("refused"), message: z.string(), details: z.array(FindingSchema).optional() }),
  CallFrameSchema,
  z.object({ type: z.literal("hook_cancel"), callId: Id }),
  z.object({ type: z.literal("result_stored"), callId: Id }),
  z.object({ type: z.literal("probe") }),
]);
export type GatewayFrame = z.infer<typeof GatewayFrameSchema>;

/** Enough of a frame that cannot be read to fail the call that it belongs to. */
export const FrameOfCallSchema = z.object({ type: z.enum(["hook_callback", "hook_result"]), callId: Id });

/** Text that is not JSON fails as a frame of the wrong shape does. */
export function readFrame<Frame>(schema: z.ZodType<Frame>, text: string): z.ZodSafeParseResult<Frame> {
  try {
    return schema.safeParse(JSON.parse(text));
  } catch {
    return schema.safeParse(text);
  }
}
