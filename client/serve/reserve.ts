// Verdicts need a little disk too: a device's lease, a model hook's slot, the count of a gap. So the launcher keeps a
// file of spare bytes, and frees them as the disk fills. While the file is short, the objects that store events refuse
// to (workers/state/disk-room.ts), which leaves what is freed to the others.
import { randomBytes } from "node:crypto";
import { appendFileSync, statfsSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { RESERVE_BYTES, RESERVE_FILE } from "../../shared/protocol/disk-reserve.ts";

/** No more than this is freed at a time, since whatever is filling the disk may take it too. */
const KEPT_FREE_BYTES = 2 * 2 ** 20;
const BLOCK_BYTES = 2 ** 18;
const CHECK_EVERY_MS = 100;
const MAX_TRIES = 3;

const SHORT =
  "The disk is full. Verdicts go on, but feeds' events are refused and traces are lost until there is room.";
const WHOLE = "The disk has room again.";

export interface Reserve {
  /** Tries the work again if it fails and the disk was full meanwhile, since by then some room has been made. */
  retryIfFull<Result>(work: () => Promise<Result>): Promise<Result>;
  leave(): void;
}

/** Keeps the reserve in this folder until it is left. */
export function keepReserve(dir: string, log: (line: string) => void): Reserve {
  const file = join(dir, RESERVE_FILE);
  let state = WHOLE;
  let timesShort = 0;
  const check = (): void => {
    const before = state;
    try {
      state = resize(file, statfsSync(dir)) === RESERVE_BYTES ? WHOLE : SHORT;
    } catch (error) {
      state = `Could not keep ${file}, without which no feed's event or trace is stored: ${(error as Error).message}`;
    }
    if (state === SHORT) timesShort++;
    if (state !== before) log(state);
  };

  check();
  const timer = setInterval(check, CHECK_EVERY_MS).unref();
  return {
    async retryIfFull<Result>(work: () => Promise<Result>): Promise<Result> {
      for (let tries = 1; ; tries++) {
        const timesBefore = timesShort;
        try {
          return await work();
        } catch (error) {
          check();
          if (timesShort === timesBefore || tries === MAX_TRIES) throw error;
        }
      }
    },
    leave: () => clearInterval(timer),
  };
}

/** Makes the file as large as the disk allows, and returns its size. */
function resize(file: string, { bavail, bsize }: { bavail: number; bsize: number }): number {
  const bytes = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  const spareBlocks = Math.floor((bytes + bavail * bsize - KEPT_FREE_BYTES) / BLOCK_BYTES);
  const wanted = Math.min(Math.max(spareBlocks * BLOCK_BYTES, 0), RESERVE_BYTES);

  if (wanted < bytes) truncateSync(file, wanted);
  // Zeros would take no space on a file system that compresses.
  if (wanted > bytes) appendFileSync(file, Buffer.alloc(wanted - bytes, randomBytes(BLOCK_BYTES)), { mode: 0o600 });
  return wanted;
}
