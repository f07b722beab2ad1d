import type { DeviceBinding } from "./device.ts";
import type { DirectoryBinding } from "./directory.ts";
import type { InboxBinding } from "./inbox.ts";
import type { LogBinding } from "./log.ts";
import type { OutboxBinding } from "./outbox.ts";
import type { SessionBinding } from "./session.ts";
import type { TenantBinding } from "./tenant.ts";

/** The bindings of every Worker behind the router, as their wrangler files state them. */
export interface Env
  extends TenantBinding,
    DirectoryBinding,
    SessionBinding,
    LogBinding,
    OutboxBinding,
    DeviceBinding,
    InboxBinding {
  /** A secret. Encrypts stored configuration and marks the keys that this gateway issued. */
  ENCRYPTION_KEY: string;
  /** A secret, with one earlier encryption key a line. Tenants' keys that were issued then still bear their marks. */
  RETIRED_KEYS?: string;
  /** How many requests of one invocation may wait for response headers at once. Cloudflare allows six. */
  OUTBOUND_CONNECTIONS: number;
  /** CIDR ranges, separated by commas, that hooks may reach besides public addresses. Only `serve` sets it. */
  ALLOW_NETWORK?: string;
  /** The same for URLs that were saved through a reverse proxy, and the way out that keeps to it. */
  PROXIED_ALLOW_NETWORK?: string;
  PROXIED_NETWORK?: Fetcher;
  /** A tenant's event rate where the operator has set none. Without it there is no limit. */
  EVENTS_PER_SECOND?: number;
}
