import type { DeviceEntry } from "../../protocol/device.ts";
import type { StoredKey } from "../../protocol/key.ts";
import { Lru } from "../../util/lru.ts";
import type { ConfigLease, IdentityChanges, IdentityKind, IdentityQuery } from "../objects/tenant.ts";

/** What each kind of identity is looked up by: a key by its hash, and a device by its name. */
interface Identities {
  key: StoredKey;
  device: DeviceEntry;
}

/** That a key or device does not exist is cached too, or a revoked key would cost a call for each event. */
interface Cached<T> {
  value: T | undefined;
  /** When the Tenant object was last asked for it. */
  askedAtMs: number;
}

/** Over all tenants. That is room for 12,000 machines that send events, in about 12 MB. */
const MAX_CACHED = 24_000;

const cached = new Lru<string, Cached<unknown>>(MAX_CACHED);
let lastGeneration = 0;

/** The keys and devices of one tenant that this isolate has looked up. They may be trusted only under a lease. */
export class IdentityCache {
  /** Part of each entry's name, so that taking a new one forgets them all at once. */
  #generation = ++lastGeneration;
  #revision: number | undefined;

  /** The last change to the tenant's identities that this cache has heard of. */
  get revision(): number | undefined {
    return this.#revision;
  }

  get<Kind extends IdentityKind>(kind: Kind, id: string): Cached<Identities[Kind]> | undefined {
    return cached.get(this.#nameOf(kind, id)) as Cached<Identities[Kind]> | undefined;
  }

  /** Forgets what has changed, and keeps what was asked for. An answer that was overtaken by a newer one is ignored. */
  update(query: IdentityQuery, { identityChanges, key, device }: ConfigLease): void {
    if (identityChanges.revision !== this.#revision) {
      if (identityChanges.revision < (this.#revision ?? 0)) return;
      this.#forget(identityChanges);
    }

    const askedAtMs = Date.now();
    const deviceName = query.device ?? key?.device;
    if (query.keyHash !== undefined) cached.set(this.#nameOf("key", query.keyHash), { value: key, askedAtMs });
    if (deviceName !== undefined) cached.set(this.#nameOf("device", deviceName), { value: device, askedAtMs });
  }

  #forget({ revision, since, changed }: IdentityChanges): void {
    const isComplete = this.#revision !== undefined && since <= this.#revision;
    if (isComplete) for (const { kind, id } of changed) cached.delete(this.#nameOf(kind, id));
    else this.#generation = ++lastGeneration;
    this.#revision = revision;
  }

  #nameOf(kind: IdentityKind, id: string): string {
    return `${this.#generation} ${kind} ${id}`;
  }
}
