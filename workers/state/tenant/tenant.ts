import { callObject } from "../../../shared/platform/call-object.ts";
import { deviceObject } from "../../../shared/platform/objects/device.ts";
import type {
  ApprovalGroups,
  Author,
  Change,
  CommitResult,
  ConfigLease,
  EntryWrite,
  JoinRequest,
  JoinResult,
  KeyAddition,
  KeyQuery,
  KeyRemoval,
  LeaseRequest,
  PageRange,
  SignInRecord,
  Snapshot,
  TenantAnswer,
  TenantApi,
  TenantQuery,
  VersionInfo,
  VersionQuery,
} from "../../../shared/platform/objects/tenant.ts";
import { LINK_IDENTITY_HEADER, type LinkIdentity } from "../../../shared/platform/objects/tenant.ts";
import { Bucket } from "../../../shared/platform/tenancy/bucket.ts";
import { seal, unseal } from "../../../shared/platform/tenancy/seal.ts";
import type { OpenAlert } from "../../../shared/protocol/alert.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import { type CoverageQuery, type Machine, machineOf } from "../../../shared/protocol/coverage.ts";
import type { DeviceEntry } from "../../../shared/protocol/device.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import type { HookDefinition } from "../../../shared/protocol/hook.ts";
import type { Invite, StoredInvite } from "../../../shared/protocol/invite.ts";
import type { StoredKey } from "../../../shared/protocol/key.ts";
import type { SessionSelector } from "../../../shared/protocol/session.ts";
import { Limiter } from "../../../shared/util/limiter.ts";
import { logFailure } from "../../../shared/util/log.ts";
import { LastingErasures } from "../erased-sessions.ts";
import { setAlarmAhead } from "../set-alarm.ts";
import { StoredObject } from "../stored-object.ts";
import { firstIdFor } from "./created-ids.ts";
import { IdentityStore } from "./identities.ts";
import { InviteStore } from "./invites.ts";
import type { KeyEnd } from "./key-ends.ts";
import { KeyUses } from "./key-uses.ts";
import { Leases } from "./leases.ts";
import { Links } from "./links.ts";
import { tenantMigrations } from "./migrations.ts";
import { Monitor } from "./monitor/monitor.ts";
import { Policy } from "./policy.ts";
import type { Cipher } from "./store.ts";
import { TemporaryDevices } from "./temporary-devices.ts";

const WRITE_GAP_MS = 1;
const DEVICE_WAIT_MS = 15_000;

/**
 * One tenant's policy, keys and devices. Isolates cache them under a lease, so a write that could make a cache wrong
 * returns only when the last lease has run out.
 */
