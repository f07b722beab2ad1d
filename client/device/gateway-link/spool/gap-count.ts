import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { type DeviceGap, DeviceGapSchema } from "../../../../shared/protocol/spool.ts";
import { Lru } from "../../../../shared/util/lru.ts";
import { clip, tryParseJson } from "../../../../shared/util/text.ts";

/** The file has this size from the start and is written over in place, which a full disk still allows. */
const FILE_BYTES = 4096;
const CAUSE_CHARS = 200;
const REMEMBERED_EVENTS = 10_000;

/** `sent` may have reached the gateway, which counts an id once. So it never changes, and `growing` takes the rest. */
const CountsSchema = z.object({ sent: DeviceGapSchema.optional(), growing: DeviceGapSchema.optional() });

/** The events that a device could not keep, until the gateway has been told. */
export class GapCount {
  readonly #path: string;
  /** An event can lose its deliveries and then its trace, and counts once. */
  readonly #counted = new Lru<string, true>(REMEMBERED_EVENTS);
  #counts: z.infer<typeof CountsSchema> = {};

  constructor(path: string) {
    this.#path = path;
    try {
      this.#counts = CountsSchema.parse(tryParseJson(fs.readFileSync(path, "utf8")));
    } catch {
      this.#save();
    }
  }

  get events(): number {
    return (this.#counts.sent?.events ?? 0) + (this.#counts.growing?.events ?? 0);
  }

  add(cause: string, traceId?: string): void {
    if (traceId !== undefined && this.#counted.get(traceId)) return;
    if (traceId !== undefined) this.#counted.set(traceId, true, 1);

    const toMs = Date.now();
    const { id, events, fromMs } = this.#counts.growing ?? { id: randomUUID(), events: 0, fromMs: toMs };
    this.#counts.growing = { id, events: events + 1, cause: clip(cause, CAUSE_CHARS), fromMs, toMs };
    this.#save();
  }

  /** The same report until `reported` is called. */
  nextReport(): DeviceGap | undefined {
    if (!this.#counts.sent && this.#counts.growing) {
      this.#counts = { sent: this.#counts.growing };
      this.#save();
    }
    return this.#counts.sent;
  }

  reported(): void {
    this.#counts.sent = undefined;
    this.#save();
  }

  #save(): void {
    const bytes = Buffer.alloc(FILE_BYTES, " ");
    bytes.write(JSON.stringify(this.#counts));
    try {
      fs.mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      fs.writeFileSync(this.#path, bytes, { flag: fs.existsSync(this.#path) ? "r+" : "w", mode: 0o600 });
    } catch {
      // The count is still in memory, and is reported from there.
    }
  }
}
