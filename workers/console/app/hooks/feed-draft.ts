import type { FeedFormatName, FeedVerdict } from "../../../../shared/protocol/feed.ts";
import type { FeedFields } from "../../../../shared/protocol/feed-fields.ts";
import { numberOf } from "../lib/typed.ts";

export interface FeedDraft {
  format: FeedFormatName;
  /** None means every verdict. */
  verdicts: FeedVerdict[];
  maskSecrets: boolean;
  isBatched: boolean;
  maxEvents: string;
  maxWaitMs: string;
}

export function feedDraftOf({ format = "raw", verdicts = [], maskSecrets = false, batch }: FeedFields): FeedDraft {
  return {
    format,
    verdicts,
    maskSecrets,
    isBatched: batch !== undefined,
    maxEvents: batch?.maxEvents?.toString() ?? "",
    maxWaitMs: batch?.maxWaitMs?.toString() ?? "",
  };
}

export function feedFieldsOf({
  format,
  verdicts,
  maskSecrets,
  isBatched,
  maxEvents,
  maxWaitMs,
}: FeedDraft): FeedFields {
  return {
    format: format === "raw" ? undefined : format,
    verdicts: verdicts.length > 0 ? verdicts : undefined,
    maskSecrets: maskSecrets || undefined,
    batch: isBatched
      ? { maxEvents: numberOf(maxEvents, "batch.maxEvents"), maxWaitMs: numberOf(maxWaitMs, "batch.maxWaitMs") }
      : undefined,
  };
}
