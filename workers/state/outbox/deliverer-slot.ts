import type { Claim, Claimant } from "../../../shared/platform/objects/outbox.ts";

/** A deliverer that has had nothing to do for this long at most is let go, so that a quiet lane holds no consumer. */
const IDLE_MS = 250;
/** The next deliverer is asked for this long before one's time ends, so that a busy lane always has one. */
const HANDOVER_MS = 1000;
/** The Queue may lose a message. It may also be behind, and must not be flooded then, so this wait doubles. */
const WAKE_AGAIN_MS = 1500;
const MAX_WAKE_AGAIN_MS = 24_000;

/** The one deliverer that may claim from a lane. One that has been replaced finishes the claims that it has. */
export class DelivererSlot {
  #current: { id: string; endsAtMs: number } | undefined;
  #answer: ((claims: Claim[]) => void) | undefined;
  #woken = { atMs: 0, againInMs: 0 };

  constructor(private readonly hasOpenClaims: () => boolean) {}

  /** Resolves to what the claimant is handed, or to nothing when it should end. */
  wait({ id, leftMs }: Claimant): Promise<Claim[]> {
    const endsAtMs = Date.now() + leftMs;
    if (id !== this.#current?.id) {
      if (leftMs <= 0 || endsAtMs < (this.#current?.endsAtMs ?? 0)) return Promise.resolve([]);
      this.#woken = { atMs: 0, againInMs: 0 };
    }
    this.dismiss();
    if (leftMs <= 0) return Promise.resolve([]);

    this.#current = { id, endsAtMs };
    const timer = setInterval(() => (Date.now() >= endsAtMs || !this.hasOpenClaims()) && this.dismiss(), IDLE_MS);
    return new Promise((resolve) => {
      this.#answer = (claims) => {
        clearInterval(timer);
        resolve(claims);
      };
    });
  }

  isWaiting(nowMs: number): boolean {
    return this.#answer !== undefined && this.#leftMs(nowMs) > 0;
  }

  /** Whether the deliverer has just been handed claims, so that its call for more is on the way. */
  isAboutToClaim(nowMs: number): boolean {
    return this.#answer === undefined && this.#leftMs(nowMs) >= HANDOVER_MS;
  }

  /** For a lane that has work. If this is true, the lane has to send a message. */
  callsForAnother(nowMs: number): boolean {
    const { atMs, againInMs } = this.#woken;
    if (this.#leftMs(nowMs) >= HANDOVER_MS || nowMs < atMs + againInMs) return false;
    this.#woken = { atMs: nowMs, againInMs: Math.min(2 * againInMs || WAKE_AGAIN_MS, MAX_WAKE_AGAIN_MS) };
    return true;
  }

  hand(claims: Claim[]): void {
    this.#answer?.(claims);
    this.#answer = undefined;
  }

  dismiss(): void {
    this.hand([]);
    this.#current = undefined;
  }

  #leftMs(nowMs: number): number {
    return (this.#current?.endsAtMs ?? 0) - nowMs;
  }
}
