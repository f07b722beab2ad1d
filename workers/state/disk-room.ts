import { RESERVE_BYTES, RESERVE_FILE } from "../../shared/protocol/disk-reserve.ts";

const RECHECK_MS = 100;

/** Whether a local gateway's disk has room for events, or only for what verdicts need. See client/serve/reserve.ts. */
export class DiskRoom {
  #hadRoom = false;
  #checkedAtMs = 0;
  #checking: Promise<boolean> | undefined;

  constructor(private readonly folder: Fetcher | undefined) {}

  /** While there is room, no caller waits for the check: one write too many only takes a little of the reserve. */
  async exists(): Promise<boolean> {
    if (!this.folder) return true;
    if (!this.#hadRoom) return this.#check(this.folder);
    if (Date.now() - this.#checkedAtMs > RECHECK_MS) void this.#check(this.folder);
    return true;
  }

  async require(): Promise<void> {
    if (!(await this.exists())) throw new Error("The disk is full.");
  }

  #check(folder: Fetcher): Promise<boolean> {
    this.#checking ??= folder
      .fetch(`http://disk/${RESERVE_FILE}`, { method: "HEAD" })
      .then(({ headers }) => (this.#hadRoom = Number(headers.get("content-length")) === RESERVE_BYTES))
      .finally(() => {
        this.#checkedAtMs = Date.now();
        this.#checking = undefined;
      });
    return this.#checking;
  }
}
