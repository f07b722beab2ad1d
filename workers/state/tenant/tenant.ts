import { HOOK_CHANGES } from "../../../shared/core/formats/claude-code/forwarder.ts";
import type {
  Author,
  Change,
  EditResult,
  Lease,
  LeaseRequest,
  Snapshot,
  TenantApi,
  VersionInfo,
} from "../../../shared/platform/objects/tenant.ts";
import { Bucket } from "../../../shared/platform/tenancy/bucket.ts";
import {
  diffEntries,
  type Entries,
  fromEntries,
  sizeOf,
  toChange,
  toEntries,
} from "../../../shared/platform/tenancy/entries.ts";
import { seal, unseal } from "../../../shared/platform/tenancy/seal.ts";
import type { TenantConfig } from "../../../shared/protocol/config.ts";
import { GatewayError } from "../../../shared/protocol/errors.ts";
import { CONFIG_LEASE_MS, MAX_CONFIG_BYTES, MAX_CONFIG_ENTRY_BYTES } from "../../../shared/protocol/limits.ts";
import { Limiter } from "../../../shared/util/limiter.ts";
import { StoredObject } from "../stored-object.ts";
import { TENANT_MIGRATIONS, TenantStore } from "./store.ts";

interface Loaded {
  entries: Entries;
  snapshot: Snapshot;
}

type Editor = (current: Snapshot) => TenantConfig | undefined;

/** Past this, machines learn of a change by asking. */
const MAX_WATCHERS = 10_000;
const POLICY_CLOSE = 1008;

/** One tenant's configuration. Workers cache it under a lease, and a write returns when the last lease has run out. */
export class Tenant extends StoredObject implements TenantApi {
  protected readonly kind = "TENANT";
  protected readonly migrations = TENANT_MIGRATIONS;

  readonly #editors = new Limiter(1);
  readonly #events = new Bucket();
  #loaded: Loaded | undefined;
  /** The instance before this one may have given a lease just as it was restarted. */
  #leasedUntilMs = Date.now() + CONFIG_LEASE_MS;

  async create(tenant: TenantConfig["tenant"], keys: TenantConfig["keys"]): Promise<void> {
    this.#leasedUntilMs = 0;
    const config = { tenant, keys, settings: {}, hooks: [], sources: [], mcpServers: [], secrets: [], devices: [] };
    this.#commit(new Map(), config, { keyId: "operator", summary: "Create the tenant" });
    await this.enrolled;
  }

  async lease({ knownRevision, usage }: LeaseRequest): Promise<Lease | undefined> {
    const revision = this.#revision;
    if (revision === undefined) return undefined;

    const nowMs = Date.now();
    this.#leasedUntilMs = nowMs + CONFIG_LEASE_MS;
    return {
      snapshot: revision === knownRevision ? undefined : this.#current?.snapshot,
      eventsLeft: usage && this.#events.spend(usage.events, usage.perSecond, nowMs),
    };
  }

  /** The sockets hibernate, so watching costs nothing until the hooks change. */
  override async fetch(): Promise<Response> {
    if (this.ctx.getWebSockets().length >= MAX_WATCHERS) {
      return new GatewayError("limit_exceeded", `A tenant can have ${MAX_WATCHERS} watchers.`).toResponse();
    }
    const { 0: client, 1: server } = new WebSocketPair();
    this.ctx.acceptWebSocket(server);
    return new Response(null, { status: 101, webSocket: client });
  }

  override webSocketMessage(socket: WebSocket): void {
    socket.close(POLICY_CLOSE, "This socket takes no frames.");
  }

  override webSocketClose(socket: WebSocket): void {
    socket.close();
  }

  async read(): Promise<Snapshot | undefined> {
    return this.#current?.snapshot;
  }

  async describe(): Promise<TenantConfig["tenant"] | undefined> {
    return this.#current?.snapshot.config.tenant;
  }

  async revision(): Promise<number | undefined> {
    return this.#revision;
  }

  async edit(author: Author, editor: Editor): Promise<EditResult> {
    const release = await this.#editors.acquire();
    const { result, visibleAtMs } = await this.#applyEdit(author, editor).finally(release);
    await waitUntil(visibleAtMs);
    return result;
  }

