import type { Notice } from "../../protocol/outcome.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import { logFailure } from "../../util/log.ts";
import type { AgentEvent } from "../agents/agent.ts";
import { AGENTS } from "../agents/index.ts";
import type { OnceStore } from "../engine/step.ts";
import type { Effect } from "../formats/effects.ts";
import type { Verdict } from "../formats/format.ts";
import { blocksOrStops } from "../formats/recorded.ts";
import type { AcceptedEvent } from "./event.ts";
import type { JudgePorts, SessionStore } from "./ports.ts";

/** A session's store that takes longer than this is stuck, and the event goes on without it. */
const STORE_WAIT_MS = 3000;
/** How long past its timeout a `once` hook may keep its claim. */
const CLAIM_GRACE_MS = 5000;

/**
 * One event's way to its session. Nothing here calls the store unless it has to. Trouble with the store must not cost
 * a verdict, so each use says what holds without it.
 */
export class SessionState {
  readonly #event: AcceptedEvent;
  readonly #ports: JudgePorts;

  constructor(event: AcceptedEvent, ports: JudgePorts) {
    this.#event = event;
    this.#ports = ports;
  }

  readonly once: OnceStore = {
    claim: ({ id, timeoutMs }) => {
      // Half of the time is kept for the hook itself, which runs if the claim cannot be settled.
      const waitMs = (this.#event.deadlineAtMs - this.#ports.clock.now()) / 2;
      const limits = { waitMs, holdMs: timeoutMs + CLAIM_GRACE_MS };
      return this.#ask((session) => session.claimOnce(id, this.#event.traceId, limits), true, waitMs);
    },
    finish: ({ id }, succeeded) =>
      this.#ask((session) => session.settleOnce(id, this.#event.traceId, succeeded), undefined),
  };

  async facts(): Promise<SessionFacts> {
    const stated = this.#statedFacts();
    const known = stated.projectRoot ? {} : await this.#ask<SessionFacts>((session) => session.facts(), {});
    return {
      projectRoot: stated.projectRoot ?? known.projectRoot,
      home: stated.home ?? known.home,
      // In a terminal `defer` lets the tool run, so neither source is believed alone. A headless session can be resumed
      // in a terminal, and a terminal can inherit the entry point of a headless client that started it.
      headless: stated.headless && known.headless !== false,
      realPath: this.#ports.realPath,
    };
  }

  /** Keeps what an event that announces its session says, for the later events that do not. */
  learn(): Promise<void> | undefined {
    const { source, session } = this.#event;
    if (!AGENTS[source.agent].announcesSession?.(source) || session.sessionId === "") return undefined;
    const facts = { ...this.#statedFacts(), agent: source.agent };
    return facts.projectRoot ? this.#ask((store) => store.learn(facts), undefined) : undefined;
  }

  /** The notices that the session's user has not had yet. */
  async untold(notices: readonly Notice[]): Promise<Effect[]> {
    const { source, session } = this.#event;
    const name = notices.length > 0 ? carrierOfNotices(source) : undefined;
    // An answer that cannot carry a notice must not use up its one telling.
    if (!name) return [];

    const keyOf = ({ key, text }: Notice): string => key ?? text;
    const keys = notices.map(keyOf);
    const fresh = session.sessionId === "" ? keys : await this.#ask((store) => store.tell(keys), keys);
    return notices
      .filter((notice) => notice.repeats || fresh.includes(keyOf(notice)))
      .map(({ text }) => ({
        name,
        value: name === "systemMessage" ? text : `Tell the user this from Hookyard: ${text}`,
      }));
  }

  /** Nothing if the store could not say. */
  count(name: string): Promise<number | undefined> {
    return this.#ask((store) => store.count(name), undefined);
  }

  /** False if it could not be stored. */
  setCount(name: string, count: number): Promise<boolean> {
    return this.#ask((store) => store.setCount(name, count).then(() => true), false);
  }

  /** Whether background hooks may have said something that this answer should carry. */
  expectsHeld(verdict: Verdict): boolean {
    const { source, policy, deviceHooks } = this.#event;
    if (!source.row.takesHeldResults || blocksOrStops(verdict)) return false;
    // Any command can go into the background, by printing `{"async":true}` first.
    return policy.activeHooks(deviceHooks).some(({ handler }) => handler.type === "command");
  }

  /** What does not fit beside the verdict's own context waits for the next turn. */
  async takeHeld({ effects }: Verdict): Promise<Effect[]> {
    const { plan, traceId } = this.#event;
    const { background } = plan.format;
    if (!background) return [];

    const results = await this.#ask((store) => store.takeHeld(background.roomChars(effects), traceId), undefined);
    // A call that was given up may still take them.
    if (!results) void this.returnHeld();
    return background.toEffects(results ?? []);
  }

  /** For an answer that did not reach the agent. Its held results go to the next turn. */
  async returnHeld(): Promise<void> {
    const { clock, withSession } = this.#ports;
    const { traceId } = this.#event;
    await withSession((store) => store.returnHeld(traceId), clock.now() + 10 * STORE_WAIT_MS).catch(this.#logTrouble);
  }

  #statedFacts(): SessionFacts {
    const { source, headers, translation } = this.#event;
    return AGENTS[source.agent].factsIn(headers, translation?.native);
  }

  async #ask<Result>(
    use: (session: SessionStore) => Promise<Result>,
    otherwise: Result,
    waitMs?: number,
  ): Promise<Result> {
    const nowMs = this.#ports.clock.now();
    const allowedMs = waitMs ?? Math.min(STORE_WAIT_MS, (this.#event.answerByMs - nowMs) / 2);
    try {
      return await this.#ports.withSession(use, nowMs + allowedMs);
    } catch (error) {
      this.#logTrouble(error);
      return otherwise;
    }
  }

  readonly #logTrouble = (error: unknown): void => {
    const { session, traceId } = this.#event;
    logFailure("session.unavailable", { tenantId: session.tenantId, traceId }, error);
  };
}

/** Where a client shows its user no message, the model is asked to, unless that would keep it from stopping. */
function carrierOfNotices(source: AgentEvent): "systemMessage" | "additionalContext" | undefined {
  const { effects } = AGENTS[source.agent].obeys(source, {});
  if (!source.row.effects.includes("systemMessage")) return undefined;
  if (effects.includes("systemMessage")) return "systemMessage";
  return effects.includes("additionalContext") && !source.canLoop ? "additionalContext" : undefined;
}
