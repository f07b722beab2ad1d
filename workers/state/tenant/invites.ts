import { randomBytes } from "node:crypto";
import type { JoinRequest, JoinResult, PageRange } from "../../../shared/platform/objects/tenant.ts";
import type { Invite, StoredInvite } from "../../../shared/protocol/invite.ts";
import { hasExpired } from "../../../shared/protocol/key-format.ts";
import { INVITE_LIMITS } from "../../../shared/protocol/limits.ts";
import { IdentityStore } from "./identities.ts";
import { KeyMakers } from "./key-makers.ts";
import { TemporaryDevices } from "./temporary-devices.ts";

/** How long an expired invite stays listed. */
const KEPT_MS = 30 * 86_400_000;

/** A tenant's invites, each of which gives some machines their own keys. */
export class InviteStore {
  readonly #identities: IdentityStore;

  constructor(private readonly sql: SqlStorage) {
    this.#identities = new IdentityStore(sql);
  }

  add(invite: StoredInvite): "added" | "full" {
    this.sql.exec("DELETE FROM invites WHERE expiresAt < ?", new Date(Date.now() - KEPT_MS).toISOString());
    const { count } = this.sql.exec<{ count: number }>("SELECT count(*) AS count FROM invites").one();
    if (count >= INVITE_LIMITS.count) return "full";
    this.#save(invite);
    return "added";
  }

  list({ after = "", limit }: PageRange): Invite[] {
    return this.#select("id > ? ORDER BY id LIMIT ?", after, limit).map((invite) => this.#show(invite));
  }

  withHash(hash: string): Invite | undefined {
    const [invite] = this.#select("hash = ?", hash);
    return invite && this.#show(invite);
  }

  remove(id: string): boolean {
    return this.sql.exec("DELETE FROM invites WHERE id = ? RETURNING id", id).toArray().length > 0;
  }

  /**
   * Spends one use, and stores the keys under a name that no other key has. The answer to an attempt may get lost, so
   * a repeat replaces that attempt's keys, and spends nothing.
   */
  join({ hash, attemptHash, keys, machine, graceSeconds }: JoinRequest): JoinResult {
    const [invite] = this.#select("hash = ?", hash);
    if (!invite) return { kind: "refused" };

    const { state } = this.#show(invite);
    const earlier = this.#identities.keysOfAttempt(attemptHash);
    // With one of its keys revoked, a machine gets no way back in.
    const repeated = earlier.length === keys.length ? earlier[0]?.device : undefined;
    if (repeated === undefined && state !== "open") return { kind: "refused", state };

    const device = repeated ?? this.#freeName(invite, machine);
    const labels = { device, attemptHash, name: `Invite ${invite.name}` };
    if (keys.some((key) => this.#identities.addKey({ ...key, ...labels }) !== "added")) {
      for (const { id } of keys) this.#identities.removeKey(id);
      return { kind: "full" };
    }
    for (const { id } of earlier) if (!keys.some((key) => key.id === id)) this.#identities.removeKey(id);
    if (repeated !== undefined) return { kind: "joined", device };

    this.#save({ ...invite, used: invite.used + 1 });
    new KeyMakers(this.sql).add(invite.id, invite.createdBy);
    if (graceSeconds !== undefined) new TemporaryDevices(this.sql).add(device, graceSeconds * 1000, Date.now());
    return { kind: "joined", device };
  }

  /** The machine never chooses the whole name, since a name gets the events and the hooks that are meant for it. */
  #freeName({ name, uses }: StoredInvite, machine: string | undefined): string {
    const isTaken = (device: string): boolean =>
      this.#identities.hasDevice(device) || this.#identities.keysOfDevice(device).length > 0;
    if (uses === 1 && !isTaken(name)) return name;

    for (;;) {
      const device = [name, machine, randomBytes(2).toString("hex")].filter(Boolean).join("-");
      if (!isTaken(device)) return device;
    }
  }

  #show({ hash: _, ...invite }: StoredInvite): Invite {
    if (invite.used >= invite.uses) return { ...invite, state: "used" };
    if (Date.parse(invite.expiresAt) <= Date.now()) return { ...invite, state: "expired" };
    const maker = this.#identities.keyWithId(invite.createdBy);
    return { ...invite, state: maker && !hasExpired(maker, Date.now()) ? "open" : "orphaned" };
  }

  #save(invite: StoredInvite): void {
    const row = [invite.id, invite.hash, invite.expiresAt, JSON.stringify(invite)];
    this.sql.exec("REPLACE INTO invites VALUES (?, ?, ?, ?)", ...row);
  }

  #select(condition: string, ...values: SqlStorageValue[]): StoredInvite[] {
    const rows = this.sql.exec<{ json: string }>(`SELECT json FROM invites WHERE ${condition}`, ...values);
    return Array.from(rows, ({ json }) => JSON.parse(json));
  }
}
