import type { DirectoryApi, ObjectKind } from "../../../shared/platform/objects/directory.ts";
import type { Erasable } from "../../../shared/platform/objects/env.ts";
import { tenantOf } from "../../../shared/platform/objects/tenant.ts";
import { setAlarmAhead } from "../set-alarm.ts";
import { StoredObject } from "../stored-object.ts";

const ERASED_AT_ONCE = 50;
const RESUME_AFTER_MS = 10_000;

export class Directory extends StoredObject implements DirectoryApi {
  protected readonly kind = undefined;
  protected readonly migrations = [
    `CREATE TABLE objects (kind TEXT, name TEXT, PRIMARY KEY (kind, name)) WITHOUT ROWID;
     CREATE TABLE tombstone (deleted INTEGER PRIMARY KEY);`,
  ];

  async enrol(kind: ObjectKind, name: string): Promise<void> {
    this.sql.exec("INSERT OR IGNORE INTO objects VALUES (?, ?)", kind, name);
    // An event that was in flight when its tenant was deleted has stored something since.
    if (this.#deleted) await setAlarmAhead(this.ctx.storage, Date.now());
  }

  async withdraw(kind: ObjectKind, name: string): Promise<void> {
    if (!this.isEmpty) this.sql.exec("DELETE FROM objects WHERE kind = ? AND name = ?", kind, name);
  }

  async list(
    kind: ObjectKind,
    { after = "", limit }: { after?: string | undefined; limit: number },
  ): Promise<string[]> {
    return this.#names(
      "SELECT name FROM objects WHERE kind = ? AND name > ? ORDER BY name LIMIT ?",
      kind,
      after,
      limit,
    );
  }

  async sessionsCalled(sessionId: string): Promise<string[]> {
    return this.#names("SELECT name FROM objects WHERE kind = 'SESSION' AND name ->> 2 = ?", sessionId);
  }

  async eraseTenant(): Promise<"done" | "unfinished"> {
    this.sql.exec("INSERT OR IGNORE INTO tombstone VALUES (1)");
    await this.ctx.storage.setAlarm(Date.now() + RESUME_AFTER_MS);
    // First, so that its keys have stopped working before anything else goes.
    await tenantOf(this.env, this.tenantId).erase();

    const query = "SELECT kind, name FROM objects LIMIT ?";
    const objects = this.sql.exec<{ kind: ObjectKind; name: string }>(query, ERASED_AT_ONCE).toArray();
    await Promise.all(objects.map(({ kind, name }) => this.#eraseObject(kind, name)));

    if (this.#names("SELECT name FROM objects LIMIT 1").length > 0) return "unfinished";
    await this.ctx.storage.deleteAlarm();
    return "done";
  }

  override async alarm(): Promise<void> {
    if ((await this.eraseTenant()) === "unfinished") await setAlarmAhead(this.ctx.storage, Date.now());
  }

  get #deleted(): boolean {
    return this.sql.exec("SELECT 1 FROM tombstone").toArray().length > 0;
  }

  #names(query: string, ...values: SqlStorageValue[]): string[] {
    return this.isEmpty ? [] : Array.from(this.sql.exec<{ name: string }>(query, ...values), ({ name }) => name);
  }

  async #eraseObject(kind: ObjectKind, name: string): Promise<void> {
    await (this.env[kind].getByName(name) as Erasable).erase();
    await this.withdraw(kind, name);
  }
}
