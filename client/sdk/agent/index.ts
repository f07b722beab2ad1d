import { Conversation } from "./conversation.ts";
import type { NoticeEvent, Notices } from "./events.ts";
import { Gateway } from "./gateway.ts";
import type { ConversationOptions, HookyardOptions } from "./options.ts";

export type { Conversation } from "./conversation.ts";
export { Blocked, SendError, type TurnResult } from "./errors.ts";
export type * from "./events.ts";
export type { InboundHandlers, InboundResult, Tool } from "./inbound.ts";
export { type ModelCall, type ModelOptions, type ModelReply, type ModelRequest, textOf } from "./model.ts";
export type * from "./options.ts";

const FLUSH_TIMEOUT_MS = 10_000;

/**
 * Puts an agent under a tenant's hooks.
 *
 * @example
 * const hookyard = new Hookyard({ agentId: "support" });
 * const chat = hookyard.conversation();
 * const ask = chat.model((request) => anthropic.messages.create(request));
 * const { text } = await chat.turn(typed, async (question) => textOf(await ask(requestFor(question))));
 */
export class Hookyard {
  readonly #gateway: Gateway;

  constructor(options: HookyardOptions) {
    this.#gateway = new Gateway(options);
  }

  conversation(options: ConversationOptions = {}): Conversation {
    return new Conversation(this.#gateway, options);
  }

  /** Sends an event that cannot block and belongs to no conversation. It returns at once, and never throws. */
  emit<Event extends NoticeEvent>(event: Event, fields?: Notices[Event]): void {
    this.#gateway.tell(event, fields ?? {});
  }

  /** Waits for the events that were emitted so far. False if time ran out, or one was given up since the last flush. */
  flush(timeoutMs: number = FLUSH_TIMEOUT_MS): Promise<boolean> {
    return this.#gateway.notices.flush(timeoutMs);
  }
}
