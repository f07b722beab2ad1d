import type { Gates, Message, Notices } from "../agent/events.ts";

type Fields = Gates & Notices;

/** What every conversation event has. */
interface Common<Event> {
  event: Event;
  ts: string;
  agent_id?: string;
  agent_name?: string;
  user_id?: string;
  session_id?: string;
  power_user_id?: string;
  llm_call_id?: string;
  /** The last five turns, cut to 500 characters each. */
  messages_context: { role: string; text: string }[];
}

export type ConversationInputs = { [Event in keyof Fields]: Common<Event> & Fields[Event] };

interface Decision {
  decision?: "continue" | "allow" | "approve" | "block" | "deny";
  /** For the trace. The user sees `block_message`. */
  reason?: string;
  block_message?: string;
  ui_message?: string;
}

interface Effects {
  on_user_message: { query_override?: string };
  pre_query: {
    system_prompt_override?: string;
    additional_context?: string;
    messages_override?: Message[];
    messages_append?: Message[];
  };
  pre_tool_call: { args_override?: Record<string, unknown>; result_override?: unknown };
  post_tool_call: { result_transform?: unknown };
  post_query: { response_override?: string };
}

/** `never` for an event that can only be observed. */
export type ConversationOutputs = {
  [Event in keyof Fields]: Event extends keyof Gates
    ? Decision & (Event extends keyof Effects ? Effects[Event] : unknown)
    : never;
};
