import { posix } from "node:path";
import type { Plan } from "../../shared/core/engine/plan.ts";
import type { OnceStore } from "../../shared/core/engine/step.ts";
import { digestWithoutGates, factsIn, STALE_NOTICE } from "../../shared/core/formats/claude-code/forwarder.ts";
import { planForwarding } from "../../shared/core/formats/claude-code/forwarding-plan.ts";
import { MAX_TEXT_CHARS } from "../../shared/core/formats/claude-code/join.ts";
import type { Effect, Verdict } from "../../shared/core/formats/dialect.ts";
import type { Stub } from "../../shared/platform/objects/env.ts";
import { type SessionApi, sessionOf } from "../../shared/platform/objects/session.ts";
import { activeHooks } from "../../shared/platform/tenancy/active-hooks.ts";
import type { HeldResult } from "../../shared/protocol/claude-code.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import type { SessionFacts } from "../../shared/protocol/session.ts";
import type { IncomingEvent } from "./event.ts";

/** One event's way to its session. Nothing here calls the Session object unless it has to. */
export interface SessionState {
  facts(): Promise<SessionFacts>;
  once: OnceStore;
  /** Called for every event before its answer. Adds results held for this turn, and drops notices already told. */
  complete(verdict: Verdict, notices: string[]): Promise<{ verdict: Verdict; notices: string[] }>;
}

/** What a sender's hooks, on all events together, ask of its sessions. */
interface Needs {
  forwardersDigest: string;
  /** Any command can go into the background, by printing `{"async":true}` first. */
  hasCommands: boolean;
  watchedNames: string[];
}

/** The events whose forwarders are commands, and so know the project root. */
const ANNOUNCEMENTS = ["Setup", "SessionStart", "CwdChanged"];
/** The events on which forwarders are checked: often enough, and where the client shows a message. */
const CHECKPOINTS = ["SessionStart", "UserPromptSubmit"];
/** How long past its timeout a `once` hook may keep its claim. */
const CLAIM_GRACE_MS = 5000;

/** A plan is replaced whenever the tenant's or the device's hooks change, which makes it the right key. */
const needsByPlan = new WeakMap<Plan, Needs>();

export function sessionStateOf(event: IncomingEvent): SessionState {
  return {
    facts: () => factsOf(event),
    once: onceStoreOf(event),

    async complete(verdict, notices) {
      if (event.row.dialect !== "claude-code") return { verdict, notices: await untold(event, notices) };

      const [held, shown] = await Promise.all([heldEffects(event, verdict), noticesFor(event, notices), learn(event)]);
      const effects = [...verdict.effects, ...held, ...watchEffects(event)];
      return { verdict: { ...verdict, effects }, notices: shown };
    },
  };
}

/** Trouble with the Session object must not cost a verdict, so each use says what holds without it. */
async function ask<T>(event: IncomingEvent, use: (session: Stub<SessionApi>) => Promise<T>, otherwise: T): Promise<T> {
  try {
    return await use(sessionOf(event.env, event.session));
  } catch (error) {
    console.error(error);
    return otherwise;
  }
}

async function learn(event: IncomingEvent): Promise<void> {
  if (!ANNOUNCEMENTS.includes(event.row.name) || event.session.sessionId === "") return;
  const facts = factsIn(event.request.headers);
  if (facts.projectRoot) await ask(event, (session) => session.learn(facts), undefined);
}

async function factsOf(event: IncomingEvent): Promise<SessionFacts> {
  const stated = factsIn(event.request.headers);
  const known = stated.projectRoot ? {} : await ask<SessionFacts>(event, (session) => session.facts(), {});
  return {
    projectRoot: stated.projectRoot ?? known.projectRoot,
    home: stated.home ?? known.home,
    // In a terminal `defer` lets the tool run, so neither source is believed alone. A headless session can be resumed
    // in a terminal, and a terminal can inherit the entry point of a headless client that started it.
    headless: stated.headless && known.headless !== false,
  };
}

function onceStoreOf(event: IncomingEvent): OnceStore {
  const { traceId, deadlineAtMs } = event;
  return {
    claim({ id, timeoutMs }) {
      const limits = { waitMs: deadlineAtMs - Date.now(), holdMs: timeoutMs + CLAIM_GRACE_MS };
      return ask(event, (session) => session.claimOnce(id, traceId, limits), true);
    },
    finish: ({ id }, succeeded) => ask(event, (session) => session.settleOnce(id, traceId, succeeded), undefined),
  };
}

async function noticesFor(event: IncomingEvent, notices: string[]): Promise<string[]> {
  if (!hasStaleForwarders(event)) return untold(event, notices);

  const fresh = await untold(event, [...notices, STALE_NOTICE]);
  // A resumed session has its old id, and its user needs to hear this again.
  return event.row.name === "SessionStart" ? [...new Set([...fresh, STALE_NOTICE])] : fresh;
}

async function untold(event: IncomingEvent, notices: string[]): Promise<string[]> {
  if (notices.length === 0 || event.session.sessionId === "") return notices;
  // An answer that cannot carry a notice must not use up its one telling.
  if (event.row.dialect === "claude-code" && !event.row.effects.includes("systemMessage")) return [];
  return ask(event, (session) => session.tell(notices), notices);
}

function hasStaleForwarders(event: IncomingEvent): boolean {
  const installed = CHECKPOINTS.includes(event.row.name) && event.request.headers.get(HEADER.forwarders);
  if (!installed) return false;
  const { forwardersDigest } = needsOf(event);
  return installed !== forwardersDigest && installed !== digestWithoutGates(forwardersDigest);
}

/** What async hooks have said since the last turn. What does not fit beside the other context waits for the next. */
async function heldEffects(event: IncomingEvent, { decision, effects }: Verdict): Promise<Effect[]> {
  if (event.row.name !== "UserPromptSubmit" || !needsOf(event).hasCommands) return [];
  const isDropped = decision === "block" || effects.some(({ name, value }) => name === "continue" && value === false);
  if (isDropped) return [];

  const contexts = effects.filter(({ name }) => name === "additionalContext").map(({ value }) => `${value}\n\n`);
  const roomChars = MAX_TEXT_CHARS - contexts.join("").length;
  const results = await ask<HeldResult[]>(event, (session) => session.takeHeld(roomChars), []);
  return results
    .flatMap(({ text, summary }) => [
      { name: "additionalContext", value: text },
      { name: "systemMessage", value: summary },
    ])
    .filter(({ value }) => value);
}

/** In a settings file, a FileChanged matcher also tells the client what to watch. Here the answer has to. */
function watchEffects(event: IncomingEvent): Effect[] {
  const cwd = ["SessionStart", "CwdChanged"].includes(event.row.name) && event.payload.string("cwd");
  if (!cwd) return [];
  const paths = needsOf(event).watchedNames.map((name) => (posix.isAbsolute(name) ? name : posix.join(cwd, name)));
  return paths.length === 0 ? [] : [{ name: "watchPaths", value: paths }];
}

function needsOf({ plan, tenant, deviceHooks }: IncomingEvent): Needs {
  const known = needsByPlan.get(plan);
  if (known) return known;

  const hooks = activeHooks(tenant, deviceHooks);
  const matchers = hooks.flatMap(({ event, matcher }) =>
    event === "FileChanged" && matcher ? matcher.split("|") : [],
  );
  const needs = {
    forwardersDigest: planForwarding(hooks).digest,
    hasCommands: hooks.some(({ handler }) => handler.type === "command"),
    watchedNames: matchers.map((name) => name.trim()).filter((name) => name !== "" && name !== "*"),
  };
  needsByPlan.set(plan, needs);
  return needs;
}
