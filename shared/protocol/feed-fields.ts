import * as z from "zod";
import { FEED_FORMATS, FEED_VERDICTS } from "./feed.ts";

const BatchSchema = z.strictObject({
  maxEvents: z.int().min(1).max(1000).optional().describe("The most events in one request. The default is 100."),
  maxWaitMs: z
    .int()
    .min(0)
    .max(300_000)
    .optional()
    .describe("How long an event may wait for others to share its request. The default is 1000."),
});

/** The fields of a hook that only a feed has. */
export const FeedFieldsSchema = z.object({
  format: z.enum(FEED_FORMATS).optional().describe("How a feed writes its events. The default is `raw`."),
  batch: BatchSchema.optional().describe("Sends a feed's events several to a request."),
  verdicts: z
    .array(z.enum(FEED_VERDICTS, `Use ${FEED_VERDICTS.join(", ")}. A denial is "block"`))
    .min(1)
    .optional()
    .describe("Only events with one of these verdicts go to the feed."),
  maskSecrets: z.boolean().optional().describe("Masks the secrets in a feed's payloads, as in a trace."),
});
export type FeedFields = z.infer<typeof FeedFieldsSchema>;

export const FEED_FIELDS = FeedFieldsSchema.keyof().options;
