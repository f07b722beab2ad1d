import { findEvent } from "../../../../shared/core/formats/events.ts";
import type { EventRow } from "../../../../shared/core/formats/format.ts";
import { batchingOf } from "../../../../shared/protocol/feed.ts";
import type { Hook } from "../../../../shared/protocol/hook.ts";
import type { TraceRecord } from "../../../../shared/protocol/trace.ts";

/**
 * How long the next upload may wait. A gateway pays for each upload, so tool calls that only batched feeds want
 * spend their `maxWaitMs` here. Any other event ends the wait: after one the machine may go, or someone may look.
 */
export class UploadHold {
  /** Nothing while no delivery waits. */
  #untilMs: number | undefined;
  #events = 0;

  noteDeliveries({ family }: EventRow, hooks: readonly Hook[], nowMs: number): void {
    this.#events++;
    for (const hook of hooks) {
      const batching = batchingOf(hook);
      if (family !== "tool" || !batching || this.#events >= batching.maxEvents) this.end();
      else this.#untilMs = Math.min(this.#untilMs ?? Number.POSITIVE_INFINITY, nowMs + batching.maxWaitMs);
    }
  }

  noteTrace({ event, dialect, verdict }: TraceRecord): void {
    const wentAhead = verdict === "none" || verdict === "allow";
    if (!wentAhead || findEvent(event, dialect)?.family !== "tool") this.end();
  }

  leftMs(nowMs: number): number {
    return (this.#untilMs ?? 0) - nowMs;
  }

  end(): void {
    this.#untilMs = 0;
  }

  /** To be called when an upload starts. */
  reset(): void {
    this.#untilMs = undefined;
    this.#events = 0;
  }
}
