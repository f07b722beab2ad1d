// A constant with an @limit tag, here or beside the code that it bounds, is listed in docs/reference/settings.md.
const KIB = 1024;
const MIB = 1024 * KIB;

/** @limit Events: The size of an event, or of a hook's reply */
export const MAX_BODY_BYTES = 10 * MIB;
/** @limit Events: Levels of nesting in one */
export const MAX_JSON_DEPTH = 200;
/**
 * Parsed, `[{},{},...]` takes twenty times its size, so bytes alone do not keep an isolate under 128 MB.
 * @limit Events: JSON values in one
 */
export const MAX_JSON_VALUES = 500_000;
/** @limit Events: Files in one patch */
export const MAX_CALL_PARTS = 500;
/**
 * As in Claude Code.
 * @limit Events: Blocks in a row on `Stop`
 */
export const MAX_STOP_BLOCKS = 8;

/** @limit Tenants: Hooks */
export const MAX_HOOKS = 1000;
/** @limit Devices: Hooks that one registers */
export const MAX_DEVICE_HOOKS = 128;
/** @limit Hooks: A hook's timeout */
export const MAX_HOOK_TIMEOUT_MS = 3_600_000;
/**
 * Each machine that joins takes two: one for its device, and one for its events.
 * @limit Tenants: Keys
 */
export const MAX_KEYS = 100_000;
/** How often a key's use is noted: by an isolate to the Tenant object, and by that to its disk. */
export const KEY_USE_INTERVAL_MS = 5 * 60_000;
/** Each CI job spends one use. A device's name holds an invite's and a machine's, so both are short. */
export const INVITE_LIMITS = {
  /** @limit Tenants: Invites */
  count: 10_000,
  /** @limit Tenants: Uses of one invite, which lasts 366 days at most */
  uses: 1_000_000,
  seconds: 366 * 86_400,
  nameChars: 60,
};
/** @limit Tenants: Secrets */
export const MAX_SECRETS = 1000;
/**
 * Every isolate that serves a tenant holds its whole configuration in memory.
 * @limit Tenants: The whole configuration, apart from keys and devices
 */
export const MAX_CONFIG_BYTES = 4 * MIB;
/** @limit Hooks: The size of one hook */
export const MAX_CONFIG_ENTRY_BYTES = 256 * KIB;

/** @limit Policy folders: A tenant's files in all versions, past which the oldest are forgotten */
export const MAX_PUBLISHED_BYTES = 1_000_000_000;

/** How long a Worker may trust its copy of a configuration, and so the longest that a write waits. */
export const CONFIG_LEASE_MS = 1000;

/**
 * Cloudflare ends background work 30 s after the response.
 * @limit Hooks: A delivery attempt, or a run in shadow mode
 */
export const BACKGROUND_TIMEOUT_MS = 25_000;

/** How long traces are kept by default, and finished deliveries at most. */
export const DEFAULT_RETENTION_DAYS = 7;
/** How long traces can be kept, while they fit the tenant's quota. */
export const MAX_RETENTION_DAYS = 90;
/** @limit Events: What a trace keeps of the payload */
export const TRACE_PAYLOAD_CHARS = 64_000;
/** @limit Events: What a trace keeps of each reply */
export const TRACE_REPLY_CHARS = 8000;
