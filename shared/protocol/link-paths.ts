// Apart from device-link.ts, so that the router need not load its schemas.
export const LINK_PATH = {
  policy: "/v1/link/policy",
  socket: "/v1/link/socket",
  ping: "/v1/link/ping",
  /** `/{agent}/{event}` follows these two. */
  run: "/v1/link/run",
  headers: "/v1/link/headers",
  messages: "/v1/link/messages",
  spool: "/v1/link/spool",
  gaps: "/v1/link/gaps",
} as const;
