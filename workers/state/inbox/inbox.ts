import type { InboxApi } from "../../../shared/platform/objects/inbox.ts";
import {
  MAX_INBOX_BYTES,
  type StoredMessage,
  type StoredMessageQuery,
  type StoredMessageSummary,
} from "../../../shared/protocol/inbound.ts";
import type { Page } from "../../../shared/protocol/page.ts";
import type { SessionSelector } from "../../../shared/protocol/session.ts";
import { TextSearch } from "../../../shared/util/search-text.ts";
import { ErasedSessions } from "../erased-sessions.ts";
import { overwriteRemains, zeros } from "../remains.ts";
import { StoredObject } from "../stored-object.ts";

/** Sorts after every id. */
const NEWEST = "~";
/** What one search may read. Locally, events wait while it does. */
const SEARCH_CHARS = 2_000_000;

type Row = { id: string; summary: string; payload: string };

export class Inbox extends StoredObject implements InboxApi {
  protected readonly kind = "INBOX";
  protected readonly maxBytes: number = MAX_INBOX_BYTES;
  protected readonly migrations = [
    // The payload comes last, so that a list reads none of its pages.
    `CREATE TABLE messages (
       id TEXT PRIMARY KEY,
       sender TEXT NOT NULL,
       session_id TEXT NOT NULL,
       idempotency_key TEXT,
       source TEXT,
       summary TEXT NOT NULL,
       payload TEXT NOT NULL
     );
     CREATE UNIQUE INDEX messages_by_session ON messages (session_id, sender, idempotency_key);
     CREATE INDEX messages_by_source ON messages (source, id);`,
  ];

  readonly #erased = new ErasedSessions(this.ctx.storage.kv);

  async store({ payload, ...summary }: StoredMessage, idempotencyKey: string | null): Promise<string | undefined> {
    await this.room.require();
    const { id, sender, sessionId, source = null, payloadBytes } = summary;
    if (this.#erased.covers(summary)) return id;

    const [earlier] = this.sql.exec<{ id: string }>(
      "SELECT id FROM messages WHERE sender = ? AND session_id = ? AND idempotency_key = ?",
      ...[sender, sessionId, idempotencyKey],
    );
    if (earlier) return earlier.id;
    if (this.sql.databaseSize + payloadBytes > this.maxBytes) return undefined;

    this.sql.exec(
      "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)",
      ...[id, sender, sessionId, idempotencyKey, source, JSON.stringify(summary), payload],
    );
    return id;
  }

  async list({ cursor = NEWEST, limit, source, text }: StoredMessageQuery): Promise<Page<StoredMessageSummary>> {
    if (this.isEmpty) return { data: [] };

    const search = text === undefined ? undefined : new TextSearch(text);
    const [filter, ...values] = source === undefined ? [""] : ["source = ? AND", source];
    const query = `SELECT id, summary, ${search ? "payload" : "'' AS payload"} FROM messages
      WHERE ${filter} id < ? ORDER BY id DESC LIMIT 1`;
    const before = (id: string): Row | undefined => this.sql.exec<Row>(query, ...values, id).toArray()[0];

    const data: StoredMessageSummary[] = [];
    let readChars = 0;
    for (let last = cursor, row = before(last); row; last = row.id, row = before(last)) {
      if (data.length === limit || readChars > SEARCH_CHARS) return { data, nextCursor: last };
      const summary: StoredMessageSummary = JSON.parse(row.summary);
      if (!search || search.isIn(row.payload) || search.isIn(summary.reason)) data.push(summary);
      readChars += row.summary.length + row.payload.length;
    }
    return { data };
  }

  async find(id: string): Promise<StoredMessage | undefined> {
    if (this.isEmpty) return undefined;
    const [row] = this.sql.exec<{ summary: string; payload: string }>(
      "SELECT summary, payload FROM messages WHERE id = ?",
      id,
    );
    return row && { ...JSON.parse(row.summary), payload: row.payload };
  }

  async remove(id: string): Promise<boolean> {
    return !this.isEmpty && this.#wipe("id = ?", id);
  }

  async eraseSession({ sessionId, sender }: SessionSelector): Promise<void> {
    this.#wipe("session_id = ? AND sender = coalesce(?, sender)", sessionId, sender ?? null);
    this.#erased.add({ sessionId, sender }, Date.now());
  }

  /** Overwrites and deletes the messages that meet the condition. Returns whether there were any. */
  #wipe(condition: string, ...values: SqlStorageValue[]): boolean {
    const bytesBefore = this.sql.databaseSize;
    this.sql.exec(`UPDATE messages SET ${zeros("summary", "payload")} WHERE ${condition}`, ...values);
    const foundAny = this.sql.exec(`DELETE FROM messages WHERE ${condition}`, ...values).rowsWritten > 0;
    if (foundAny) overwriteRemains(this.ctx.storage, { tables: ["messages"], bytesBefore });
    return foundAny;
  }
}
