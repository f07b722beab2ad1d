import { CLAUDE_CODE_EVENTS, type ClaudeCodeEvent, type ClaudeCodeRow } from "../../formats/claude-code/events.ts";
import type { AgentEvent, Capabilities } from "../agent.ts";

type Looping = Pick<AgentEvent, "canLoop" | "submitsReason">;

/** An event of a coding agent that has a counterpart in Claude Code's format. */
export interface NativeEvent extends Capabilities, Looping {
  name: string;
  /** The event whose hooks judge it. */
  row: ClaudeCodeRow;
  /** The event whose hooks judge it instead, if it reports that a tool failed. */
  failureRow?: ClaudeCodeRow | undefined;
  /** It comes before an action, and the client obeys a block. So a forwarder that fails closed must do so here. */
  isGate: boolean;
  /** The matcher that its forwarder needs, in the client's own syntax. */
  matcher?: string | undefined;
  /** Another name that the client knows it by. */
  alias?: string | undefined;
}

interface Spec extends Partial<Capabilities>, Looping, Pick<NativeEvent, "matcher" | "alias"> {
  as: ClaudeCodeEvent;
  failureAs?: ClaudeCodeEvent;
}

/** Each row lists what the client can be brought to obey, in the format's words. */
export function nativeEvents(table: Record<string, Spec>): NativeEvent[] {
  const rowOf = (name: ClaudeCodeEvent): ClaudeCodeRow => CLAUDE_CODE_EVENTS.get(name) as ClaudeCodeRow;
  return Object.entries(table).map(([name, { as, failureAs, decisions = [], effects = [], ...rest }]) => {
    const row = rowOf(as);
    const isGate = row.failureBlocks === "gate" && decisions.includes("block");
    return { name, row, failureRow: failureAs && rowOf(failureAs), isGate, decisions, effects, ...rest };
  });
}

export const BLOCK = ["block"] as const;
export const CONTEXT = "additionalContext";
export const MESSAGE = "systemMessage";
export const STOP = ["continue", "stopReason"] as const;
export const REDACTION = ["updatedToolOutput", "updatedMCPToolOutput"] as const;
