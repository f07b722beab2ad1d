import type { Invite } from "./invite.ts";

const FAULTS: Partial<Record<Invite["state"], string>> = {
  used: "has been used up",
  expired: "has expired",
  orphaned: "was made by a key that has since ended",
};

/** Why an invite admits nobody. One that was revoked has no state. */
export function inviteRefusal(state?: Invite["state"]): string {
  return `The invite ${(state && FAULTS[state]) ?? "has been revoked"}. Ask an admin for a new one.`;
}
