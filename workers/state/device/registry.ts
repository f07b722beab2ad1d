import type { Env } from "../../../shared/platform/objects/env.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { type TenantConfig, upsert, without } from "../../../shared/protocol/config.ts";
import type { RegisterFrame, Registration } from "../../../shared/protocol/device-frames.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import { setAlarmAhead } from "../set-alarm.ts";
import { hooksInForce, storedForm } from "./registration.ts";

/** The small part of a registration, which every renewal writes. */
export interface Lease {
  instance: string;
  seconds: number;
  expiresAtMs: number;
  lapsed: boolean;
  lastSeenAtMs: number;
  /** When its socket was seen to close, if it has not returned since. */
  leftAtMs?: number | undefined;
  /** Changes whenever the hooks that apply do. */
  revision: string;
  /** The revision that the tenant's configuration is known to hold. */
  publishedRevision?: string | undefined;
  projectTools: boolean;
  client: Registration["client"];
}

const PUBLISH_RETRY_MS = 10_000;

/** What a device has registered, and the entry in its tenant's configuration that leads events to it. */
export class Registry {
  #lease: Lease | undefined;
  #publishing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly storage: DurableObjectStorage,
    private readonly env: Env,
    private readonly identity: () => { tenantId: string; name: string },
  ) {
    this.#lease = storage.kv.get("lease");
  }

  get lease(): Readonly<Lease> | undefined {
    return this.#lease;
  }

  get hooks(): StoredHook[] {
    return this.#lease ? hooksInForce(this.storage.kv.get("hooks") ?? [], this.#lease) : [];
  }

  get approvals(): string[] {
    return this.storage.kv.get("approvals") ?? [];
  }

  /** Returns when the lease will lapse. */
  register({ instance, leaseSeconds: seconds, hooks, approvals, projectTools, client }: RegisterFrame): number {
    const before = this.#lease;
    const stored = hooks.map((hook) => storedForm(hook, this.identity().name));
    const isSame =
      before?.lapsed === false &&
      before.projectTools === projectTools &&
      JSON.stringify(stored) === JSON.stringify(this.hooks);

    const now = Date.now();
    const expiresAtMs = now + seconds * 1000;
    const { revision, publishedRevision } = isSame ? before : { revision: newId("rev"), publishedRevision: undefined };
    const terms = { instance, seconds, projectTools, client };
    this.#save({ ...terms, expiresAtMs, lapsed: false, lastSeenAtMs: now, revision, publishedRevision });
    this.storage.kv.put("approvals", approvals);
    if (!isSame) this.storage.kv.put("hooks", stored);
    return expiresAtMs;
  }

  /** The alarm stays as it is. When it rings early, it sets itself again. */
  renew(): number {
    const now = Date.now();
    const expiresAtMs = now + (this.#lease?.seconds ?? 0) * 1000;
    this.#update({ expiresAtMs, lastSeenAtMs: now });
    return expiresAtMs;
  }

  noteDeparture(lastSeenAtMs: number): void {
    this.#update({ lastSeenAtMs, leftAtMs: lastSeenAtMs });
  }

  lapseIfDue(): boolean {
    if (!this.#lease || this.#lease.lapsed || Date.now() < this.#lease.expiresAtMs) return false;
    this.#update({ lapsed: true, revision: newId("rev") });
    return true;
  }

  /** The approvals stay, since they are still on the device. */
  async release(): Promise<void> {
    this.forget();
    this.storage.kv.delete("lease");
    this.storage.kv.delete("hooks");
    await this.publish();
  }

  forget(): void {
    this.#lease = undefined;
  }

  revoke(keyId: string): void {
    this.storage.kv.put(`revoked:${keyId}`, true);
  }

  isRevoked(keyId: string): boolean {
    return this.storage.kv.get(`revoked:${keyId}`) !== undefined;
  }

  /** Resolves once the next event will see the lease as it is now. If that fails, the alarm tries again. */
  publish(): Promise<void> {
    const published = this.#publishing.then(() => this.#publishNow());
    this.#publishing = published.catch(() => {});
    return published;
  }

  async #publishNow(): Promise<void> {
    const lease = this.#lease;
    if (!lease || lease.publishedRevision !== lease.revision) {
      const { tenantId, name } = this.identity();
      await this.storage.setAlarm(Date.now() + PUBLISH_RETRY_MS);
      const author = { keyId: "", summary: `Device ${name}` };
      const edit = await tenantOf(this.env, tenantId).edit(author, ({ config }) => withEntry(config, name, lease));
      if (edit.kind === "too_large")
        throw new GatewayError("invalid", "The tenant's configuration has no room for a device");
      this.#update({ publishedRevision: lease?.revision });
    }

    const current = this.#lease;
    await (current && !current.lapsed ? setAlarmAhead(this.storage, current.expiresAtMs) : this.storage.deleteAlarm());
  }

  #update(changes: Partial<Lease>): void {
    if (this.#lease) this.#save({ ...this.#lease, ...changes });
  }

  #save(lease: Lease): void {
    this.#lease = lease;
    this.storage.kv.put("lease", lease);
  }
}

function withEntry(config: TenantConfig, id: string, lease: Lease | undefined): TenantConfig {
  if (!lease) return { ...config, devices: without(config.devices, id) };
  const { revision, projectTools } = lease;
  return { ...config, devices: upsert(config.devices, { id, revision, projectTools }) };
}
