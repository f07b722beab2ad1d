import type {
  ApprovalGroup,
  ApprovalGroups,
  IdentityChanges,
  IdentityKind,
  KeyAddition,
  KeyQuery,
  KeyRemoval,
  PageRange,
  SignInRecord,
} from "../../../shared/platform/objects/tenant.ts";
import type { DeviceEntry } from "../../../shared/protocol/device.ts";
import type { StoredKey } from "../../../shared/protocol/key.ts";
import { MAX_KEYS } from "../../../shared/protocol/limits.ts";
import { KeyEnds } from "./key-ends.ts";
import { KeyMakers, MADE_BY } from "./key-makers.ts";
import { SignInStore } from "./sign-ins.ts";

/** An isolate that is further behind than this forgets all the tenant's keys and devices, and asks again. */
const KEPT_CHANGES = 1000;
/** For this long a key that has expired is still listed, and its user is told why it fails. */
const EXPIRED_KEPT_MS = 30 * 24 * 60 * 60_000;

/** A tenant's keys and devices, one row each. Only `approvalGroups` reads more rows than it returns. */
export class IdentityStore {
  constructor(private readonly sql: SqlStorage) {}

  /** The hash may be that of one of the key's sign-ins. */
  keyWithHash(hash: string): StoredKey | undefined {
    const [key] = this.#select<StoredKey>("SELECT json FROM keys WHERE hash = ?", hash);
    const signIn = key ? undefined : this.#signIns.find("sign-in", hash);
    const owner = signIn && this.keyWithId(signIn.keyId);
    return owner ? { ...owner, hash, signInEndsAtMs: signIn.expiresAtMs } : key;
  }

  keyWithId(id: string): StoredKey | undefined {
    return this.#select<StoredKey>("SELECT json FROM keys WHERE id = ?", id)[0];
  }

  keysOfDevice(name: string): StoredKey[] {
    return this.#select("SELECT json FROM keys WHERE device = ?", name);
  }

  keysOfAttempt(attemptHash: string): StoredKey[] {
    return this.#select("SELECT json FROM keys WHERE json ->> 'attemptHash' = ?", attemptHash);
  }

  keys({ after = "", limit, createdBy }: KeyQuery): StoredKey[] {
    if (createdBy === undefined)
      return this.#select("SELECT json FROM keys WHERE id > ? ORDER BY id LIMIT ?", after, limit);
    const query = `${MADE_BY} SELECT json FROM keys JOIN made USING (id) WHERE id > ?3 ORDER BY id LIMIT ?4`;
    return this.#select(query, createdBy, "", after, limit);
  }

  /** This is not recorded as a change: nobody has seen the key yet, so no isolate has cached that it is unknown. */
  addKey(key: StoredKey): KeyAddition {
    const stored = this.keyWithId(key.id);
    if (stored) return stored.hash === key.hash ? "added" : "taken";
    // Otherwise a request that was under way could leave a key behind, after all that its maker made was revoked.
    if (key.createdBy?.startsWith("key_") && !this.keyWithId(key.createdBy)) return "maker_revoked";
    this.#deleteLongExpired();
    if (this.sql.exec<{ keyCount: number }>("SELECT keyCount FROM head").one().keyCount >= MAX_KEYS) return "full";

    const row = [key.id, key.hash, key.scope, key.device ?? null, JSON.stringify(key)];
    this.sql.exec("INSERT INTO keys VALUES (?, ?, ?, ?, ?)", ...row);
    this.sql.exec("UPDATE head SET keyCount = keyCount + 1");
    if (key.createdBy !== undefined) new KeyMakers(this.sql).add(key.id, key.createdBy);
    if (key.expiresAt !== undefined) this.keyEnds.add(key, Date.parse(key.expiresAt));
    return "added";
  }

