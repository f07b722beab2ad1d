import type { Migration } from "../stored-object.ts";
import type { Cipher } from "./store.ts";

const POLICY_SCHEMA = `CREATE TABLE head (revision INTEGER NOT NULL, version INTEGER NOT NULL);
   INSERT INTO head VALUES (0, 0);
   CREATE TABLE entries (key TEXT PRIMARY KEY, sealed TEXT NOT NULL);
   CREATE TABLE versions (version INTEGER PRIMARY KEY, at TEXT NOT NULL, keyId TEXT NOT NULL, summary TEXT NOT NULL);
   CREATE TABLE changes (version INTEGER, key TEXT, before TEXT, after TEXT, PRIMARY KEY (version, key));`;

/** A key is one JSON value, so that it can gain fields. The other columns are what it is looked up by. */
const IDENTITY_SCHEMA = `
  CREATE TABLE keys (
    id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, scope TEXT NOT NULL, device TEXT, json TEXT NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX keys_by_scope ON keys (scope, device);
  CREATE TABLE devices (name TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE identity_changes (revision INTEGER PRIMARY KEY, kind TEXT NOT NULL, id TEXT NOT NULL);
  ALTER TABLE head ADD COLUMN keyCount INTEGER NOT NULL DEFAULT 0;`;

const SIGN_IN_SCHEMA = `
  CREATE TABLE sign_ins (hash TEXT PRIMARY KEY, kind TEXT NOT NULL, keyId TEXT NOT NULL, expiresAtMs INTEGER NOT NULL);
  CREATE INDEX sign_ins_by_key ON sign_ins (keyId, kind);`;

const CREATED_ID_SCHEMA = `
  CREATE TABLE created_ids (idempotencyKey TEXT PRIMARY KEY, id TEXT NOT NULL, atMs INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX created_ids_by_age ON created_ids (atMs);`;

/** See `KeyMakers` and `KeyEnds`. */
const KEY_LIFE_SCHEMA = `
  CREATE TABLE key_makers (id TEXT PRIMARY KEY, makerId TEXT NOT NULL) WITHOUT ROWID;
  CREATE INDEX key_makers_by_maker ON key_makers (makerId);
  CREATE TABLE key_ends (keyId TEXT PRIMARY KEY, device TEXT NOT NULL, atMs INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX key_ends_by_time ON key_ends (atMs);
  CREATE INDEX keys_by_expiry ON keys (json ->> 'expiresAt') WHERE json ->> 'expiresAt' IS NOT NULL;`;

/** See `InviteStore` and `TemporaryDevices`. */
const INVITE_SCHEMA = `
  CREATE TABLE invites (
    id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, expiresAt TEXT NOT NULL, json TEXT NOT NULL
  ) WITHOUT ROWID;
  CREATE TABLE temporary_devices (
    name TEXT PRIMARY KEY, everyMs INTEGER NOT NULL, absences INTEGER NOT NULL, checkAtMs INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX temporary_devices_by_check ON temporary_devices (checkAtMs);
  CREATE INDEX keys_by_device ON keys (device);
  CREATE INDEX keys_by_attempt ON keys (json ->> 'attemptHash') WHERE json ->> 'attemptHash' IS NOT NULL;`;

/** See `Fleet` and `AlertStore`. */
const MONITOR_SCHEMA = `
  CREATE TABLE machines (name TEXT PRIMARY KEY, report TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE alerts (
    id TEXT PRIMARY KEY, scope TEXT NOT NULL, json TEXT NOT NULL, isRaised INTEGER NOT NULL, hasEnded INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX alerts_by_scope ON alerts (scope);
  CREATE INDEX alerts_to_tell ON alerts (id) WHERE NOT isRaised OR hasEnded;`;

export function tenantMigrations(cipher: Cipher): Migration[] {
  return [
    POLICY_SCHEMA,
    IDENTITY_SCHEMA,
    (sql) => moveIdentities(sql, cipher),
    SIGN_IN_SCHEMA,
    CREATED_ID_SCHEMA,
    KEY_LIFE_SCHEMA,
    INVITE_SCHEMA,
    MONITOR_SCHEMA,
  ];
}

/** The first schema kept keys and devices among the policy's encrypted entries. They were never in its history. */
function moveIdentities(sql: SqlStorage, cipher: Cipher): void {
  const take = (part: string): string[] => {
    const rows = sql.exec<{ sealed: string }>("DELETE FROM entries WHERE key GLOB ? RETURNING sealed", `${part}/*`);
    return Array.from(rows, ({ sealed }) => cipher.unseal(sealed));
  };

  for (const json of take("keys")) {
    sql.exec("INSERT INTO keys VALUES (?1 ->> 'id', ?1 ->> 'hash', ?1 ->> 'scope', ?1 ->> 'device', ?1)", json);
  }
  for (const json of take("devices")) {
    const { id: name, ...entry } = JSON.parse(json);
    sql.exec("INSERT INTO devices VALUES (?, ?)", name, JSON.stringify({ name, ...entry }));
  }
  sql.exec("UPDATE head SET keyCount = (SELECT count(*) FROM keys), revision = revision + 1");
}
