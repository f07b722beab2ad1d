/** The HTTP headers that Hookyard defines. */
export const HEADER = {
  // From an agent.
  timeoutMs: "hookyard-timeout-ms",
  projectRoot: "hookyard-project-root",
  home: "hookyard-home",
  /** With an admin key, the device to send as. An admin could as well make a key of that name. */
  device: "hookyard-device",
  entrypoint: "hookyard-entrypoint",
  forwarders: "hookyard-forwarders",
  /** Not empty on a repository's forwarder where the user's own forwarders send the same event. */
  duplicate: "hookyard-duplicate",
  /** From a device that relays a call which would reach its keys or state: the user is asked, unless a hook blocks. */
  guarded: "hookyard-guarded",
  idempotencyKey: "idempotency-key",

  // From a device.
  deviceKey: "hookyard-device-key",
  unpackedBytes: "hookyard-unpacked-bytes",

  // To a device, so that it can tell the gateway's answer from a proxy's.
  pong: "hookyard-pong",

  // To an agent, and the trace id to receivers as well.
  traceId: "hookyard-trace-id",
  delivery: "hookyard-delivery",
  failedHooks: "hookyard-failed-hooks",
  postQuery: "hookyard-post-query",

  // To a receiver. An event that carries `hook` came from one of our own hooks, and is refused as a loop.
  hook: "hookyard-hook-id",
  agent: "hookyard-agent",
  event: "hookyard-event",
  sender: "hookyard-sender",
  sequence: "hookyard-sequence",
  time: "hookyard-time",
  batchEvents: "hookyard-batch-events",
  verdict: "hookyard-verdict",
  verdictReason: "hookyard-verdict-reason",
  verdictFailure: "hookyard-verdict-failure",
  verdictHookId: "hookyard-verdict-hook-id",
  verdictHookName: "hookyard-verdict-hook-name",
} as const;
