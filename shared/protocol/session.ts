import type { AgentName } from "./agent.ts";

/** SessionEnd is no reason to forget a session, because it can be resumed. Only time is. */
export const SESSION_IDLE_MS = 7 * 86_400_000;
/** How many of the notices that a session was told it remembers. */
export const MAX_TOLD = 500;

/** A session is a tenant, a sender and the agent's own session id. */
export interface SessionRef {
  tenantId: string;
  /** The key's device name, else `key/` and the key's id. No device name holds a slash. */
  sender: string;
  sessionId: string;
}

/** Picks sessions within a tenant. Without a sender, it picks every sender's session of that id. */
export interface SessionSelector {
  sessionId: string;
  sender?: string | undefined;
}

/** What payloads leave out, and an agent's forwarders supply. */
export interface StatedFacts {
  agent?: AgentName;
  projectRoot?: string;
  home?: string;
  headless?: boolean;
}

/** What the judge of an event knows of its session. */
export interface SessionFacts extends StatedFacts {
  /** A path with its symbolic links followed. Only the session's own machine can say. */
  realPath?: ((path: string) => string) | undefined;
}

export function senderOf(key: { id: string; device?: string | undefined }): string {
  return key.device ?? `key/${key.id}`;
}

export function deviceOf({ sender }: Pick<SessionRef, "sender">): string | undefined {
  return sender.includes("/") ? undefined : sender;
}

/** For one event's claim on a `once` hook. */
export interface ClaimLimits {
  /** How long the claim may wait for its turn. */
  waitMs: number;
  /** A run that is not settled within this time counts as failed. */
  holdMs: number;
}

/** What a background hook said after its event had been answered. */
export interface HeldResult {
  /** For the model. Empty once a waiter has delivered it. */
  text: string;
  /** Whether it should wake an idle session. */
  wakes: boolean;
  /** For the user. */
  summary?: string | undefined;
}
