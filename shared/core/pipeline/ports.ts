import type { JsonDocument } from "../../protocol/document.ts";
import type { GatewayError } from "../../protocol/errors.ts";
import type { Hook } from "../../protocol/hook.ts";
import type { StoredMessage } from "../../protocol/inbound.ts";
import type { Notice } from "../../protocol/outcome.ts";
import type { ClaimLimits, HeldResult, SessionFacts, StatedFacts } from "../../protocol/session.ts";
import type { VerdictNote } from "../../protocol/spool.ts";
import type { HookRun } from "../../protocol/trace.ts";
import type { Clock } from "../../util/clock.ts";
import type { Invoke } from "../engine/call.ts";
import type { Scrub } from "../privacy/scrub.ts";

/** All that judging one event needs from outside. Each judge has its own way to provide it. */
export interface JudgePorts {
  clock: Clock;
  invoke: Invoke;
  scrub: Scrub;
  /** Runs `use` on the event's session, and fails at the deadline at the latest. `use` may be run again. */
  withSession<Result>(use: (session: SessionStore) => Promise<Result>, deadlineAtMs: number): Promise<Result>;
  /** Returns once each hook's delivery is on disk. `verdict` is given for `afterVerdict` hooks. */
  storeDeliveries(hooks: readonly Hook[], payload: JsonDocument, verdict?: VerdictNote): Promise<Stored>;
  /** Keeps an inbound message. Returns its id, or nothing if there is no room. */
  storeMessage(message: StoredMessage): Promise<string | undefined>;

  /** What the judge itself has to tell each session's user. */
  notices?: readonly Notice[];
  /** Set where the session's files can be seen. */
  realPath?: SessionFacts["realPath"];
  /** Whether the call would read the keys of the session's device, or change its state. */
  isGuarded?: ((payload: JsonDocument, facts: SessionFacts) => boolean) | undefined;
}

export interface Stored {
  /** One for each hook. */
  runs: HookRun[];
  /** Why nothing was stored. */
  refusal?: GatewayError | undefined;
}

/** What one session remembers between its events. */
export interface SessionStore {
  /** Adds to what is known of the session. */
  learn(facts: StatedFacts): Promise<void>;
  facts(): Promise<StatedFacts>;

  /** Whether this claim may run a `once` hook. While another claim holds it, waits to see how that run ends. */
  claimOnce(hookId: string, claimId: string, limits: ClaimLimits): Promise<boolean>;
  settleOnce(hookId: string, claimId: string, succeeded: boolean): Promise<void>;

  /** A number that the session keeps under a name. It is 0 until it is set. */
  count(name: string): Promise<number>;
  setCount(name: string, count: number): Promise<void>;

  /** Returns the keys of the notices that the session has not had yet, and counts them as told. */
  tell(keys: string[]): Promise<string[]>;

  /**
   * The oldest held results that fit into this many characters, for the answer of this id. They are not offered to
   * another answer unless `returnHeld` is called.
   */
  takeHeld(maxChars: number, answerId: string): Promise<HeldResult[]>;
  /** Takes back what an answer was given, because the agent did not get it. */
  returnHeld(answerId: string): Promise<void>;
}
