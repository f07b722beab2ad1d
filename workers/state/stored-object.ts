import { DurableObject } from "cloudflare:workers";
import {
  type DirectoryApi,
  directoryOf,
  type ObjectKind,
  rootDirectory,
} from "../../shared/platform/objects/directory.ts";
import type { Env } from "../../shared/platform/objects/env.ts";
import type { FilesBinding } from "../../shared/platform/objects/files.ts";
import { type Erasable, partsOfName, type Stub } from "../../shared/platform/objects/object.ts";
import { DiskRoom } from "./disk-room.ts";
import type { RemainsBinding } from "./remains.ts";

export interface StateEnv extends Env, FilesBinding, RemainsBinding {
  DELIVERY_QUEUE: Queue;
  /** Only `serve` binds it. */
  OBJECTS_FOLDER?: Fetcher;
}

interface Header {
  /** How many migrations have run. */
  schemaVersion: number;
  name: string;
  enrolled: boolean;
}

/** An SQL script, or a function for what SQL cannot do. */
export type Migration = string | ((sql: SqlStorage) => void);

const HEADER_KEY = "header";

/** A Durable Object whose SQLite schema is versioned, and which its tenant's directory can find again to erase. */
export abstract class StoredObject extends DurableObject<StateEnv> implements Erasable {
  /** None for a directory, which is found by its tenant's id. */
  protected abstract readonly kind: ObjectKind | undefined;
  /** Oldest first. Once released, a migration never changes: add another. */
  protected abstract readonly migrations: readonly Migration[];

  /** Settles once the directory knows of this object. */
  protected enrolled: Promise<void> | undefined;

  /** To be asked before storing what grows with the traffic. */
  protected readonly room = new DiskRoom(this.env.OBJECTS_FOLDER);

  #open = false;
  /** An object that an alarm woke has its name only from the header, and must not lose it by erasing itself. */
  #knownName: string | undefined;

  /** Creates or upgrades the schema on first use. An object that never gets here stores nothing. */
  protected get sql(): SqlStorage {
    if (!this.#open) this.#migrate();
    return this.ctx.storage.sql;
  }

  /** Lets a read of an object that holds nothing answer without creating its tables. */
  protected get isEmpty(): boolean {
    return !this.#open && this.#header === undefined;
  }

  /** The parts that `objectName` was given. They are stored because an alarm's object may not know its name. */
  protected get nameParts(): ReturnType<typeof partsOfName> {
    return partsOfName(this.#name);
  }

  protected get tenantId(): string {
    return this.nameParts[0];
  }

  async erase(): Promise<void> {
    if (this.isEmpty) return;
    const name = this.#name;
    const directory = this.#directory;

    this.#open = false;
    // At our compatibility date this deletes the alarm too.
    await this.ctx.storage.deleteAll();
    if (this.kind && this.isEmpty) await directory.withdraw(this.kind, name);
  }

  get #header(): Header | undefined {
    return this.ctx.storage.kv.get<Header>(HEADER_KEY);
  }

  get #name(): string {
    this.#knownName ??= this.ctx.id.name ?? this.#header?.name;
    if (this.#knownName === undefined) throw new Error("A stored object must be addressed by name.");
    return this.#knownName;
  }

  get #directory(): Stub<DirectoryApi> {
    return this.kind === "TENANT" ? rootDirectory(this.env) : directoryOf(this.env, this.tenantId);
  }

  #migrate(): void {
    const { storage } = this.ctx;
    const header = this.#header ?? { schemaVersion: 0, name: this.#name, enrolled: false };
    const schemaVersion = this.migrations.length;
    if (header.schemaVersion > schemaVersion) {
      throw new Error(`This data has schema ${header.schemaVersion}, from a newer Hookyard. Upgrade to open it.`);
    }

    if (header.schemaVersion < schemaVersion) {
      storage.transactionSync(() => {
        for (const migration of this.migrations.slice(header.schemaVersion)) {
          if (typeof migration === "string") storage.sql.exec(migration);
          else migration(storage.sql);
        }
        storage.kv.put(HEADER_KEY, { ...header, schemaVersion });
      });
    }
    this.#open = true;
    if (this.kind && !header.enrolled) this.enrolled = this.#enrol(this.kind);
  }

  /** If this fails, the header still says so, and the next start tries again. */
  async #enrol(kind: ObjectKind): Promise<void> {
    await this.#directory.enrol(kind, this.#name);
    const header = this.#header;
    if (header) this.ctx.storage.kv.put(HEADER_KEY, { ...header, enrolled: true });
  }
}
