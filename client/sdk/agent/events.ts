/** An event's own fields. Hooks get any further ones that you add. */
// biome-ignore lint/suspicious/noExplicitAny: a value whose type is an interface is no `Record<string, unknown>`
type Fields<Own> = Own & Record<string, any>;

/** The events whose verdict the agent waits for. */
export interface Gates {
  on_user_message: Fields<{
    query: string;
    user_name?: string;
    caller_user_id?: string;
    caller_ip?: string;
    accessed_via?: string;
  }>;
  pre_query: Fields<{
    query?: string;
    system_prompt?: string;
    sections_used?: string[];
    retrieval_hits_count?: number;
    tool_names?: string[];
    model?: string;
  }>;
  pre_tool_call: Fields<{ tool: string; args: unknown }>;
  /** If the tool threw, `is_error` is set and `result` is the message. */
  post_tool_call: Fields<{ tool: string; args: unknown; result: unknown; is_error?: boolean }>;
  post_query: Fields<{
    user_message?: string;
    agent_response?: string;
    tool_calls?: { tool: string; args: unknown }[];
    input_tokens?: number;
    output_tokens?: number;
  }>;
  /** `source` is the channel, such as `email`. `body` is text, or a webhook's JSON. */
  on_inbound_message: Fields<{ source: string; body: string | object; from?: string; subject?: string }>;
}

/** The events that cannot block. */
export interface Notices {
  on_error: Fields<{ error: string }>;
  on_handoff: Fields<{ to?: string; reason?: string }>;
  on_handoff_resolved: Fields<{ from?: string; values?: unknown }>;
  on_goal_complete: Fields<{ goal?: string }>;
  on_conversation_start: Fields<unknown>;
  on_conversation_end: Fields<{ reason?: string }>;
  on_alert: Fields<{ severity: "info" | "warning" | "critical"; message?: string }>;
  on_payment: Fields<{ payment_event: "completed" | "renewed" | "payment_failed" | "cancelled" }>;
  on_rate_limit: Fields<{ limit?: string }>;
  on_scheduled_run: Fields<{ output?: unknown }>;
  on_feed_match: Fields<{ item?: unknown; response?: string }>;
}

export type GateEvent = keyof Gates;
export type NoticeEvent = keyof Notices;

/** A message in the form of the Messages API. */
export interface Message {
  role: string;
  content: string | readonly ContentBlock[];
}

export interface ContentBlock {
  type: string;
  text?: string;
}

/** What the inbound stage made of a message. `body` has the interpreters' hints before it. */
export type InboundVerdict =
  | { verdict: "pass_to_agent"; body?: string }
  | { verdict: "drop" }
  | { verdict: "store"; id: string }
  | { verdict: "respond"; response: string }
  | { verdict: "run_tool"; tool: string; args?: Record<string, unknown> };

/** The gateway's answer to a gate. An override counts whenever it is not `undefined`, so `null` and `0` do. */
export interface Verdict {
  decision: "continue" | "block";
  block_message?: string;
  ui_message?: string;
  query_override?: string;
  system_prompt_override?: string;
  additional_context?: string;
  messages_override?: Message[];
  messages_append?: Message[];
  args_override?: unknown;
  result_override?: unknown;
  result_transform?: unknown;
  response_override?: string;
  inbound?: InboundVerdict;
  /** Set on a block that no hook asked for: a hook failed, or the gateway gave no verdict. */
  error?: { code: string; message: string };
  traceId?: string | undefined;
  /** On `pre_query`: the gateway said that no blocking hook waits on `post_query`. */
  mayStream?: boolean;
}
