// A device's spool is a series of segments. Each goes up whole, as it lies on the disk, and holds all that it refers to.
import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { EventRefSchema, TraceIdSchema } from "./device-link.ts";
import { JsonDocument } from "./document.ts";
import { MAX_DEVICE_HOOKS, MAX_HOOKS } from "./limits.ts";
import { DecisionSchema } from "./outcome.ts";
import { splitHead } from "./packed-body.ts";
import { HookRunSchema, TracedHookSchema, TraceSchema } from "./trace.ts";

/** Starts each record. JSON cannot hold it, so a damaged record costs no other. */
export const RECORD_START = "\x1e";
/** More than a segment can have. */
export const RECORDS_PER_SEGMENT = 1_000_000;

/** With the pre-processor. */
const MAX_EVENT_HOOKS = MAX_HOOKS + MAX_DEVICE_HOOKS + 1;

/** What an `afterVerdict` feed is told. */
const VerdictNoteSchema = z.object({
  decision: DecisionSchema.optional(),
  reason: z.string(),
  failure: z.string().regex(/^\w+$/).optional(),
  decidedBy: z.object({ id: z.string().max(400), name: z.string().max(200) }).optional(),
});
export type VerdictNote = z.infer<typeof VerdictNoteSchema>;

const SpoolRecordSchema = z.discriminatedUnion("type", [
  /** The payload follows. */
  EventRefSchema.extend({
    type: z.literal("deliveries"),
    hookIds: z.array(z.string()).max(MAX_EVENT_HOOKS),
    idempotencyKey: z.string().optional(),
    verdict: VerdictNoteSchema.optional(),
    payloadBytes: z.int(),
  }),
  /** Before the segment's first trace that names it. */
  z.object({
    type: z.literal("roster"),
    digest: z.string(),
    hooks: z
      .array(TracedHookSchema.extend({ off: HookRunSchema.pick({ skipReason: true, message: true }).optional() }))
      .max(MAX_EVENT_HOOKS),
  }),
  z.object({
    type: z.literal("trace"),
    trace: TraceSchema.omit({ hooks: true }).extend({
      id: TraceIdSchema,
      rosterDigest: z.string(),
      runs: z.array(HookRunSchema),
    }),
  }),
]);
export type SpoolRecord = z.infer<typeof SpoolRecordSchema>;

export const SegmentQuerySchema = z.object({
  /** New each time that the device starts. */
  run: z.string().regex(/^[\w-]{1,64}$/),
  /** Rises within a run. Segments are sent in order, and one that has been sent never changes, so it can be sent again. */
  segment: z.coerce.number().int().min(0).max(1e9),
  /** The device's clock. If it is over 5 minutes from the gateway's, the events' times are corrected by the difference. */
  sentAtMs: z.coerce.number(),
  /** While an earlier segment's deliveries wait for room, which these must not overtake. */
  only: z.literal("traces").optional(),
});
export type SegmentQuery = z.infer<typeof SegmentQuerySchema>;

/** `complete` is false if deliveries are left. The device keeps the segment, and sends it again later. */
export const SegmentReceiptSchema = z.object({ complete: z.boolean() });
export type SegmentReceipt = z.infer<typeof SegmentReceiptSchema>;

/** Events that a device answered and could not keep. It counts once, however often it is sent. */
export const DeviceGapSchema = z.object({
  id: z.string().max(64),
  events: z.int().positive().max(1e9),
  cause: z.string().max(200),
  fromMs: z.int().nonnegative(),
  toMs: z.int().nonnegative(),
});
export type DeviceGap = z.infer<typeof DeviceGapSchema>;

export interface Segment {
  records: { index: number; record: SpoolRecord; payload: Buffer }[];
  /** A last record that is cut short does not count: its write never returned, so its event was not answered. */
  damaged: number;
}

/** A power cut can leave zeros where the text should be. And in a batch, text that is not one object could pass for more. */
function isEvent(payload: Buffer): boolean {
  try {
    JsonDocument.parse(payload.toString());
    return isUtf8(payload);
  } catch {
    return false;
  }
}

export function readSegment(bytes: Buffer): Segment {
  const segment: Segment = { records: [], damaged: bytes.indexOf(RECORD_START) === 0 ? 0 : 1 };
  for (let start = bytes.indexOf(RECORD_START), index = 0; start !== -1 && index < RECORDS_PER_SEGMENT; index++) {
    const next = bytes.indexOf(RECORD_START, start + 1);
    const { head, payload } = splitHead(bytes.subarray(start + 1, next === -1 ? undefined : next));
    const record = head === undefined ? undefined : SpoolRecordSchema.safeParse(head).data;
    const isWhole = record?.type !== "deliveries" || (payload.length === record.payloadBytes && isEvent(payload));

    if (record && isWhole) segment.records.push({ index, record, payload });
    else if (next !== -1 || (head !== undefined && !record)) segment.damaged++;
    start = next;
  }
  return segment;
}
