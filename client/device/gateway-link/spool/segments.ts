import * as fs from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { firstIdAt, newId, timeOfId } from "../../../../shared/protocol/ids.ts";
import { hasCode } from "../../../base/files.ts";

export interface SegmentFile {
  path: string;
  run: string;
  number: number;
  bytes: number;
}

/** A segment is one upload. Only a single record can make one larger. */
const SEGMENT_BYTES = 2 ** 20;
const NUMBER_DIGITS = 9;
const NAME = /^(?<run>run_[0-9a-f]+)-(?<number>\d+)\.spool$/;

/** The files of a spool. Records are appended to the newest. A file that has been ended never changes again. */
export class Segments {
  /** Ended, and oldest first. */
  readonly ended: SegmentFile[];
  /** Of all the files. */
  bytes: number;

  readonly #directory: string;
  readonly #run: string;
  #count = 0;
  #current: { file: SegmentFile; descriptor: number } | undefined;
  /** The paths that hold something which may not be on the disk yet. */
  readonly #unsynced = new Set<string>();

  constructor(directory: string) {
    this.#directory = directory;
    this.ended = listSegments(directory);
    this.bytes = this.ended.reduce((total, { bytes }) => total + bytes, 0);
    // Names give the order, so a clock that was set back must not put this run before the last.
    const last = this.ended.at(-1)?.run ?? firstIdAt("run", 0);
    this.#run = newId("run", Math.max(Date.now(), timeOfId(last) + 1));
  }

  /** The file that a record of this size would go to, if it exists already. */
  fileFor(bytes: number): SegmentFile | undefined {
    if (this.#current && this.#current.file.bytes + bytes > SEGMENT_BYTES) this.end();
    return this.#current?.file;
  }

  /** One write, so that the system has it when this returns. Throws if the disk is full. */
  append(record: Uint8Array): SegmentFile {
    this.#current ??= this.#create();
    const { file, descriptor } = this.#current;
    try {
      // At the end of the last whole record, so that this covers what a failed write has left.
      for (let written = 0; written < record.length; ) {
        written += fs.writeSync(descriptor, record, written, record.length - written, file.bytes + written);
      }
    } catch (error) {
      fs.ftruncateSync(descriptor, file.bytes);
      throw error;
    }
    file.bytes += record.length;
    this.bytes += record.length;
    this.#unsynced.add(file.path);
    return file;
  }

  end(): void {
    if (!this.#current?.file.bytes) return;
    fs.closeSync(this.#current.descriptor);
    this.ended.push(this.#current.file);
    this.#current = undefined;
  }

  remove(file: SegmentFile): void {
    fs.rmSync(file.path, { force: true });
    this.ended.splice(this.ended.indexOf(file), 1);
    this.bytes -= file.bytes;
    this.#unsynced.delete(file.path);
  }

  /** Off the main thread, since a sync can take longer than many events do. */
  async sync(): Promise<void> {
    await Promise.all(this.#takeUnsynced().map(syncPath));
  }

  close(): void {
    this.end();
    for (const path of this.#takeUnsynced().filter(fs.existsSync)) {
      const descriptor = fs.openSync(path, "r+");
      fs.fdatasyncSync(descriptor);
      fs.closeSync(descriptor);
    }
  }

  #takeUnsynced(): string[] {
    const paths = [...this.#unsynced];
    this.#unsynced.clear();
    return paths;
  }

  #create(): { file: SegmentFile; descriptor: number } {
    const number = this.#count++;
    const path = join(this.#directory, `${this.#run}-${`${number}`.padStart(NUMBER_DIGITS, "0")}.spool`);
    fs.mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
    return { file: { path, run: this.#run, number, bytes: 0 }, descriptor: fs.openSync(path, "wx", 0o600) };
  }
}

function listSegments(directory: string): SegmentFile[] {
  const names = fs.existsSync(directory) ? fs.readdirSync(directory).sort() : [];
  return names.flatMap((name) => {
    const { run, number } = NAME.exec(name)?.groups ?? {};
    const path = join(directory, name);
    return run === undefined ? [] : { path, run, number: Number(number), bytes: fs.statSync(path).size };
  });
}

async function syncPath(path: string): Promise<void> {
  try {
    const file = await open(path, "r+");
    await file.sync().finally(() => file.close());
  } catch (error) {
    // The gateway has it by now.
    if (!hasCode(error, "ENOENT")) throw error;
  }
}
