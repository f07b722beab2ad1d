import type {
  Author,
  Change,
  CommitResult,
  EntryWrite,
  Snapshot,
  VersionInfo,
  VersionQuery,
} from "../../../shared/platform/objects/tenant.ts";
import {
  applyWrites,
  diffEntries,
  type Entries,
  fromEntries,
  sizeOf,
  toChange,
  toEntries,
} from "../../../shared/platform/tenancy/entries.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import type { HookDefinition } from "../../../shared/protocol/hook.ts";
import { MAX_CONFIG_BYTES, MAX_CONFIG_ENTRY_BYTES } from "../../../shared/protocol/limits.ts";
import { overwriteRemains } from "../remains.ts";
import { findHookVersions } from "./hook-versions.ts";
import { type Cipher, TenantStore } from "./store.ts";

interface PolicyHost {
  storage: DurableObjectStorage;
  cipher: Cipher;
  sql: () => SqlStorage;
  isEmpty: () => boolean;
}

interface Loaded {
  entries: Entries;
  snapshot: Snapshot;
}

/** A tenant's configuration and its earlier versions. The latest is decrypted on first use, and then kept in memory. */
export class Policy {
  #loaded: Loaded | undefined;

  constructor(private readonly host: PolicyHost) {}

  /** None if there is no such tenant. It stays the same object until a write changes something. */
  get snapshot(): Snapshot | undefined {
    return this.#current?.snapshot;
  }

  /** The object hibernates between an agent's turns, so many events wake it. This spares them decrypting the policy. */
  get revision(): number | undefined {
    return this.#loaded?.snapshot.revision ?? (this.host.isEmpty() ? undefined : this.#store.head().revision);
  }

  create(tenant: TenantConfig["tenant"]): void {
    const entries = toEntries({ tenant, settings: {}, hooks: [], sources: [], mcpServers: [], secrets: [] });
    this.#write(new Map(), entries, { keyId: "operator", summary: "Create the tenant" });
  }

  commit(changes: EntryWrite[], author: Author): CommitResult {
    return this.#write(this.#entries, applyWrites(this.#entries, changes), author);
  }

  versions(query: VersionQuery): VersionInfo[] {
    return this.host.isEmpty() ? [] : this.#store.versions(query);
  }

  infoOf(version: number): VersionInfo | undefined {
    return this.versions({ after: version - 1, before: version + 1, limit: 1 })[0];
  }

  changesOf(version: number): Change[] {
    return this.#store.changesOf(version).map(toChange);
  }

  hookVersions(hookIds: string[], digests: string[]): Map<string, HookDefinition[]> {
    return this.#current ? findHookVersions(this.#store, hookIds, new Set(digests)) : new Map();
  }

  configAt(version: number): TenantConfig | undefined {
    if (!this.infoOf(version)) return undefined;

    const undo = this.#store.changesSince(version).map(({ key, before }) => ({ key, after: before }));
    return fromEntries(applyWrites(this.#entries, undo));
  }

  reseal(): void {
    const { storage, sql } = this.host;
    const [store, bytesBefore] = [this.#store, sql().databaseSize];
    storage.transactionSync(() => store.reseal());
    overwriteRemains(storage, { tables: ["entries", "changes"], bytesBefore });
  }

  unload(): void {
    this.#loaded = undefined;
  }

  get #store(): TenantStore {
    return new TenantStore(this.host.sql(), this.host.cipher);
  }

  get #current(): Loaded | undefined {
    if (!this.#loaded && !this.host.isEmpty()) this.#load(this.#store.entries());
    return this.#loaded;
  }

  get #entries(): Entries {
    return this.#current?.entries ?? new Map();
  }

  #load(entries: Entries): Snapshot {
    const snapshot = { ...this.#store.head(), bytes: sizeOf(entries), config: fromEntries(entries) };
    this.#loaded = { entries, snapshot };
    return snapshot;
  }

  #write(before: Entries, after: Entries, author: Author): CommitResult {
    const changes = diffEntries(before, after);
    if (changes.some((change) => Buffer.byteLength(change.after ?? "") > MAX_CONFIG_ENTRY_BYTES)) {
      return { kind: "too_large", what: `One item is over the limit of ${MAX_CONFIG_ENTRY_BYTES / 1024} KiB` };
    }
    if (sizeOf(after) > MAX_CONFIG_BYTES) {
      return { kind: "too_large", what: `The configuration would pass the limit of ${MAX_CONFIG_BYTES / 2 ** 20} MiB` };
    }

    const store = this.#store;
    if (changes.length === 0) return { kind: "done", version: store.head().version };
    this.host.storage.transactionSync(() => store.write(changes, author));
    return { kind: "done", version: this.#load(after).version };
  }
}