  removeKey(id: string): KeyRemoval {
    const key = this.keyWithId(id);
    if (!key) return { kind: "missing" };
    const otherAdmins = "keys WHERE scope = 'admin' AND id != ? AND coalesce(json ->> 'expiresAt' > ?, TRUE)";
    if (key.scope === "admin" && !this.#exists(otherAdmins, id, new Date().toISOString()))
      return { kind: "last_admin" };

    this.#deleteKey(key);
    this.keyEnds.remove(id);
    return { kind: "removed", key };
  }

  /** There may be thousands, so their sockets are left to `keyEnds`. */
  removeKeysMadeBy(id: string, sparedId: string): string[] {
    const made = this.#select<StoredKey>(`${MADE_BY} SELECT json FROM keys JOIN made USING (id)`, id, sparedId);
    for (const key of made) {
      this.#deleteKey(key);
      this.keyEnds.add(key, Date.now());
    }
    return made.map((key) => key.id);
  }

  /** Nothing, and no change, if that would leave the tenant with no admin key. */
  removeKeysOfDevice(name: string): StoredKey[] | undefined {
    const keys = this.keysOfDevice(name);
    const otherAdmins = "keys WHERE scope = 'admin' AND device IS NOT ? AND coalesce(json ->> 'expiresAt' > ?, TRUE)";
    const hasAdmin = keys.some(({ scope }) => scope === "admin");
    if (hasAdmin && !this.#exists(otherAdmins, name, new Date().toISOString())) return undefined;

    for (const { id } of keys) this.removeKey(id);
    return keys;
  }

  noteUses(uses: readonly [id: string, at: string][]): void {
    for (const use of uses)
      this.sql.exec("UPDATE keys SET json = json_set(json, '$.lastUsedAt', ?2) WHERE id = ?1", ...use);
  }

  get keyEnds(): KeyEnds {
    return new KeyEnds(this.sql);
  }

  addSignIn(record: SignInRecord): void {
    if (this.keyWithId(record.keyId)) this.#recordEnded(this.#signIns.add(record));
  }

  spendTicket(hash: string): string | undefined {
    const ticket = this.#signIns.find("ticket", hash);
    if (ticket) this.#signIns.remove(hash);
    return ticket?.keyId;
  }

  endSignIn(hash: string): void {
    this.#recordEnded(this.#signIns.remove(hash));
  }

  device(name: string): DeviceEntry | undefined {
    return this.#select<DeviceEntry>("SELECT json FROM devices WHERE name = ?", name)[0];
  }

  hasDevice(name: string): boolean {
    return (
      this.#exists("devices WHERE name = ?", name) || this.#exists("keys WHERE scope = 'device' AND device = ?", name)
    );
  }

  deviceNames({ after = "", limit }: PageRange): string[] {
    const query = `SELECT name FROM devices WHERE name > ?1
      UNION SELECT device FROM keys WHERE scope = 'device' AND device > ?1 ORDER BY 1 LIMIT ?2`;
    return Array.from(this.sql.exec<{ name: string }>(query, after, limit), ({ name }) => name);
  }

  approvalGroups(names: string[], limit: number): ApprovalGroups {
    const digest = "coalesce(json ->> 'approvalsDigest', name) AS approvalsDigest";
    const groups = `SELECT ${digest}, count(*) AS devices, min(name) AS example FROM devices
      GROUP BY 1 ORDER BY 2 DESC, 3 LIMIT ?`;
    const named = `SELECT ${digest}, 1 AS devices, name AS example FROM devices
      WHERE name IN (SELECT value FROM json_each(?))`;
    return {
      groups: this.sql.exec<ApprovalGroup>(groups, limit).toArray(),
      named: this.sql.exec<ApprovalGroup>(named, JSON.stringify(names)).toArray(),
    };
  }

  setDevice(name: string, entry: DeviceEntry | undefined): void {
    if (entry) this.sql.exec("REPLACE INTO devices VALUES (?, ?)", name, JSON.stringify(entry));
    else this.sql.exec("DELETE FROM devices WHERE name = ?", name);
    this.#recordChange("device", name);
  }

  changesSince(known: number | undefined): IdentityChanges {
    const latest = "SELECT coalesce(max(revision), 0) AS revision FROM identity_changes";
    const { revision } = this.sql.exec<{ revision: number }>(latest).one();
    if (known === undefined || known === revision || known < revision - KEPT_CHANGES) {
      return { revision, since: revision, changed: [] };
    }

    const query = "SELECT kind, id FROM identity_changes WHERE revision > ?";
    const changed = this.sql.exec<{ kind: IdentityKind; id: string }>(query, known).toArray();
    return { revision, since: known, changed };
  }

  get #signIns(): SignInStore {
    return new SignInStore(this.sql);
  }

  #deleteKey({ id, hash }: StoredKey): void {
    this.sql.exec("DELETE FROM keys WHERE id = ?", id);
    this.sql.exec("UPDATE head SET keyCount = keyCount - 1");
    new KeyMakers(this.sql).prune(id);
    this.#recordEnded([hash, ...this.#signIns.removeOfKey(id)]);
  }

  #deleteLongExpired(): void {
    const query = "SELECT json FROM keys WHERE json ->> 'expiresAt' < ? LIMIT 10";
    const before = new Date(Date.now() - EXPIRED_KEPT_MS).toISOString();
    for (const key of this.#select<StoredKey>(query, before)) this.#deleteKey(key);
  }

  #recordEnded(hashes: readonly string[]): void {
    for (const hash of hashes) this.#recordChange("key", hash);
  }

  #recordChange(kind: IdentityKind, id: string): void {
    this.sql.exec("INSERT INTO identity_changes (kind, id) VALUES (?, ?)", kind, id);
    this.sql.exec("DELETE FROM identity_changes WHERE revision <= last_insert_rowid() - ?", KEPT_CHANGES);
  }

  #exists(rows: string, ...values: string[]): boolean {
    return this.sql.exec(`SELECT 1 FROM ${rows} LIMIT 1`, ...values).toArray().length > 0;
  }

  #select<T>(query: string, ...values: SqlStorageValue[]): T[] {
    return Array.from(this.sql.exec<{ json: string }>(query, ...values), ({ json }) => JSON.parse(json));
  }
}
