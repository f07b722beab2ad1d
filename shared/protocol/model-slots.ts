/** How many prompt and agent hooks of one session run at once. */
export const SESSION_SLOTS = 24;
/** How many more run once they have waited longer than their event's timeout. */
export const OVERDUE_SLOTS = 12;
/** How many run at once in shadow mode. They have a count of their own, so that they never delay a verdict. */
export const SHADOW_SLOTS = 24;
/** How many of one event's prompt and agent hooks start together. */
export const EVENT_SLOTS = 12;

/** A claim that is not repeated within this time lapses, so a Worker that died gives its slot back. */
export const SLOT_LEASE_MS = 6000;
/** How often a claim is repeated. */
export const SLOT_RENEWAL_MS = 1500;

/** Holds all that the Session object knows of a hook, so that an object that restarted learns it again. */
export interface SlotClaim {
  id: string;
  waitedMs: number;
  overdueAfterMs: number;
  isShadow: boolean;
  /** The slot that the hook was given. */
  slot?: number | undefined;
}

export interface ModelSlotsApi {
  /**
   * Joins the line, keeps one's spot in it, or renews the slot on the claim. Resolves to the slot, or to nothing
   * if the hook has to ask again or, on a renewal, has lost its slot.
   */
  claimSlot(claim: SlotClaim): Promise<number | undefined>;
  releaseSlot(claim: SlotClaim): Promise<void>;
}
