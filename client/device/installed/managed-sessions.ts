import type { AgentEvent } from "../../../shared/core/agents/agent.ts";
import { KEPT_UP_TO_DATE, MANAGED } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { cached } from "../../../shared/util/cached.ts";
import { byDeadline } from "../../../shared/util/deadline.ts";
import { Lru } from "../../../shared/util/lru.ts";
import { AGENTS } from "../../agents/index.ts";
import { isManaged } from "../../agents/script/managed.ts";
import type { ConnectionRef } from "../../base/connections.ts";

/** The client starts both forwarders together, and the managed one is the slower. */
const TWIN_WAIT_MS = 500;
/** Every client writes the id ahead of anything large. */
const SESSION_ID = /"session_?id":\s*"([^"]+)"/i;

/** Whether the managed forwarder of one event has called in one session. */
class Twin {
  hasCalled = false;
  #end = (): void => {};
  /** Settles when the managed forwarder calls, or once it is clear that it will not. */
  readonly awaited = byDeadline(new Promise<void>((resolve) => (this.#end = resolve)), Date.now() + TWIN_WAIT_MS);

  called(): void {
    this.hasCalled = true;
    this.#end();
  }
}

/**
 * Where a user's forwarders and an administrator's both fire, an event is judged once. No file shows that a session
 * runs the managed ones, so the user's stand aside only in a session that has been seen to.
 */
export class ManagedSessions {
  readonly #twins = new Lru<string, Twin>(10_000);

  constructor(private readonly connection: ConnectionRef) {}

  /** Whether a managed forwarder brings this same event. */
  async isCopy({ agent, name }: AgentEvent, headers: Pick<Headers, "get">, start: Buffer): Promise<boolean> {
    const origin = headers.get(HEADER.forwarders);
    if (origin !== MANAGED && origin !== KEPT_UP_TO_DATE) return false;
    const wiring = AGENTS.find((each) => each.name === agent)?.wiring;
    if (!wiring || !isManaged(wiring, this.connection)) return false;
    const sessionId = SESSION_ID.exec(start.toString())?.[1];
    if (sessionId === undefined || !wiring.events.some((event) => event.name === name)) return false;

    const twin = cached(this.#twins, `${agent} ${name} ${sessionId}`, () => new Twin());
    if (origin === MANAGED) twin.called();
    await twin.awaited;
    return origin !== MANAGED && twin.hasCalled;
  }
}
