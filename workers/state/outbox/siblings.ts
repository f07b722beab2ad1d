import type { Env } from "../../../shared/platform/objects/env.ts";
import { type OutboxApi, outboxesOf } from "../../../shared/platform/objects/outbox.ts";
import { logFailure } from "../../../shared/util/log.ts";
import type { Quota } from "./quota.ts";

/** The tenant's other outboxes. One that misses a pause or a wait finds out from the receiver itself. */
export class Siblings {
  #isSharing = false;
  #closed = false;

  constructor(
    private readonly env: Env,
    private readonly tenantId: string,
    private readonly shard: number,
    private readonly quota: Quota,
  ) {}

  /** Resolves to whether all of them heard. */
  async tell(call: (sibling: OutboxApi) => Promise<void>): Promise<boolean> {
    try {
      await Promise.all(outboxesOf(this.env, this.tenantId).toSpliced(this.shard, 1).map(call));
      return true;
    } catch (error) {
      logFailure("outbox.sibling_unreachable", { tenantId: this.tenantId, shard: this.shard }, error);
      return false;
    }
  }

  /** Keeps them up to date on this outbox's pending bytes, one call at a time. */
  async sharePending(): Promise<void> {
    const bytes = this.#isSharing || this.#closed ? undefined : this.quota.bytesToShare();
    if (bytes === undefined) return;

    this.#isSharing = true;
    const heard = await this.tell((sibling) => sibling.notePending(this.shard, bytes));
    this.#isSharing = false;
    if (!heard || this.#closed) return;
    this.quota.told(bytes);
    await this.sharePending();
  }

  close(): void {
    this.#closed = true;
  }
}
