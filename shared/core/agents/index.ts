import type { AgentName } from "../../protocol/agent.ts";
import { GatewayError } from "../../protocol/errors.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import { unknownEventMessage } from "../formats/events.ts";
import type { EventRow, Verdict } from "../formats/format.ts";
import type { Agent, AgentEvent, Answer } from "./agent.ts";
import { agentheya } from "./agentheya/index.ts";
import { claudeCode } from "./claude-code/index.ts";
import { codex } from "./codex/index.ts";
import { copilot } from "./copilot/index.ts";
import { degrade } from "./degrade.ts";
import { gemini } from "./gemini/index.ts";

export const AGENTS: Readonly<Record<AgentName, Agent>> = {
  "claude-code": claudeCode,
  codex,
  gemini,
  copilot,
  agentheya,
};

/** Throws for an unknown agent or event. */
export function agentEvent(agent: string, name: string): AgentEvent {
  const event = Object.hasOwn(AGENTS, agent) ? AGENTS[agent as AgentName].events.get(name) : undefined;
  if (!event) throw new GatewayError("unknown_event", whyUnknown(agent, name));
  return event;
}

function whyUnknown(agent: string, name: string): string {
  const { events, toFormat } = Object.hasOwn(AGENTS, agent) ? AGENTS[agent as AgentName] : { events: new Map() };
  if (!toFormat) return unknownEventMessage(name, agent);
  const names = new Set(Array.from(events.values(), (event) => event.name));
  return `Unknown ${agent} event ${JSON.stringify(name)}. Use one of: ${[...names].join(", ")}.`;
}

/** An event of the format that an agent's hooks are written in, whatever the agent calls it. Throws for an unknown one. */
export function formatEvent(agent: AgentName, name: string): EventRow {
  return agentEvent(AGENTS[agent].dialect, name).row;
}

/** The event that a URL posts to, if it has the form `/v1/events/{agent}/{event}`. Throws for an unknown one. */
export function eventInUrl(url: string): AgentEvent | undefined {
  const [, agent, name] = /^\w+:\/\/[^/]+\/v1\/events\/([^/?]+)\/([^/?]+)\/?(?:\?|$)/.exec(url) ?? [];
  return agent === undefined || name === undefined ? undefined : agentEvent(agent, name);
}

/** The only way from a verdict to an answer, so that no adapter can forget to degrade it. */
export function answerWith(verdict: Verdict, event: AgentEvent, facts: SessionFacts): Answer {
  const agent = AGENTS[event.agent];
  const degraded = degrade(verdict, agent.obeys(event, facts));
  const { body, notes } = agent.toNative(degraded.verdict, event);
  return { body, notes: [...degraded.lost, ...notes] };
}

/** What a verdict comes to in a client that obeys less than Claude Code, such as a block for an `ask`. */
export function asObeyed(verdict: Verdict, event: AgentEvent): Verdict {
  const obeyed = degrade(verdict, AGENTS[event.agent].obeys(event, {})).verdict;
  return obeyed.decision || !verdict.decision ? obeyed : { reasons: [], effects: obeyed.effects };
}
