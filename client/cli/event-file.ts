import { isUtf8 } from "node:buffer";
import { isCopilots } from "../../shared/core/agents/claude-code/other-clients.ts";
import { CODEX_EVENTS } from "../../shared/core/agents/codex/events.ts";
import { GEMINI_EVENTS } from "../../shared/core/agents/gemini/events.ts";
import { findEvent, unknownEventMessage } from "../../shared/core/formats/events.ts";
import type { AgentName } from "../../shared/protocol/agent.ts";
import { MAX_JSON_DEPTH } from "../../shared/protocol/limits.ts";
import { readJsoncFile } from "../../shared/util/json/jsonc.ts";
import { isObject } from "../../shared/util/json/raw.ts";

export interface EventFile {
  agent: AgentName;
  /** The agent's own name for it. */
  event: string;
  /** The file's own text, so its numbers and key order survive. */
  body: string;
}

/** Finds which event a saved payload is, and whose, as far as the user has not named them. */
export function readEventFile(file: string, bytes: Uint8Array, named: Partial<EventFile>): EventFile {
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error(`${file} is not UTF-8 text. Save it as UTF-8.`);
  const { value: payload, json: body } = readJsoncFile(file, new TextDecoder().decode(bytes), {
    maxDepth: MAX_JSON_DEPTH,
  });
  if (!isObject(payload)) throw new Error(`${file} must hold one event, as a JSON object.`);

  const event = named.event ?? payload.hook_event_name ?? payload.event ?? payload.hookName;
  if (typeof event !== "string") {
    throw new Error(`${file} names no event. Add "hook_event_name" or "event" to it, or use --event.`);
  }
  const agent = named.agent ?? otherAgentOf(payload, event) ?? findEvent(event)?.dialect;
  if (!agent) throw new Error(unknownEventMessage(event));
  return { agent, event, body };
}

/** Read as Claude Code's, another agent's tool call would get a verdict that the agent never gets. */
function otherAgentOf(payload: Record<string, unknown>, event: string): AgentName | undefined {
  // A trace's payload has been translated already.
  if (payload.hookyard !== undefined) return undefined;
  if (isCopilots(payload)) return "copilot";

  const isIn = (events: readonly { name: string }[]): boolean => events.some(({ name }) => name === event);
  const hasTranscriptIn = (folder: string): boolean => String(payload.transcript_path).includes(`/${folder}/`);
  if (isIn(GEMINI_EVENTS) && (!findEvent(event) || hasTranscriptIn(".gemini/tmp"))) return "gemini";
  const isCodexs = "turn_id" in payload || payload.tool_name === "apply_patch" || hasTranscriptIn(".codex/sessions");
  return isIn(CODEX_EVENTS) && isCodexs ? "codex" : undefined;
}
