import type { SignInRecord } from "../../../shared/platform/objects/tenant.ts";

/**
 * A key that makes more than this loses its oldest.
 * @limit Tenants: Sign-ins to the console for one key
 */
const MAX_PER_KEY = 100;

/** The tickets and sign-ins that stand for a tenant's admin keys. Each removal returns the hashes that it ended. */
export class SignInStore {
  constructor(private readonly sql: SqlStorage) {}

  find(kind: SignInRecord["kind"], hash: string): SignInRecord | undefined {
    const query = "SELECT * FROM sign_ins WHERE hash = ? AND kind = ? AND expiresAtMs > ?";
    return this.sql.exec<SignInRecord>(query, hash, kind, Date.now()).toArray()[0];
  }

  add({ hash, kind, keyId, expiresAtMs }: SignInRecord): string[] {
    this.sql.exec("DELETE FROM sign_ins WHERE keyId = ? AND expiresAtMs <= ?", keyId, Date.now());
    this.sql.exec("INSERT OR IGNORE INTO sign_ins VALUES (?, ?, ?, ?)", hash, kind, keyId, expiresAtMs);
    const surplus = "SELECT rowid FROM sign_ins WHERE keyId = ? AND kind = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?";
    return this.#remove(`rowid IN (${surplus})`, keyId, kind, MAX_PER_KEY);
  }

  remove(hash: string): string[] {
    return this.#remove("hash = ?", hash);
  }

  removeOfKey(keyId: string): string[] {
    return this.#remove("keyId = ?", keyId);
  }

  #remove(condition: string, ...values: SqlStorageValue[]): string[] {
    const rows = this.sql.exec<{ hash: string }>(`DELETE FROM sign_ins WHERE ${condition} RETURNING hash`, ...values);
    return Array.from(rows, ({ hash }) => hash);
  }
}
