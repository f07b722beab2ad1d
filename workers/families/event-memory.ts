import { ByteBudget, type ByteLimits, type Release, type Reservation } from "../../shared/platform/byte-budget.ts";
import type { Reserve } from "../../shared/protocol/body.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import { MAX_BODY_BYTES } from "../../shared/protocol/limits.ts";

/** Smaller events never wait. */
const LARGE_BYTES = 256 * 1024;
/**
 * Of 128 MB: a rewrite doubles an event, and parsing one takes four times its size for a moment.
 * A tenant's share leaves another tenant room for the largest event.
 */
const LIMITS: ByteLimits = { totalBytes: 2.5 * MAX_BODY_BYTES, ownerBytes: 1.5 * MAX_BODY_BYTES };
/** Events up to this size get a little more room, so that a few huge ones on a slow hook do not hold them up. */
const MEDIUM_BYTES = 2 ** 20;
const MEDIUM_LIMITS: ByteLimits = {
  totalBytes: LIMITS.totalBytes + 5 * MEDIUM_BYTES,
  ownerBytes: LIMITS.ownerBytes + 5 * MEDIUM_BYTES,
};
const LONGEST_POLL_MS = 100;

const budget = new ByteBudget(LIMITS);
/** In order of arrival. */
const waiting = new Set<Reservation>();

/** One event's share of this isolate's memory. While it waits for that, its body stays unread in its socket. */
export class EventMemory {
  #release: Release | undefined;

  constructor(
    private readonly tenantId: string,
    private readonly deadlineAtMs: number,
  ) {}

  readonly reserve: Reserve = (bytes, isWhole) =>
    this.#release || bytes < LARGE_BYTES ? undefined : this.#wait(isWhole ? bytes : MAX_BODY_BYTES);

  release(): void {
    this.#release?.();
  }

  /** Polls, because one request cannot wake another. */
  async #wait(bytes: number): Promise<void> {
    const wanted = { owner: this.tenantId, bytes, expiresAtMs: this.deadlineAtMs };
    waiting.add(wanted);
    try {
      for (let pollMs = 2; !mayGoAhead(wanted, Date.now()); pollMs = Math.min(pollMs + 1, LONGEST_POLL_MS)) {
        if (Date.now() >= this.deadlineAtMs) {
          throw new GatewayError("rate_limited", "Too many large events are being judged at once.", {
            retryAfterSeconds: 1,
          });
        }
        await scheduler.wait(pollMs);
      }
      this.#release = budget.reserve(wanted);
    } finally {
      waiting.delete(wanted);
    }
  }
}

/** A tenant's largest events go in order, or a stream of smaller ones could keep one waiting for ever. */
function mayGoAhead(wanted: Reservation, nowMs: number): boolean {
  if (wanted.bytes <= MEDIUM_BYTES) return budget.hasRoom(wanted, nowMs, MEDIUM_LIMITS);

  for (const other of waiting) {
    if (other === wanted) break;
    if (other.expiresAtMs < nowMs) waiting.delete(other);
    else if (other.owner === wanted.owner) return false;
  }
  return budget.hasRoom(wanted, nowMs);
}
