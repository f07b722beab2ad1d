import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { deflateRaw } from "node:zlib";
import * as z from "zod";
import { messageOf } from "../../../../shared/protocol/errors.ts";
import { LINK_PATH } from "../../../../shared/protocol/link-paths.ts";
import { joinHead, PACKING, type PackedBody, pack } from "../../../../shared/protocol/packed-body.ts";
import { readSegment, SegmentReceiptSchema } from "../../../../shared/protocol/spool.ts";
import { hasCode } from "../../../base/files.ts";
import { retryDelayMs } from "../../connection.ts";
import { Refusal, readAnswer, type Transport } from "../transport.ts";
import type { GapCount } from "./gap-count.ts";
import type { SegmentFile, Segments } from "./segments.ts";

const UPLOAD_TIMEOUT_MS = 5 * 60_000;
const SHORTEST_RETRY_MS = 1000;
const TOO_LARGE = 413;
/** The gateway's answers to a segment that it will never take. */
const FINAL_STATUSES = [400, TOO_LARGE];

export interface UploadParts {
  segments: Segments;
  gaps: GapCount;
  transport: Transport;
  keyHeaders: Record<string, string>;
  /** Without a device key only the gaps can be reported. */
  sendsSegments: boolean;
  passEnded(): void;
  warn(message: string): void;
}

/** Sends a spool's segments one at a time, oldest first, and deletes each when the gateway has all of it. */
export class Uploader {
  /** Segments whose traces are stored, and whose deliveries wait for room in the outbox. */
  readonly #traced = new WeakSet<SegmentFile>();
  #running: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failingSinceMs: number | undefined;
  #closed = false;

  constructor(private readonly parts: UploadParts) {}

  /** Resolves when one pass over the spool has ended. What is left after it is tried again later. */
  run(): Promise<void> {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    this.#running ??= this.#pass().finally(() => {
      this.#running = undefined;
      this.parts.passEnded();
    });
    return this.#running;
  }

  /** False while it is busy, or waits after a failure. */
  get isReady(): boolean {
    return !this.#running && !this.#retry && !this.parts.transport.isLost;
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#retry);
  }

  async #pass(): Promise<void> {
    const { transport, warn } = this.parts;
    try {
      await this.#sendGaps();
      if (await this.#sendSegments()) {
        this.#failingSinceMs = undefined;
        return;
      }
    } catch (error) {
      if (!this.#closed && !transport.isLost) warn(`Events stay in the spool for now. ${messageOf(error)}`);
    }
    // A gateway that is lost says when it is back.
    if (this.#closed || transport.isLost) return;
    this.#failingSinceMs ??= performance.now();
    const waitMs = retryDelayMs(performance.now() - this.#failingSinceMs, Math.random());
    this.#retry = setTimeout(() => void this.run(), Math.max(waitMs, SHORTEST_RETRY_MS));
  }

  async #sendGaps(): Promise<void> {
    const { gaps } = this.parts;
    for (let report = gaps.nextReport(); report; report = gaps.nextReport()) {
      await this.#post(LINK_PATH.gaps, pack(joinHead(report)), z.object({}));
      gaps.reported();
    }
  }

  /** Returns false if the outbox is full. The traces of later segments go up even then. */
  async #sendSegments(): Promise<boolean> {
    const { segments, sendsSegments } = this.parts;
    if (!sendsSegments) return true;
    // A gateway that takes nothing would otherwise leave a small file behind at each try.
    if (segments.ended.every((file) => this.#traced.has(file))) segments.end();

    let hasRoom = true;
    for (const file of [...segments.ended]) {
      if (!hasRoom && this.#traced.has(file)) continue;
      if (await this.#send(file, hasRoom)) segments.remove(file);
      else {
        this.#traced.add(file);
        hasRoom = false;
      }
    }
    return hasRoom;
  }

  /** Returns whether the file is done with. */
  async #send({ path, run, number }: SegmentFile, withDeliveries: boolean): Promise<boolean> {
    const { gaps, warn } = this.parts;
    let bytes = Buffer.alloc(0);
    try {
      bytes = await readFile(path);
      if (bytes.length === 0) return true;
      const packed = pack(bytes, await promisify(deflateRaw)(bytes, PACKING));
      const query = `run=${run}&segment=${number}&sentAtMs=${Date.now()}${withDeliveries ? "" : "&only=traces"}`;
      return (await this.#post(`${LINK_PATH.spool}?${query}`, packed, SegmentReceiptSchema)).complete;
    } catch (error) {
      const isFinal = error instanceof Refusal ? FINAL_STATUSES.includes(error.status) : hasCode(error, "ENOENT");
      if (!isFinal) throw error;
      warn(`A file of the spool is lost, and is reported as a gap. ${messageOf(error)}`);
      const traceIds = traceIdsIn(bytes);
      if (traceIds.length === 0) gaps.add("A file of its spool was lost, with at least one event.");
      for (const traceId of traceIds) gaps.add("The gateway or its proxy refused a file of its spool.", traceId);
      return true;
    }
  }

  async #post<Answer>(path: string, { body, headers }: PackedBody, schema: z.ZodType<Answer>): Promise<Answer> {
    const { transport, keyHeaders } = this.parts;
    const signal = AbortSignal.timeout(UPLOAD_TIMEOUT_MS);
    const received = await transport.send(path, { body, headers: { ...keyHeaders, ...headers }, signal });
    // Whoever says so. One large event must not hold back all later ones, and it has a segment to itself.
    if (received.status === TOO_LARGE) throw new Refusal(TOO_LARGE, "It is too large for the gateway or its proxy.");
    return readAnswer(schema, received);
  }
}

function traceIdsIn(segment: Buffer): string[] {
  return readSegment(segment).records.flatMap(({ record }) => {
    if (record.type === "roster") return [];
    return record.type === "trace" ? record.trace.id : record.traceId;
  });
}
