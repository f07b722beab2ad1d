export interface ByteLimits {
  totalBytes: number;
  /** The most that one owner, such as a tenant, may hold. */
  ownerBytes: number;
}

export interface Reservation {
  owner: string;
  bytes: number;
  /** Cloudflare can end a request without running its `finally`, so no reservation counts for ever. */
  expiresAtMs: number;
}

export type Release = () => void;

/** A share of an isolate's memory, which all of its requests draw on. */
export class ByteBudget {
  readonly #held = new Set<Reservation>();

  constructor(private readonly limits: ByteLimits) {}

  /** `limits` replaces the budget's own, for work that gets more room than usual or less. */
  hasRoom({ owner, bytes }: Omit<Reservation, "expiresAtMs">, nowMs: number, limits = this.limits): boolean {
    let totalBytes = bytes;
    let ownerBytes = bytes;
    for (const held of this.#held) {
      if (held.expiresAtMs < nowMs) this.#held.delete(held);
      else {
        totalBytes += held.bytes;
        if (held.owner === owner) ownerBytes += held.bytes;
      }
    }
    return totalBytes <= limits.totalBytes && ownerBytes <= limits.ownerBytes;
  }

  /** For a caller that has just found room. Releasing twice does no harm. */
  reserve(reservation: Reservation): Release {
    this.#held.add(reservation);
    return () => void this.#held.delete(reservation);
  }
}
