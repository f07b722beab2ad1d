import type { TenantConfig } from "../../protocol/config.ts";
import type { Tenant } from "../../protocol/tenant.ts";
import { type Env, type Erasable, objectName } from "./env.ts";

export interface Snapshot {
  /** Rises with every write. */
  revision: number;
  /** Rises with every write to a part that has a history. This is the number that users see. */
  version: number;
  /** About how much memory it takes. */
  bytes: number;
  config: TenantConfig;
}

export interface LeaseRequest {
  knownRevision: number | undefined;
  /** The events that the caller let in since it last asked, if the tenant has a rate limit. */
  usage?: { events: number; perSecond: number } | undefined;
}

export interface Lease {
  /** None if the caller has it already. */
  snapshot?: Snapshot | undefined;
  /** How many more events the tenant may send at once, over all isolates. Below zero it is in debt. */
  eventsLeft?: number | undefined;
}

export interface Author {
  keyId: string;
  summary: string;
}

/** One entry of the configuration, before and after a write. The order of a list is the entry with the id "". */
export interface Change {
  part: string;
  id: string;
  before?: unknown;
  after?: unknown;
}

export interface VersionInfo extends Author {
  version: number;
  at: string;
}

export type EditResult = { kind: "done"; version: number } | { kind: "missing" } | { kind: "too_large"; what: string };

export interface TenantApi extends Erasable {
  create(tenant: Tenant, keys: TenantConfig["keys"]): Promise<void>;

  /** Promises that no write will return within the next `CONFIG_LEASE_MS`, unless this snapshot includes it. */
  lease(request: LeaseRequest): Promise<Lease | undefined>;

  /** Takes a WebSocket upgrade whose key has been checked, and closes that socket at the next new version. */
  fetch(request: Request): Promise<Response>;

  read(): Promise<Snapshot | undefined>;
  describe(): Promise<Tenant | undefined>;
  revision(): Promise<number | undefined>;

  /**
   * Runs one editor at a time, stores what it changed, and returns once every Worker will see that.
   * An editor that returns nothing changes nothing.
   */
  edit(author: Author, editor: (current: Snapshot) => TenantConfig | undefined): Promise<EditResult>;

  /** Newest first. */
  versions(query: { before?: number | undefined; limit: number }): Promise<VersionInfo[]>;

  /** Holds secrets in the clear. */
  changesOf(version: number): Promise<(VersionInfo & { changes: Change[] }) | undefined>;

  /** Today's configuration with its versioned parts as they stood at that version, if the history reaches it. */
  configAt(version: number): Promise<TenantConfig | undefined>;
}

export function tenantOf(env: Env, tenantId: string): TenantApi {
  // The RPC types cannot express `unknown`, which hooks hold, so the stub is used through the interface itself.
  return env.TENANT.getByName(objectName(tenantId)) as unknown as TenantApi;
}
