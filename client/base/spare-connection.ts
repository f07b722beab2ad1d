import type { Agent } from "node:http";
import { agentFor, poolFor } from "./proxy.ts";

/** Servers close an idle connection unannounced, some after 5 s, and a write is not safe to send again. */
const FRESH_MS = 1000;

let isReusing = false;
let spare: { origin: string; agent: Agent; sinceMs: number } | undefined;

/** For a command, whose requests follow each other closely. A new connection costs each two more round trips. */
export function reuseConnections(): void {
  isReusing = true;
}

/** The `agent` option for one request: the connection that has just carried another, or else a new one. */
export function takeConnection(url: URL): Agent | false {
  if (!isReusing) return agentFor(url);
  const last = spare;
  spare = undefined;
  // The pool's own timer does not run while the process is blocked or the machine sleeps.
  if (last?.origin === url.origin && Date.now() - last.sinceMs < FRESH_MS) return last.agent;
  return poolFor(url.href, { keepAlive: true, timeout: FRESH_MS });
}

/** Only after a success, since a server that refuses a request may close without reading all of it. */
export function keepConnection({ origin }: URL, agent: Agent | false): void {
  if (isReusing && agent) spare = { origin, agent, sinceMs: Date.now() };
}
