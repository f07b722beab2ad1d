import { readAsyncResult } from "../../core/formats/claude-code/async-result.ts";
import type { HeldResult } from "../../protocol/claude-code.ts";
import type { Hook } from "../../protocol/hook.ts";
import type { Failure, Reply, Skip } from "../../protocol/outcome.ts";
import type { PlacesApi } from "../../protocol/places.ts";
import type { SessionFacts, SessionRef } from "../../protocol/session.ts";
import { type Env, type Erasable, objectName, type Stub } from "./env.ts";

export interface ClaimLimits {
  /** How long the claim may wait for its turn. */
  waitMs: number;
  /** A run that is not settled within this time counts as failed. */
  holdMs: number;
}

export interface SessionApi extends Erasable, PlacesApi {
  /** Adds to what is known of the session. */
  learn(facts: SessionFacts): Promise<void>;
  facts(): Promise<SessionFacts>;

  /** Whether this claim may run a `once` hook. While another claim holds it, waits to see how that run ends. */
  claimOnce(hookId: string, claimId: string, limits: ClaimLimits): Promise<boolean>;
  settleOnce(hookId: string, claimId: string, succeeded: boolean): Promise<void>;
  /** Takes back the success of a command that went to the background, and has now failed. */
  reopenOnce(hookId: string): Promise<void>;

  /** Returns the notices that the session has not had yet, and counts them as told. */
  tell(notices: string[]): Promise<string[]>;

  /** Keeps a result for the next turn, or for the waiter. An id that was seen before is ignored. */
  hold(id: string, result: HeldResult): Promise<void>;
  /** Removes and returns the oldest results that fit into this many characters. */
  takeHeld(maxChars: number): Promise<HeldResult[]>;
}

export function sessionOf(env: Env, { tenantId, sender, sessionId }: SessionRef): Stub<SessionApi> {
  return env.SESSION.getByName(objectName(tenantId, sender, sessionId));
}

/** Passes on whatever an async command had to say. Calling it again with the same id does no harm. */
export async function reportAsyncResult(
  env: Env,
  session: SessionRef,
  hook: Hook,
  result: Reply | Failure | Skip,
  id: string,
): Promise<void> {
  const held = readAsyncResult(hook, result);
  if (held) await sessionOf(env, session).hold(id, held);
}
