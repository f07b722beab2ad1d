import {
  OVERDUE_SLOTS,
  SESSION_SLOTS,
  SHADOW_SLOTS,
  SLOT_LEASE_MS,
  SLOT_RENEWAL_MS,
  type SlotClaim,
} from "../../../shared/protocol/model-slots.ts";

export const SLOTS_SCHEMA = "CREATE TABLE places (place INTEGER PRIMARY KEY, taken_until_ms INTEGER NOT NULL);";

/** Storage says that a slot is taken for this much longer than it is, so that quick hooks share one write. */
const STORED_SLACK_MS = 1000;

const FIRST_SHADOW_SLOT = SESSION_SLOTS + OVERDUE_SLOTS;

interface Slot {
  /** None for a slot that was taken before a restart, until its holder renews it. */
  holder?: string | undefined;
  takenUntilMs: number;
  storedUntilMs: number;
}

interface Waiter {
  id: string;
  arrivedAtMs: number;
  overdueAtMs: number;
  isShadow: boolean;
  expiresAtMs: number;
  wake?: () => void;
}

/**
 * A session's slots for prompt and agent hooks, numbered in this order: ordinary, overdue, shadow.
 *
 * Storage holds only an upper bound on how long each slot is taken. That is enough to keep the limits across a
 * restart, and the line and the holders come back as the hooks repeat their claims.
 */
export class ModelSlots {
  readonly #sql: () => SqlStorage;
  #loaded: Slot[] | undefined;
  /** In order of arrival. */
  #line: Waiter[] = [];

  constructor(sql: () => SqlStorage) {
    this.#sql = sql;
  }

  async claim(claim: SlotClaim): Promise<number | undefined> {
    if (claim.slot === undefined && this.#slotOf(claim) === undefined) await this.#wait(claim);

    const slot = this.#slotOf(claim);
    if (slot !== undefined) this.#take(slot, claim.id, Date.now() + SLOT_LEASE_MS);
    return slot;
  }

  release(claim: SlotClaim): void {
    const slot = this.#slots[this.#slotOf(claim) ?? -1];
    if (slot) slot.takenUntilMs = 0;

    this.#line.find(({ id }) => id === claim.id)?.wake?.();
    this.#line = this.#line.filter(({ id }) => id !== claim.id);
    this.#admit();
  }

  get #slots(): Slot[] {
    if (this.#loaded) return this.#loaded;

    const rows = this.#sql().exec<{ place: number; taken_until_ms: number }>("SELECT * FROM places").toArray();
    this.#loaded = Array.from({ length: FIRST_SHADOW_SLOT + SHADOW_SLOTS }, (_, number) => {
      const untilMs = rows.find((row) => row.place === number)?.taken_until_ms ?? 0;
      return { takenUntilMs: untilMs, storedUntilMs: untilMs };
    });
    return this.#loaded;
  }

  #slotOf(claim: SlotClaim): number | undefined {
    const now = Date.now();
    const found = this.#slots.findIndex(
      ({ holder, takenUntilMs }, number) =>
        takenUntilMs > now && (holder === undefined ? number === claim.slot : holder === claim.id),
    );
    return found === -1 ? undefined : found;
  }

  /** Returns once the hook has a slot, or else in time for it to repeat its claim. */
  async #wait(claim: SlotClaim): Promise<void> {
    const waiter = this.#line.find(({ id }) => id === claim.id) ?? this.#join(claim);
    waiter.expiresAtMs = Date.now() + SLOT_LEASE_MS;
    this.#admit();
    if (this.#slotOf(claim) !== undefined) return;

    const untilOverdueMs = waiter.overdueAtMs - Date.now();
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, Math.min(untilOverdueMs > 0 ? untilOverdueMs : Infinity, SLOT_RENEWAL_MS));
      waiter.wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  #join({ id, waitedMs, overdueAfterMs, isShadow }: SlotClaim): Waiter {
    const arrivedAtMs = Date.now() - waitedMs;
    const waiter = { id, isShadow, arrivedAtMs, overdueAtMs: arrivedAtMs + overdueAfterMs, expiresAtMs: 0 };
    this.#line.splice(this.#line.findLastIndex((other) => other.arrivedAtMs <= arrivedAtMs) + 1, 0, waiter);
    return waiter;
  }

  #admit(): void {
    const now = Date.now();

    this.#line = this.#line.filter((waiter) => {
      if (waiter.expiresAtMs <= now) return false;

      const [first, end] = slotsFor(waiter, now);
      const next = this.#slots.findIndex(({ takenUntilMs }, number) => number >= first && takenUntilMs <= now);
      if (next === -1 || next >= end) return true;

      this.#take(next, waiter.id, waiter.expiresAtMs);
      waiter.wake?.();
      return false;
    });
  }

  #take(number: number, holder: string, takenUntilMs: number): void {
    let storedUntilMs = this.#slots[number]?.storedUntilMs ?? 0;
    if (storedUntilMs < takenUntilMs) {
      storedUntilMs = takenUntilMs + STORED_SLACK_MS;
      this.#sql().exec("INSERT OR REPLACE INTO places VALUES (?, ?)", number, storedUntilMs);
    }
    this.#slots[number] = { holder, takenUntilMs, storedUntilMs };
  }
}

/** The range of numbers that a hook may take now. */
function slotsFor({ isShadow, overdueAtMs }: Waiter, nowMs: number): [first: number, end: number] {
  if (isShadow) return [FIRST_SHADOW_SLOT, FIRST_SHADOW_SLOT + SHADOW_SLOTS];
  return [0, SESSION_SLOTS + (overdueAtMs <= nowMs ? OVERDUE_SLOTS : 0)];
}
