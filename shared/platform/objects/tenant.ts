import type { OpenAlert } from "../../protocol/alert.ts";
import type { TenantConfig } from "../../protocol/config.ts";
import type { CoverageCounts, CoverageQuery, Machine } from "../../protocol/coverage.ts";
import type { DeviceEntry } from "../../protocol/device.ts";
import type { HookDefinition } from "../../protocol/hook.ts";
import type { Invite, JoinInput, StoredInvite } from "../../protocol/invite.ts";
import type { StoredKey } from "../../protocol/key.ts";
import type { SessionSelector } from "../../protocol/session.ts";
import type { Tenant } from "../../protocol/tenant.ts";
import { type Erasable, type Namespace, objectName } from "./object.ts";

export interface Snapshot {
  /** Rises with every write to the policy. Keys and devices do not count. */
  revision: number;
  /** Rises with every write to a part that has a history. This is the number that users see. */
  version: number;
  /** About how much memory it takes. */
  bytes: number;
  config: TenantConfig;
}

/** Asks for one key, which comes with its device, or for one device. */
export interface IdentityQuery {
  keyHash?: string | undefined;
  device?: string | undefined;
}

export interface TenantQuery extends IdentityQuery {
  knownRevision: number | undefined;
}

export interface TenantAnswer {
  /** None if the caller has it already. */
  snapshot?: Snapshot | undefined;
  key?: StoredKey | undefined;
  device?: DeviceEntry | undefined;
}

export interface LeaseRequest extends TenantQuery {
  knownIdentityRevision: number | undefined;
  /** The events that the caller let in since it last asked, if the tenant has a rate limit. */
  usage?: { events: number; perSecond: number } | undefined;
}

export interface ConfigLease extends TenantAnswer {
  identityChanges: IdentityChanges;
  /** How many more events the tenant may send at once, over all isolates. Below zero it has sent too many. */
  eventsLeft?: number | undefined;
}

export type IdentityKind = "key" | "device";

/** Which keys and devices a cache must forget. A cache that is older than `since` must forget them all. */
export interface IdentityChanges {
  revision: number;
  since: number;
  /** The id is a key's hash or a device's name. */
  changed: { kind: IdentityKind; id: string }[];
}

/** Devices that hold a lease and have the same approvals, so that one of them can answer for all. */
export type ApprovalGroup = { approvalsDigest: string; devices: number; example: string };

export interface ApprovalGroups {
  /** Largest first. */
  groups: ApprovalGroup[];
  /** For each device that was named and holds a lease, a group of that device alone. */
  named: ApprovalGroup[];
}

export interface PageRange {
  after?: string | undefined;
  limit: number;
}

/** Sets one entry of the policy to this JSON, or deletes it. */
export interface EntryWrite {
  key: string;
  after: string | undefined;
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
  /** The name of the author's key, while that key exists. */
  keyName?: string | undefined;
}

export interface VersionQuery {
  before?: number | undefined;
  after?: number | undefined;
  /** Only the versions that changed the entry with this key. */
  entry?: string | undefined;
  limit: number;
}

export type CommitResult =
  { kind: "done"; version: number } | { kind: "stale" } | { kind: "missing" } | { kind: "too_large"; what: string };

/** What stands for an admin key in a link or a browser. */
export type SignInRecord = { hash: string; kind: "ticket" | "sign-in"; keyId: string; expiresAtMs: number };

export interface KeyQuery extends PageRange {
  /** Only the keys that this one made, and those that they made in turn. It may have been revoked. */
  createdBy?: string | undefined;
}

export type KeyAddition = "added" | "taken" | "full" | "maker_revoked";

export type KeyRemoval = { kind: "removed"; key: StoredKey } | { kind: "missing" } | { kind: "last_admin" };

export interface JoinRequest extends Omit<JoinInput, "attempt"> {
  /** The hash of the invite's token. */
  hash: string;
  attemptHash: string;
  /** The object gives them the device's name. */
  keys: StoredKey[];
}

export type JoinResult =
  { kind: "joined"; device: string } | { kind: "refused"; state?: Invite["state"] | undefined } | { kind: "full" };

/** Tells the object, as JSON, whose socket it is given. */
export const LINK_IDENTITY_HEADER = "hookyard-link-identity";

export interface LinkIdentity {
  device: string;
  /** Revoking either closes the socket. */
  keyIds: string[];
}

export interface TenantBinding {
  TENANT: Namespace<TenantApi>;
}

