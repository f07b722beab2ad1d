// Apart from device-link.ts, so that the router need not load its schemas.

/**
 * The routes of a device that judges. Each POST has a packed body (see packed-body.ts), and counts as one event
 * against the tenant's rate.
 */
export const LINK_PATH = {
  /** Answers 204 if `?held=` is the `policyTag` of the current policy. */
  policy: "/v1/link/policy",
  /** Fetch the policy each time that it opens. After 25 s without a `ping`, the device counts as not connected. */
  socket: "/v1/link/socket",
  /** Takes no key. */
  ping: "/v1/link/ping",
  /** `/{agent}/{event}` follows these two. The gateway tests the hook's filters again. */
  run: "/v1/link/run",
  headers: "/v1/link/headers",
  messages: "/v1/link/messages",
  spool: "/v1/link/spool",
  /** Takes the ingest key alone. */
  gaps: "/v1/link/gaps",
} as const;
