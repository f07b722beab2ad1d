import type { RegisterFrame } from "../../../shared/protocol/device-frames.ts";

type Terms = Pick<RegisterFrame, "instance" | "client" | "missingScripts"> & {
  lastSeenAtMs: number;
  /** When we noticed that its socket was gone, if it has not returned since. */
  leftAtMs?: number | undefined;
};

const KEY = "standby";

/** The client that runs a tenant's hooks while nobody who holds the lease is connected. It is the installed device. */
export class Standby {
  constructor(private readonly kv: SyncKvStorage) {}

  get terms(): Terms | undefined {
    return this.kv.get(KEY);
  }

  register({ instance, client, missingScripts }: RegisterFrame): void {
    this.kv.put(KEY, { instance, client, missingScripts, lastSeenAtMs: Date.now() } satisfies Terms);
  }

  /** Returns when it left. A restart of the gateway drops sockets with no close event, so the first to ask sets that. */
  noteAbsence(lastSeenAtMs = 0): number | undefined {
    const { terms } = this;
    if (!terms || terms.leftAtMs !== undefined) return terms?.leftAtMs;
    const leftAtMs = Date.now();
    this.kv.put(KEY, { ...terms, lastSeenAtMs: Math.max(terms.lastSeenAtMs, lastSeenAtMs), leftAtMs } satisfies Terms);
    return leftAtMs;
  }
}
