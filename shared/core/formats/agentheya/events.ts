import type { EventRow, Family } from "../format.ts";

type Spec = Partial<EventRow> & Pick<EventRow, "summary">;

const MESSAGES = ["block_message", "ui_message"] as const;

const GATE: Partial<Spec> = {
  decisions: ["block"],
  effects: MESSAGES,
  failureBlocks: "gate",
  modes: ["blocking", "non-blocking", "shadow"],
  defaultMode: "blocking",
  refusesHandlers: [],
};
/** Waiting here holds back a result that is ready, so the hook's author has to choose. */
const CONFIGURABLE: Partial<Spec> = { ...GATE, defaultMode: undefined };
const TOOL: Partial<Spec> = { matcherTarget: "tool", filters: ["agentId", "matcher", "tools"] };

const TABLE = {
  tool: {
    pre_tool_call: {
      summary: "Before a tool runs",
      ...GATE,
      ...TOOL,
      effects: ["args_override", "result_override", ...MESSAGES],
    },
    post_tool_call: {
      summary: "After a tool returned",
      ...CONFIGURABLE,
      ...TOOL,
      effects: ["result_transform", ...MESSAGES],
    },
  },
  turn: {
    on_user_message: {
      summary: "When a message comes, before context is built",
      ...GATE,
      effects: ["query_override", ...MESSAGES],
    },
    pre_query: {
      summary: "Before the model is called",
      ...GATE,
      effects: ["system_prompt_override", "additional_context", "messages_override", "messages_append", ...MESSAGES],
    },
    post_query: {
      summary: "After the agent wrote its response",
      ...CONFIGURABLE,
      effects: ["response_override", ...MESSAGES],
    },
    on_inbound_message: {
      summary: "When an email or instant message comes",
      ...GATE,
      effects: ["inbound", ...MESSAGES],
      hasInboundStage: true,
    },
    on_error: { summary: "When the model or the agent failed" },
  },
  team: {
    on_handoff: { summary: "When a person or another agent takes over" },
    on_handoff_resolved: { summary: "When the conversation is handed back" },
    on_goal_complete: { summary: "When the agent reached a goal" },
  },
  session: {
    on_conversation_start: { summary: "When a conversation starts" },
    on_conversation_end: { summary: "When a conversation ends" },
  },
  operations: {
    on_alert: { summary: "When an alert fires", filters: ["agentId", "minSeverity"], carriesAlerts: true },
    on_payment: { summary: "When a payment completes, renews, fails or is cancelled" },
    on_rate_limit: { summary: "When a quota refused a request" },
    on_scheduled_run: { summary: "After a scheduled run" },
    on_feed_match: { summary: "When the agent reacted to a feed item" },
  },
} satisfies Record<Family, Record<string, Spec>>;

export type ConversationEvent = { [F in Family]: keyof (typeof TABLE)[F] }[Family];

function toRow(family: Family, name: string, spec: Spec): EventRow {
  return {
    dialect: "agentheya",
    name,
    family,
    filters: ["agentId"],
    decisions: [],
    effects: [],
    failureBlocks: "never",
    modes: ["non-blocking"],
    defaultMode: "non-blocking",
    refusesHandlers: ["prompt", "agent"],
    callerTimeoutMs: 600_000,
    ...spec,
  };
}

export const CONVERSATION_EVENTS: ReadonlyMap<string, EventRow> = new Map(
  Object.entries(TABLE).flatMap(([family, specs]) =>
    Object.entries<Spec>(specs).map(([name, spec]) => [name, toRow(family as Family, name, spec)]),
  ),
);
