// Apart from config.ts, which would load all of zod into the forwarder that every session waits for.

/** The code with which the gateway closes a watcher's WebSocket when the policy has a new version. */
export const CONFIG_CHANGED_CLOSE = 4002;
