import { type DirectoryApi, type ObjectKind, rootDirectory } from "../../../shared/platform/objects/directory.ts";
import { type Erasable, objectName } from "../../../shared/platform/objects/object.ts";
import { logFailure } from "../../../shared/util/log.ts";
import { setAlarmAhead } from "../set-alarm.ts";
import { StoredObject } from "../stored-object.ts";

const ERASED_AT_ONCE = 50;
const RESUME_AFTER_MS = 10_000;
const MAX_RETRY_WAIT_MS = 86_400_000;

type Listed = { kind: ObjectKind; name: string; failures: number };

export class Directory extends StoredObject implements DirectoryApi {
  protected readonly kind = undefined;
  protected readonly migrations = [
    `CREATE TABLE objects (kind TEXT, name TEXT, PRIMARY KEY (kind, name)) WITHOUT ROWID;
     CREATE TABLE tombstone (deleted INTEGER PRIMARY KEY);`,
    `ALTER TABLE objects ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;
     ALTER TABLE objects ADD COLUMN retry_at_ms INTEGER NOT NULL DEFAULT 0;
     CREATE TABLE device_sessions (session_id TEXT, device TEXT, PRIMARY KEY (session_id, device)) WITHOUT ROWID;`,
  ];

  async enrol(kind: ObjectKind, name: string): Promise<void> {
    this.#add(kind, name);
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

  async has(kind: ObjectKind, name: string): Promise<boolean> {
    return this.#names("SELECT name FROM objects WHERE kind = ? AND name = ?", kind, name).length > 0;
  }

  async sessionsCalled(sessionId: string): Promise<string[]> {
    return this.#names("SELECT name FROM objects WHERE kind = 'SESSION' AND name ->> 2 = ?", sessionId);
  }

  async setDeviceSessions(device: string, added: string[], removed: string[]): Promise<void> {
    if (this.#deleted) return;
    for (const id of added) this.sql.exec("INSERT OR IGNORE INTO device_sessions VALUES (?, ?)", id, device);
    for (const id of removed)
      this.sql.exec("DELETE FROM device_sessions WHERE session_id = ? AND device = ?", id, device);
  }

  async devicesWithSession(sessionId: string): Promise<string[]> {
    return this.#names("SELECT device AS name FROM device_sessions WHERE session_id = ?", sessionId);
  }

  async eraseTenant(): ReturnType<DirectoryApi["eraseTenant"]> {
    const tenantName = objectName(this.tenantId);
    this.sql.exec("INSERT OR IGNORE INTO tombstone VALUES (1); DELETE FROM device_sessions");
    this.#add("TENANT", tenantName);
    await setAlarmAhead(this.ctx.storage, Date.now() + RESUME_AFTER_MS);

    // The Tenant object goes first, so that its keys have stopped working before anything else goes.
    await this.#eraseDue("kind = 'TENANT'");
    await this.#eraseDue("kind != 'TENANT'");
    await rootDirectory(this.env).withdraw("TENANT", tenantName);

    if (this.#due("TRUE").length > 0) return "unfinished";

    const { nextMs } = this.sql.exec<{ nextMs: number | null }>("SELECT min(retry_at_ms) AS nextMs FROM objects").one();
    if (nextMs === null) {
      await this.ctx.storage.deleteAlarm();
      return "done";
    }
    await setAlarmAhead(this.ctx.storage, nextMs);
    return "waiting";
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

  #add(kind: ObjectKind, name: string): void {
    this.sql.exec("INSERT OR IGNORE INTO objects (kind, name) VALUES (?, ?)", kind, name);
  }

  /** Some of the objects that meet the condition and are not waiting to be tried again. */
  #due(condition: string): Listed[] {
    const query = `SELECT kind, name, failures FROM objects WHERE ${condition} AND retry_at_ms <= ? LIMIT ?`;
    return this.sql.exec<Listed>(query, Date.now(), ERASED_AT_ONCE).toArray();
  }

  async #eraseDue(condition: string): Promise<void> {
    await Promise.all(this.#due(condition).map((object) => this.#eraseObject(object)));
  }

  /** An object that fails is set aside for a while, so that it holds up no other. */
  async #eraseObject({ kind, name, failures }: Listed): Promise<void> {
    try {
      await (this.env[kind].getByName(name) as Erasable).erase();
      await this.withdraw(kind, name);
    } catch (error) {
      logFailure("object.not_erased", { tenantId: this.tenantId, kind, name }, error);
      const retryAtMs = Date.now() + Math.min(RESUME_AFTER_MS * 2 ** failures, MAX_RETRY_WAIT_MS);
      const update = "UPDATE objects SET failures = failures + 1, retry_at_ms = ? WHERE kind = ? AND name = ?";
      this.sql.exec(update, retryAtMs, kind, name);
    }
  }
}