export class Tenant extends StoredObject implements TenantApi {
  readonly #cipher: Cipher = {
    seal: (text) => seal(this.env, this.tenantId, text),
    unseal: (sealed) => unseal(this.env, this.tenantId, sealed),
  };

  protected readonly kind = "TENANT";
  protected readonly migrations = tenantMigrations(this.#cipher);

  readonly #policy = new Policy({
    storage: this.ctx.storage,
    cipher: this.#cipher,
    sql: () => this.sql,
    isEmpty: () => this.isEmpty,
  });
  readonly #leases = new Leases();
  readonly #events = new Bucket();
  readonly #identityWriters = new Limiter(1);
  readonly #links = new Links(this.ctx, this.env);
  readonly #monitor = new Monitor({
    ctx: this.ctx,
    env: this.env,
    links: this.#links,
    sql: () => this.sql,
    snapshot: () => this.#policy.snapshot,
  });
  readonly #erasures = new LastingErasures(this.ctx.storage.kv);
  readonly #keyUses = new KeyUses((uses) => void this.#writeIdentities((identities) => identities.noteUses(uses)));

  async create(tenant: TenantConfig["tenant"], adminKey: StoredKey): Promise<void> {
    this.#leases.forget();
    this.#policy.create(tenant);
    await this.addKey(adminKey);
    await this.enrolled;
  }

  async describe(): Promise<TenantConfig["tenant"] | undefined> {
    return this.#policy.snapshot?.config.tenant;
  }

  async read(query: TenantQuery): Promise<TenantAnswer | undefined> {
    return this.#answer(query);
  }

  async lease({ knownIdentityRevision, usage, ...query }: LeaseRequest): Promise<ConfigLease | undefined> {
    const answer = this.#answer(query);
    if (!answer) return undefined;

    const nowMs = Date.now();
    this.#leases.give(nowMs);
    return {
      ...answer,
      identityChanges: this.#identities.changesSince(knownIdentityRevision),
      eventsLeft: usage && this.#events.spend(usage.events, usage.perSecond, nowMs),
    };
  }

  async commit(
    changes: EntryWrite[],
    expectedRevision: number,
    author: Author,
    pieces?: string[],
  ): Promise<CommitResult> {
    const current = this.#policy.snapshot;
    if (!current) return { kind: "missing" };
    if (current.revision !== expectedRevision) return { kind: "stale" };

    const result = this.#policy.commit(changes, author);
    if (result.kind !== "done") return result;
    const latest = this.#existing;
    if (latest !== current) {
      this.#monitor.policyChanged(current, latest);
      this.#links.announceChange(current, latest, pieces);
    }
    // Even a write that changes nothing waits, since the write that it repeats may still be waiting.
    await Promise.all([this.#leases.outlast(), this.#links.told, this.#setAlarm()]);
    return result;
  }

  /** No cache can be wrong about a new key, so this waits for no lease. */
  async addKey(key: StoredKey): Promise<KeyAddition | "missing"> {
    return (await this.#writeIdentities((identities) => identities.addKey(key))) ?? "missing";
  }

  async removeKey(id: string): Promise<KeyRemoval> {
    const removal = (await this.#writeIdentities((identities) => identities.removeKey(id))) ?? { kind: "missing" };
    if (removal.kind === "removed") this.#links.revoke(removal.key.id);
    // A key that is missing may have been removed by a call that is still waiting.
    if (removal.kind !== "last_admin") await this.#leases.outlast();
    return removal;
  }

  async removeKeysMadeBy(id: string, sparedId: string): Promise<string[]> {
    const ids = (await this.#writeIdentities((identities) => identities.removeKeysMadeBy(id, sparedId))) ?? [];
    for (const keyId of ids) this.#links.revoke(keyId);
    await this.#leases.outlast();
    return ids;
  }

  async keys(query: KeyQuery): Promise<StoredKey[]> {
    return this.isEmpty ? [] : this.#identities.keys(query).map((key) => this.#keyUses.withLastUse(key));
  }

  async addInvite(invite: StoredInvite): Promise<"added" | "missing" | "full"> {
    return (await this.#writeIdentities(() => this.#invites.add(invite))) ?? "missing";
  }

  async removeInvite(id: string): Promise<boolean> {
    return (await this.#writeIdentities(() => this.#invites.remove(id))) ?? false;
  }

  async invites(range: PageRange): Promise<Invite[]> {
    return this.isEmpty ? [] : this.#invites.list(range);
  }

  async invitation(hash: string): ReturnType<TenantApi["invitation"]> {
    const tenant = await this.describe();
    if (!tenant) return undefined;
    const invite = this.#invites.withHash(hash);
    return invite ? { tenantName: tenant.name, invite } : this.#identities.keyWithHash(hash) && "key";
  }

  async join(request: JoinRequest): Promise<JoinResult> {
    return (await this.#writeIdentities(() => this.#invites.join(request))) ?? { kind: "refused" };
  }

  async addSignIn(record: SignInRecord): Promise<void> {
    await this.#writeIdentities((identities) => identities.addSignIn(record));
  }

  async spendTicket(hash: string): Promise<string | undefined> {
    return this.#writeIdentities((identities) => identities.spendTicket(hash));
  }

  async endSignIn(hash: string): Promise<void> {
    await this.#writeIdentities((identities) => identities.endSignIn(hash));
    await this.#leases.outlast();
  }

  async firstIdFor(idempotencyKey: string, proposedId: string): Promise<string> {
    return this.isEmpty ? proposedId : firstIdFor(this.sql, idempotencyKey, proposedId);
  }

  async setDevice(name: string, entry: DeviceEntry | undefined): Promise<void> {
    await this.#writeIdentities((identities) => identities.setDevice(name, entry));
    this.#links.announceOwnerHooks(name);
    await Promise.all([this.#leases.outlast(), this.#links.told]);
  }

  async deviceNames(range: PageRange): Promise<string[]> {
    return this.isEmpty ? [] : this.#identities.deviceNames(range);
  }

  async approvalGroups({ named, limit }: Parameters<TenantApi["approvalGroups"]>[0]): Promise<ApprovalGroups> {
    return this.isEmpty ? { groups: [], named: [] } : this.#identities.approvalGroups(named, limit);
  }

  async hasDevice(name: string): Promise<boolean> {
    return !this.isEmpty && this.#identities.hasDevice(name);
  }

  async isTemporary(device: string): Promise<boolean> {
    return !this.isEmpty && this.#temporaryDevices.has(device);
  }

  async removeDevice(name: string): ReturnType<TenantApi["removeDevice"]> {
    const wasListed = await this.hasDevice(name);
    const keys = await this.#writeIdentities((identities) => identities.removeKeysOfDevice(name));
    if (!keys) return this.isEmpty ? "missing" : "last_admin";
    for (const { id } of keys) this.#links.revoke(id);
    this.#temporaryDevices.remove(name);
    this.#monitor.removeMachine(name);
    await this.#setAlarm();

    // Until then the device could connect again with a key that an isolate has cached.
    if (keys.length > 0) await this.#leases.outlast();
    const deadlineAtMs = Date.now() + DEVICE_WAIT_MS;
    await callObject(() => deviceObject(this.env, this.tenantId, name).remove(), { deadlineAtMs });
    return wasListed || keys.length > 0 ? "removed" : "missing";
  }

  async machines(names: string[]): Promise<Machine[]> {
    const { version } = this.#existing;
    return names.map((name) => machineOf(name, this.#monitor.fleet.factsOf(name), version));
  }

  async coverage(query: CoverageQuery): ReturnType<TenantApi["coverage"]> {
    const { version } = this.#existing;
    return this.#monitor.fleet.coverage(this.#identities.deviceNames({ limit: -1 }), version, query);
  }

  async openAlerts(range: PageRange): Promise<OpenAlert[]> {
    return this.isEmpty ? [] : this.#monitor.alerts.open(range);
  }

  async checkRulesSoon(stored: "failures" | "blocks"): Promise<number> {
    const atMs = this.#monitor.checkRulesSoon(stored);
    await this.#setAlarm();
    return atMs;
  }

  async noteErasure(session: SessionSelector): Promise<void> {
    if (!this.isEmpty) this.#erasures.add(session, Date.now());
  }

  async erasures(sender: string, sessionIds: string[]): Promise<Map<string, number>> {
    return this.#erasures.timesOf(sender, sessionIds);
  }

  async reseal(): Promise<void> {
    if (!this.isEmpty) this.#policy.reseal();
  }

  /** Accepts a device's link. */
  override async fetch(request: Request): Promise<Response> {
    return this.#acceptLink(JSON.parse(request.headers.get(LINK_IDENTITY_HEADER) as string));
  }

  override async webSocketMessage(socket: WebSocket, message: string | ArrayBuffer): Promise<void> {
    const said = typeof message === "string" && !this.isEmpty && this.#links.receive(socket, message);
    if (said && this.#monitor.takeReport(said.device, said.report)) await this.#setAlarm();
  }

  override webSocketClose(socket: WebSocket): void {
    this.#links.closed(socket);
    socket.close();
  }

  async versions(query: VersionQuery): Promise<VersionInfo[]> {
    return this.#policy.versions(query).map((info) => this.#withKeyName(info));
  }

  async changesOf(version: number): Promise<(VersionInfo & { changes: Change[] }) | undefined> {
    const info = this.#policy.infoOf(version);
    return info && { ...this.#withKeyName(info), changes: this.#policy.changesOf(version) };
  }

  async hookVersions(hookIds: string[], digests: string[]): Promise<Map<string, HookDefinition[]>> {
    return this.#policy.hookVersions(hookIds, digests);
  }

  async configAt(version: number): Promise<TenantConfig | undefined> {
    return this.#policy.configAt(version);
  }

  override async alarm(): Promise<void> {
    if (this.isEmpty) return;
    await Promise.all(this.#identities.keyEnds.due(Date.now()).map((end) => this.#closeSockets(end)));
    const abandoned = this.#temporaryDevices.check((name, sinceMs) => this.#wasSeen(name, sinceMs), Date.now());
    await this.#monitor.runDue();
    await this.#setAlarm();
    await Promise.all(abandoned.map((name) => this.removeDevice(name)));
  }

  override async erase(): Promise<void> {
    this.#policy.unload();
    this.#links.revoke();
    await super.erase();
    await this.#leases.outlast();
  }

  get #identities(): IdentityStore {
    return new IdentityStore(this.sql);
  }

  get #invites(): InviteStore {
    return new InviteStore(this.sql);
  }

  get #temporaryDevices(): TemporaryDevices {
    return new TemporaryDevices(this.sql);
  }

  get #existing(): Snapshot {
    const { snapshot } = this.#policy;
    if (!snapshot) throw new Error("The tenant was erased.");
    return snapshot;
  }

  /** A key may have been revoked after the request was let in. */
  #acceptLink(identity: LinkIdentity): Response {
    const isValid = !this.isEmpty && identity.keyIds.every((id) => this.#identities.keyWithId(id));
    return isValid
      ? this.#links.accept(identity)
      : new GatewayError("unauthorized", "The key was revoked.").toResponse();
  }

  /** Behind a proxy that refuses WebSockets, only the use of its keys shows that a device is there. */
  #wasSeen(name: string, sinceMs: number): boolean {
    const isRecent = ({ lastUsedAt = "" }: StoredKey): boolean => Date.parse(lastUsedAt) >= sinceMs;
    return this.#links.policyVersions(name).has(name) || this.#identities.keysOfDevice(name).some(isRecent);
  }

  async #closeSockets({ keyId, device }: KeyEnd): Promise<void> {
    const { tenantId } = this;
    this.#links.revoke(keyId);
    this.#identities.keyEnds.remove(keyId);
    await deviceObject(this.env, tenantId, device)
      .revoke(keyId)
      .catch((error: unknown) => logFailure("device.not_disconnected", { tenantId, device, keyId }, error));
  }

  async #setAlarm(): Promise<void> {
    if (this.isEmpty) return;
    const atMs = Math.min(
      this.#identities.keyEnds.nextAtMs,
      this.#temporaryDevices.nextCheckAtMs,
      this.#monitor.nextAtMs,
    );
    if (Number.isFinite(atMs)) await setAlarmAhead(this.ctx.storage, atMs);
  }

  #withKeyName(info: VersionInfo): VersionInfo {
    return { ...info, keyName: this.#identities.keyWithId(info.keyId)?.name };
  }

  #answer({ knownRevision, keyHash, device }: TenantQuery): TenantAnswer | undefined {
    const { revision } = this.#policy;
    if (revision === undefined) return undefined;

    const key = keyHash === undefined ? undefined : this.#identities.keyWithHash(keyHash);
    if (key) this.#keyUses.note(key, Date.now());
    const name = device ?? key?.device;
    return {
      snapshot: revision === knownRevision ? undefined : this.#policy.snapshot,
      key,
      device: name === undefined ? undefined : this.#identities.device(name),
    };
  }

  /**
   * Each write syncs the disk, and nothing else runs meanwhile. So the writes of a burst go one at a time, with a gap
   * in which waiting events are served. It returns nothing if there is no such tenant.
   */
  async #writeIdentities<T>(write: (identities: IdentityStore) => T): Promise<T | undefined> {
    const release = await this.#identityWriters.acquire();
    try {
      if (this.isEmpty) return undefined;
      const identities = this.#identities;
      const result = this.ctx.storage.transactionSync(() => write(identities));
      await this.#setAlarm();
      return result;
    } finally {
      setTimeout(release, WRITE_GAP_MS);
    }
  }
}
