import { callObject } from "../../../shared/platform/call-object.ts";
import type { Env } from "../../../shared/platform/objects/env.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import type { MissingScript } from "../../../shared/protocol/device.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import type { RegisterFrame, Registration } from "../../../shared/protocol/device-frames.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import { newId } from "../../../shared/protocol/ids.ts";
import { setAlarmAhead } from "../set-alarm.ts";
import { hooksInForce, storedForm } from "./registration.ts";

/** A registration without its hooks and approvals, so that a renewal writes little. */
export interface DeviceLease {
  instance: string;
  seconds: number;
  expiresAtMs: number;
  lapsed: boolean;
  lastSeenAtMs: number;
  /** When we noticed that its socket was gone, if it has not returned since. */
  leftAtMs?: number | undefined;
  /** Changes whenever the hooks that apply do, or the approvals. */
  revision: string;
  /** The revision that the Tenant object is known to hold. */
  publishedRevision?: string | undefined;
  projectTools: boolean;
  approvalsDigest?: string | undefined;
  client: Registration["client"];
}

const PUBLISH_RETRY_MS = 10_000;
/** How long a device that has gone missing is expected back. */
export const RETURN_WINDOW_MS = 30_000;

/** What a device has registered, and its entry in the Tenant object, by which events learn of that. */
export class Registry {
  #lease: DeviceLease | undefined;
  #publishing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly storage: DurableObjectStorage,
    private readonly env: Env,
    private readonly identity: () => { tenantId: string; name: string },
  ) {
    this.#lease = storage.kv.get("lease");
  }

  get lease(): Readonly<DeviceLease> | undefined {
    return this.#lease;
  }

  get hooks(): StoredHook[] {
    return this.#lease ? hooksInForce(this.allHooks, this.#lease) : [];
  }

  get allHooks(): StoredHook[] {
    return this.storage.kv.get("hooks") ?? [];
  }

  get seenBeforeReleaseMs(): number | undefined {
    return this.storage.kv.get("seenBeforeRelease");
  }

  get missingScripts(): MissingScript[] {
    return this.storage.kv.get("missingScripts") ?? [];
  }

  /** Returns when the lease will lapse. */
  register(frame: RegisterFrame): number {
    const { instance, leaseSeconds: seconds, hooks, missingScripts, projectTools, client } = frame;
    const approvalsDigest = digestOf(frame.approvals.toSorted());
    const before = this.#lease;
    const stored = hooks.map((hook) => storedForm(hook, this.identity().name));
    const isSame =
      before?.lapsed === false &&
      before.projectTools === projectTools &&
      before.approvalsDigest === approvalsDigest &&
      JSON.stringify(stored) === JSON.stringify(this.hooks);

    const now = Date.now();
    const expiresAtMs = now + seconds * 1000;
    const { revision, publishedRevision } = isSame ? before : { revision: newId("rev"), publishedRevision: undefined };
    const terms = { instance, seconds, projectTools, approvalsDigest, client };
    this.#save({ ...terms, expiresAtMs, lapsed: false, lastSeenAtMs: now, revision, publishedRevision });
    this.storage.kv.put("missingScripts", missingScripts);
    if (!isSame) this.storage.kv.put("hooks", stored);
    return expiresAtMs;
  }

  /** The alarm is left at the old expiry, which saves a write. It then finds the lease valid, and moves on. */
  renew(): number {
    const now = Date.now();
    const expiresAtMs = now + (this.#lease?.seconds ?? 0) * 1000;
    this.#update({ expiresAtMs, lastSeenAtMs: now });
    return expiresAtMs;
  }

  /** Its absence counts from now, however long it has been silent: the gateway may have been asleep as well. */
  noteDeparture(lastSeenAtMs: number): void {
    this.#update({ lastSeenAtMs, leftAtMs: Date.now() });
  }

  lapseIfDue(): boolean {
    const now = Date.now();
    if (!this.#lease || this.#lease.lapsed || now < this.#lease.expiresAtMs) return false;

    // If we are this late, the gateway was asleep or down, and the device has had no chance to renew.
    const { expiresAtMs, leftAtMs = now } = this.#lease;
    const getsChance = now - expiresAtMs > RETURN_WINDOW_MS && now - leftAtMs < RETURN_WINDOW_MS;
    this.#update(getsChance ? { expiresAtMs: now + RETURN_WINDOW_MS } : { lapsed: true, revision: newId("rev") });
    return !getsChance;
  }

  /** The approvals stay, since they are still on the device. */
  async release(lastSeenAtMs: number): Promise<void> {
    if (this.#lease) this.storage.kv.put("seenBeforeRelease", lastSeenAtMs);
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
      const retryAtMs = Date.now() + PUBLISH_RETRY_MS;
      await setAlarmAhead(this.storage, retryAtMs);
      const entry = lease && {
        name,
        revision: lease.revision,
        projectTools: lease.projectTools,
        approvalsDigest: lease.approvalsDigest,
      };
      await callObject(() => tenantOf(this.env, tenantId).setDevice(name, entry), { deadlineAtMs: retryAtMs });
      this.#update({ publishedRevision: lease?.revision });
    }

    const current = this.#lease;
    await (current && !current.lapsed ? setAlarmAhead(this.storage, current.expiresAtMs) : this.storage.deleteAlarm());
  }

  #update(changes: Partial<DeviceLease>): void {
    if (this.#lease) this.#save({ ...this.#lease, ...changes });
  }

  #save(lease: DeviceLease): void {
    this.#lease = lease;
    this.storage.kv.put("lease", lease);
  }
}