  async versions({ before, limit }: { before?: number | undefined; limit: number }): Promise<VersionInfo[]> {
    return this.isEmpty ? [] : this.#store.versions(before ?? Number.MAX_SAFE_INTEGER, limit);
  }

  async changesOf(version: number): Promise<(VersionInfo & { changes: Change[] }) | undefined> {
    const info = this.#infoOf(version);
    return info && { ...info, changes: this.#store.changesOf(version).map(toChange) };
  }

  async configAt(version: number): Promise<TenantConfig | undefined> {
    if (!this.#infoOf(version)) return undefined;

    const entries = new Map(this.#current?.entries);
    for (const { key, before } of this.#store.changesSince(version)) {
      if (before === undefined) entries.delete(key);
      else entries.set(key, before);
    }
    return fromEntries(entries);
  }

  override async erase(): Promise<void> {
    const release = await this.#editors.acquire();
    this.#loaded = undefined;
    this.#tellWatchers();
    await super.erase().finally(release);
    await waitUntil(this.#leasedUntilMs);
  }

  get #store(): TenantStore {
    const { env, tenantId } = this;
    return new TenantStore(this.sql, {
      seal: (text) => seal(env, tenantId, text),
      unseal: (sealed) => unseal(env, tenantId, sealed),
    });
  }

  /** An agent's pauses outlast this object, so most events wake it. They should not wait for all of it to be decrypted. */
  get #revision(): number | undefined {
    return this.#loaded?.snapshot.revision ?? (this.isEmpty ? undefined : this.#store.head().revision);
  }

  get #current(): Loaded | undefined {
    if (!this.#loaded && !this.isEmpty) this.#load(this.#store.entries());
    return this.#loaded;
  }

  #load(entries: Entries): Snapshot {
    const snapshot = { ...this.#store.head(), bytes: sizeOf(entries), config: fromEntries(entries) };
    this.#loaded = { entries, snapshot };
    return snapshot;
  }

  #infoOf(version: number): VersionInfo | undefined {
    return this.isEmpty ? undefined : this.#store.versions(version + 1, 1).find((info) => info.version === version);
  }

  async #applyEdit(author: Author, editor: Editor): Promise<{ result: EditResult; visibleAtMs: number }> {
    const current = this.#current;
    if (!current) return { result: { kind: "missing" }, visibleAtMs: 0 };

    // The editor is a function in the caller's isolate, so this is a round trip.
    const config = await editor(current.snapshot);
    if (!config) return { result: { kind: "done", version: current.snapshot.version }, visibleAtMs: 0 };

    // Even a write that changes nothing waits, since the write that it repeats may still be waiting.
    const result = this.#commit(current.entries, config, author);
    if (result.kind === "done" && result.version !== current.snapshot.version) this.#tellWatchers();
    return { result, visibleAtMs: result.kind === "done" ? this.#leasedUntilMs : 0 };
  }

  /** Closing, and not a frame, makes each show its key again. */
  #tellWatchers(): void {
    const open = this.ctx.getWebSockets().filter(({ readyState }) => readyState === WebSocket.OPEN);
    for (const socket of open) socket.close(HOOK_CHANGES.changedCode, "The configuration changed.");
  }

  #commit(before: Entries, config: TenantConfig, author: Author): EditResult {
    const after = toEntries(config);
    const changes = diffEntries(before, after);
    if (changes.some((change) => Buffer.byteLength(change.after ?? "") > MAX_CONFIG_ENTRY_BYTES)) {
      return { kind: "too_large", what: `One item is over the limit of ${MAX_CONFIG_ENTRY_BYTES / 1024} KiB` };
    }
    if (sizeOf(after) > MAX_CONFIG_BYTES) {
      return { kind: "too_large", what: `The configuration would pass the limit of ${MAX_CONFIG_BYTES / 2 ** 20} MiB` };
    }

    const store = this.#store;
    if (changes.length === 0) return { kind: "done", version: store.head().version };
    this.ctx.storage.transactionSync(() => store.write(changes, author));
    return { kind: "done", version: this.#load(after).version };
  }
}

async function waitUntil(timeMs: number): Promise<void> {
  while (Date.now() < timeMs) await scheduler.wait(timeMs - Date.now());
}
