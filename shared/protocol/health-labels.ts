// Apart from the schemas, so that the CLI starts without loading zod.

/** From worst to best. A hook's state is that of its worst problem. */
export const HEALTH_STATES = ["missing", "ok"] as const;
export type HealthState = (typeof HEALTH_STATES)[number];

export const HEALTH_LABELS: Record<HealthState, string> = { missing: "Needs setup", ok: "OK" };
