import type { CallbackContext } from "../../device/callback.ts";
import type { ClaudeCodeInputs, ClaudeCodeOutputs } from "./claude-code-events.ts";
import type { ConversationInputs, ConversationOutputs } from "./conversation-events.ts";

export type HookInputs = ClaudeCodeInputs & ConversationInputs;
export type HookOutputs = ClaudeCodeOutputs & ConversationOutputs;
export type HookEvent = keyof HookInputs;

export type { CallbackContext };

// biome-ignore lint/suspicious/noConfusingVoidType: a function without a return statement has no opinion.
type Result<Event extends HookEvent> = HookOutputs[Event] | undefined | void;

/** A hook's fields mean what they do in the API. */
export interface HookOptions<Event extends HookEvent> {
  name: string;
  event: Event;
  matcher?: string;
  if?: string;
  mode?: "blocking" | "non-blocking" | "shadow";
  timeoutMs?: number;
  onFailure?: "continue" | "block";
  stage?: number;
  once?: boolean;
  statusMessage?: string;
  project?: string;
  retryScheduleMs?: number[];
  ordered?: boolean;
  afterVerdict?: boolean;
  agentId?: string;
  tools?: string[];
  minSeverity?: "info" | "warning" | "critical";
  /** Return nothing to have no opinion. If it throws, the hook has failed, and `onFailure` decides. */
  run(input: HookInputs[Event], context: CallbackContext): Result<NoInfer<Event>> | Promise<Result<NoInfer<Event>>>;
}

/** A callback on any one event. */
export type CallbackHook = { [Event in HookEvent]: HookOptions<Event> }[HookEvent];

/** Gives a hook its event's types when it is written apart from `connectDevice`. */
export function defineHook<Event extends HookEvent>(hook: HookOptions<Event>): HookOptions<Event> {
  return hook;
}
