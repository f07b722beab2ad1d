import { HEADER } from "../../../protocol/headers.ts";
import type { Hook } from "../../../protocol/hook.ts";
import { cached } from "../../../util/cached.ts";
import { writeJson } from "../../../util/json/raw.ts";
import { CONVERSATION_EVENTS } from "../../formats/agentheya/events.ts";
import { mergeEffects } from "../../formats/effects.ts";
import { type Agent, type AnswerContext, eventsOfFormat } from "../agent.ts";

const responseGuards = new WeakMap<readonly Hook[], Hook[]>();

/** Any conversation agent: the SDK, or a program that speaks the conversation format itself. */
export const agentheya: Agent = {
  name: "agentheya",
  dialect: "agentheya",
  events: eventsOfFormat("agentheya", CONVERSATION_EVENTS),
  obeys: ({ row }) => row,

  // A hook's `reason` is for the trace alone, and is never sent.
  toNative({ decision, effects, failure }) {
    const body = { decision: decision === "block" ? "block" : "continue", ...mergeEffects(effects), error: failure };
    return { body: writeJson(body), notes: [] };
  },

  factsIn: () => ({}),
  additions: (context) =>
    context.event.name === "pre_query" && !mayReplaceResponse(context)
      ? { headers: { [HEADER.postQuery]: "none" } }
      : {},
};

/** An agent may stream its response to the user only if no hook could replace it afterwards. */
function mayReplaceResponse({ hooks, payload }: AnswerContext): boolean {
  const guards = cached(responseGuards, hooks, () =>
    hooks.filter(({ event, mode }) => event === "post_query" && mode === "blocking"),
  );
  return guards.some(({ agentId }) => agentId === undefined || agentId === payload.value.agent_id);
}
