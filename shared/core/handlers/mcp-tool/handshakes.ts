import { Lru } from "../../../util/lru.ts";
import type { HandlerContext } from "../handler.ts";
import type { Endpoint, Handshake } from "../sdk/mcp-transport.ts";
import type { RequestGuard } from "../sdk/requests.ts";

/** A handshake that is done or under way. */
export interface Connection {
  /** Set once it is done. */
  handshake?: Handshake;
  ready: Promise<Handshake>;
  begunAtMs: number;
  /** Makes the next call shake hands again. */
  forget(): void;
}

const MAX_KEY_CHARS = 1_000_000;
const connections = new Lru<string, Connection>(MAX_KEY_CHARS);

/**
 * This isolate's connection to a tenant's server. Events that come while it is being made share it, and it goes on
 * when the event that began it has stopped waiting.
 */
export function connectionTo(
  endpoint: Endpoint,
  timeoutMs: number,
  guard: RequestGuard,
  context: HandlerContext,
): Connection {
  const key = JSON.stringify([context.session.tenantId, endpoint]);
  const known = connections.get(key);
  // A handshake never settles if the invocation that began it was ended.
  if (known && (known.handshake || context.clock.now() < known.begunAtMs + timeoutMs)) return known;

  const connection: Connection = {
    ready: context.loadMcpClient().then(({ shakeHands }) => shakeHands(endpoint, guard, timeoutMs)),
    begunAtMs: context.clock.now(),
    forget: () => connections.get(key) === connection && connections.delete(key),
  };
  connections.set(key, connection, key.length);

  const keep = (handshake: Handshake): void => {
    connection.handshake = handshake;
  };
  context.waitUntil(connection.ready.then(keep, connection.forget));
  return connection;
}
