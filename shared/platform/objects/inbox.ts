import type { StoredMessage, StoredMessageQuery, StoredMessageSummary } from "../../protocol/inbound.ts";
import type { Page } from "../../protocol/page.ts";
import type { SessionSelector } from "../../protocol/session.ts";
import { type Erasable, type Namespace, objectName, type Stub } from "./object.ts";

export interface InboxBinding {
  INBOX: Namespace<InboxApi>;
}

/** The inbound messages that a tenant's pre-processor chose to store. They stay until they are deleted. */
export interface InboxApi extends Erasable {
  /** Returns the message's id, which is the earlier one for a repeated key. Returns nothing if the inbox is full. */
  store(message: StoredMessage, idempotencyKey: string | null): Promise<string | undefined>;
  /** Newest first. */
  list(query: StoredMessageQuery): Promise<Page<StoredMessageSummary>>;
  find(id: string): Promise<StoredMessage | undefined>;
  /** Whether there was such a message. */
  remove(id: string): Promise<boolean>;
  eraseSession(session: SessionSelector): Promise<void>;
}

export function inboxOf(env: InboxBinding, tenantId: string): Stub<InboxApi> {
  return env.INBOX.getByName(objectName(tenantId));
}