/** Every write returns only once the next event, in any isolate or on any connected device, will see it. */
export interface TenantApi extends Erasable {
  create(tenant: Tenant, adminKey: StoredKey): Promise<void>;
  describe(): Promise<Tenant | undefined>;

  /** None if there is no such tenant. */
  read(query: TenantQuery): Promise<TenantAnswer | undefined>;

  /** A `read` that also promises: no write that this answer leaves out returns within the next `CONFIG_LEASE_MS`. */
  lease(request: LeaseRequest): Promise<ConfigLease | undefined>;

  /** Writes to the policy, unless another write has come since the caller read `expectedRevision`. `pieces` go to the devices with it. */
  commit(changes: EntryWrite[], expectedRevision: number, author: Author, pieces?: string[]): Promise<CommitResult>;

  /** Encrypts the policy and its history with the current key. */
  reseal(): Promise<void>;

  /** Takes a WebSocket upgrade whose key has been checked, and closes that socket at the next new version or when the key is revoked. */
  fetch(request: Request): Promise<Response>;

  /** Adding the same key again does no harm. Its id is taken if another key has it. */
  addKey(key: StoredKey): Promise<KeyAddition | "missing">;
  removeKey(id: string): Promise<KeyRemoval>;
  /**
   * Removes the keys that a key made, directly or through others, except `sparedId` and what that made. Returns their
   * ids.
   */
  removeKeysMadeBy(id: string, sparedId: string): Promise<string[]>;
  /** In order of id, which is the order in which they were made. */
  keys(query: KeyQuery): Promise<StoredKey[]>;

  addInvite(invite: StoredInvite): Promise<"added" | "missing" | "full">;
  removeInvite(id: string): Promise<boolean>;
  invites(range: PageRange): Promise<Invite[]>;
  /** The invite whose token has this hash, or "key" if the hash is a key's. */
  invitation(hash: string): Promise<{ tenantName: string; invite: Invite } | "key" | undefined>;
  join(request: JoinRequest): Promise<JoinResult>;

  addSignIn(record: SignInRecord): Promise<void>;
  /** The id of the ticket's key, the first time only. */
  spendTicket(hash: string): Promise<string | undefined>;
  endSignIn(hash: string): Promise<void>;

  /** The id that the first call with this idempotency key proposed. */
  firstIdFor(idempotencyKey: string, proposedId: string): Promise<string>;

  /** Without an entry, it removes the device's. */
  setDevice(name: string, entry: DeviceEntry | undefined): Promise<void>;
  /** Each name that has a device key or a lease, in order. A lease outlives its key, until someone releases it. */
  deviceNames(range: PageRange): Promise<string[]>;
  hasDevice(name: string): Promise<boolean>;
  isTemporary(device: string): Promise<boolean>;
  /** Ends every key of that name, the lease and the sockets. */
  removeDevice(name: string): Promise<"removed" | "missing" | "last_admin">;
  /** The coverage of these machines, but for their last events, which the log has. */
  machines(names: string[]): Promise<Machine[]>;
  /** The same for up to `limit` that match, in order of name. It looks at every machine. */
  coverage(query: CoverageQuery): Promise<{ counts: CoverageCounts; machines: Machine[] }>;

  /** In order of id. */
  openAlerts(range: PageRange): Promise<OpenAlert[]>;
  /** The log calls this when it has stored one of these. It need not call again before the time that is returned. */
  checkRulesSoon(stored: "failures" | "blocks"): Promise<number>;

  /** Keeps a session's erasure in force for events that devices have yet to send. */
  noteErasure(session: SessionSelector): Promise<void>;
  /** When each of these sessions was last erased, for those that were. */
  erasures(sender: string, sessionIds: string[]): Promise<Map<string, number>>;
  approvalGroups(query: { named: string[]; limit: number }): Promise<ApprovalGroups>;

  /** Newest first. */
  versions(query: VersionQuery): Promise<VersionInfo[]>;

  /** Holds secrets in the clear. */
  changesOf(version: number): Promise<(VersionInfo & { changes: Change[] }) | undefined>;

  /** By hook, the definitions that it has had with one of these digests, as its approvers saw them, newest first. */
  hookVersions(hookIds: string[], digests: string[]): Promise<Map<string, HookDefinition[]>>;

  /** Today's configuration with its versioned parts as they stood at that version, if the history reaches it. */
  configAt(version: number): Promise<TenantConfig | undefined>;
}

export function tenantOf(env: TenantBinding, tenantId: string): TenantApi {
  // The RPC types cannot express `unknown`, which hooks hold, so the stub is used through the interface itself.
  return env.TENANT.getByName(objectName(tenantId)) as unknown as TenantApi;
}
