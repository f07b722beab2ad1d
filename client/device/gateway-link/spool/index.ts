import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Stored } from "../../../../shared/core/pipeline/ports.ts";
import type { JsonDocument } from "../../../../shared/protocol/document.ts";
import { GatewayError, messageOf } from "../../../../shared/protocol/errors.ts";
import { HEADER } from "../../../../shared/protocol/headers.ts";
import type { Hook } from "../../../../shared/protocol/hook.ts";
import { RECORD_START, type SpoolRecord, type VerdictNote } from "../../../../shared/protocol/spool.ts";
import type { Roster, TraceRecord } from "../../../../shared/protocol/trace.ts";
import { byDeadline } from "../../../../shared/util/deadline.ts";
import { refOf } from "../requests.ts";
import type { LinkEvent, Spool } from "../types.ts";
import { GapCount } from "./gap-count.ts";
import { type SegmentFile, Segments } from "./segments.ts";
import { UploadHold } from "./upload-hold.ts";
import { Uploader, type UploadParts } from "./uploader.ts";

/** @limit Devices: The spool; past that, events are judged and counted as a gap */
export const MAX_SPOOL_BYTES = 1_000_000_000;
/** With the time that a sync or an upload takes, this stays under a second. */
const FLUSH_MS = 500;
const DRAIN_RETRY_MS = 100;
/** The gateway puts the delivery's id in its place. */
const UNKNOWN_DELIVERY = "spooled";

type SpoolParts = Omit<UploadParts, "segments" | "gaps" | "passEnded"> & { directory: string; maxBytes: number };

/** Keeps a device's events and traces on its disk until the gateway has them. It has no timer while it is empty. */
export class DiskSpool implements Spool {
  readonly #parts: SpoolParts;
  readonly #segments: Segments;
  readonly #gaps: GapCount;
  readonly #uploader: Uploader;
  /** The rosters that the newest segment holds. */
  #rosters: { file?: SegmentFile; digests: Set<string> } = { digests: new Set() };
  readonly #hold = new UploadHold();
  #flush: NodeJS.Timeout | undefined;
  #holdTimer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(parts: SpoolParts) {
    this.#parts = parts;
    this.#segments = new Segments(parts.directory);
    this.#gaps = new GapCount(join(parts.directory, "gaps.json"));
    this.#uploader = new Uploader({
      ...parts,
      segments: this.#segments,
      gaps: this.#gaps,
      passEnded: () => this.#flushRest(),
    });
  }

  appendDeliveries(event: LinkEvent, hooks: readonly Hook[], { bytes }: JsonDocument, verdict?: VerdictNote): Stored {
    this.#hold.noteDeliveries(event.source.row, hooks, performance.now());
    const head = encode({
      type: "deliveries",
      ...refOf(event),
      hookIds: hooks.map(({ id }) => id),
      idempotencyKey: event.headers.get(HEADER.idempotencyKey) ?? undefined,
      verdict,
      payloadBytes: bytes.length,
    });
    const cause = this.#write(event.traceId, () => {
      const record = Buffer.concat([head, bytes]);
      this.#segments.fileFor(record.length);
      this.#segments.append(record);
    });
    if (!cause)
      return { runs: hooks.map(({ id }) => ({ hookId: id, outcome: "queued", deliveryId: UNKNOWN_DELIVERY })) };

    const message = `The event was not stored on its device. ${cause}`;
    const runs = hooks.map(({ id }) => ({ hookId: id, outcome: "failed", cause: "not_stored", message }) as const);
    return { runs, refusal: new GatewayError("pending_limit", message) };
  }

  appendTrace(trace: TraceRecord, roster: Roster): void {
    this.#hold.noteTrace(trace);
    this.#write(trace.id, () => {
      const record = encode({ type: "trace", trace });
      const file = this.#segments.fileFor(record.length);
      if (file && file === this.#rosters.file && this.#rosters.digests.has(roster.digest)) {
        this.#segments.append(record);
        return;
      }
      const written = this.#segments.append(Buffer.concat([encode({ type: "roster", ...roster }), record]));
      if (written !== this.#rosters.file) this.#rosters = { file: written, digests: new Set() };
      this.#rosters.digests.add(roster.digest);
    });
  }

  noteGap(reason: string): void {
    this.#gaps.add(reason);
    this.#hold.end();
    this.#flushSoon();
  }

  backlog(): { bytes: number; gaps: number } {
    return { bytes: this.#segments.bytes, gaps: this.#gaps.events };
  }

  async drain(timeoutMs: number): Promise<boolean> {
    const deadlineAtMs = Date.now() + timeoutMs;
    for (let tries = 0; this.#hasWork && !this.#closed && Date.now() < deadlineAtMs; tries++) {
      if (tries > 0) await sleep(DRAIN_RETRY_MS);
      await byDeadline(this.#uploader.run(), deadlineAtMs);
    }
    return this.#segments.bytes + this.#gaps.events === 0;
  }

  /** For when the gateway has come into reach. */
  sendNow(): void {
    clearTimeout(this.#holdTimer);
    this.#hold.reset();
    if (this.#hasWork) void this.#uploader.run();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#flush);
    clearTimeout(this.#holdTimer);
    this.#uploader.close();
    this.#segments.close();
  }

  get #hasWork(): boolean {
    return this.#gaps.events > 0 || (this.#parts.sendsSegments && this.#segments.bytes > 0);
  }

  /** Returns why nothing was written, if so. */
  #write(traceId: string, append: () => void): string | undefined {
    const { maxBytes, warn } = this.#parts;
    this.#flushSoon();
    try {
      if (this.#segments.bytes >= maxBytes) throw new Error(`It is at its limit of ${maxBytes} bytes.`);
      append();
      return undefined;
    } catch (error) {
      const cause = `The spool cannot take more. ${messageOf(error)}`;
      this.#gaps.add(cause, traceId);
      warn(`${cause} Events are still judged, and are reported as a gap in the feed.`);
      return cause;
    }
  }

  #flushSoon(): void {
    if (this.#closed) return;
    this.#flush ??= setTimeout(() => {
      this.#flush = undefined;
      this.#segments.sync().catch((error) => this.#parts.warn(`The spool could not be synced. ${messageOf(error)}`));
      this.#sendWhenDue();
    }, FLUSH_MS);
  }

  /** What was appended during an upload may have missed its turn. */
  #flushRest(): void {
    if (this.#flush === undefined || this.#segments.ended.length > 0) this.#sendWhenDue();
  }

  #sendWhenDue(): void {
    if (this.#closed || !this.#uploader.isReady) return;
    const waitMs = this.#segments.ended.length > 0 ? 0 : this.#hold.leftMs(performance.now());
    clearTimeout(this.#holdTimer);
    if (waitMs > 0) this.#holdTimer = setTimeout(() => this.#sendWhenDue(), waitMs);
    else this.sendNow();
  }
}

function encode(record: SpoolRecord): Buffer {
  return Buffer.from(`${RECORD_START}${JSON.stringify(record)}\n`);
}
