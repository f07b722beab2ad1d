// Apart from the schemas, so that the CLI starts without loading zod.

/** A hook's state is the first of these that holds. */
export const HEALTH_STATES = ["deleted", "off", "missing", "paused", "unapproved", "failing", "unknown", "ok"] as const;
export type HealthState = (typeof HEALTH_STATES)[number];

export const HEALTH_LABELS: Record<HealthState, string> = {
  deleted: "Deleted",
  off: "Off",
  missing: "Needs setup",
  paused: "Paused",
  unapproved: "Unapproved",
  failing: "Failing",
  unknown: "Unknown",
  ok: "OK",
};
