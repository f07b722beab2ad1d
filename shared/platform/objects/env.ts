import type { DeviceApi } from "./device.ts";
import type { DirectoryApi } from "./directory.ts";
import type { InboxApi } from "./inbox.ts";
import type { LogApi } from "./log.ts";
import type { OutboxApi } from "./outbox.ts";
import type { SessionApi } from "./session.ts";
import type { TenantApi } from "./tenant.ts";

type Namespace<Api> = DurableObjectNamespace<Api & Rpc.DurableObjectBranded>;
export type Stub<Api> = DurableObjectStub<Api & Rpc.DurableObjectBranded>;

/** The bindings of every Worker behind the router, as their wrangler files state them. */
export interface Env {
  TENANT: Namespace<TenantApi>;
  DIRECTORY: Namespace<DirectoryApi>;
  SESSION: Namespace<SessionApi>;
  LOG: Namespace<LogApi>;
  OUTBOX: Namespace<OutboxApi>;
  DEVICE: Namespace<DeviceApi>;
  INBOX: Namespace<InboxApi>;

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
  /** How many outboxes a tenant has, if not four. Only `serve` sets it. */
  OUTBOX_SHARDS?: number;
}

export interface Erasable {
  /** Deletes everything that the object stores. */
  erase(): Promise<void>;
}

/** Every name starts with the tenant's id, and JSON keeps one part from running into the next. */
export function objectName(tenantId: string, ...parts: (string | number)[]): string {
  return JSON.stringify([tenantId, ...parts]);
}

export function partsOfName(name: string): [tenantId: string, ...parts: (string | number)[]] {
  return JSON.parse(name);
}
