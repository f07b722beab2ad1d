/** @limit Model hooks: Running at once in one session; the rest wait in order of arrival */
export const SESSION_SLOTS = 24;
/** @limit Model hooks: Further ones that start once they have waited longer than their event's timeout */
export const OVERDUE_SLOTS = 12;
/** @limit Model hooks: Running at once in shadow mode, counted apart so that they delay no verdict */
export const SHADOW_SLOTS = 24;
/** @limit Model hooks: Starting together for one event */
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
