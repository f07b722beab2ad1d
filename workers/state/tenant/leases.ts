import { CONFIG_LEASE_MS } from "../../../shared/protocol/limits.ts";

/** How long some isolate may still trust its copy of the tenant's policy, keys and devices. */
export class Leases {
  /** The instance before this one may have given a lease just as it was restarted. */
  #untilMs = Date.now() + CONFIG_LEASE_MS;

  give(nowMs: number): void {
    this.#untilMs = nowMs + CONFIG_LEASE_MS;
  }

  /** For a new tenant, which no isolate can have cached. */
  forget(): void {
    this.#untilMs = 0;
  }

  /** To be awaited after a write. Leases that are given meanwhile include the write, so they are not waited for. */
  async outlast(): Promise<void> {
    const untilMs = this.#untilMs;
    while (Date.now() < untilMs) await scheduler.wait(untilMs - Date.now());
  }
}
