import type { JsonDocument } from "../../../protocol/document.ts";

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;

/**
 * Cursor and Copilot CLI also run the hooks in Claude Code's settings, and send them their own payloads. Copilot's calls
 * are judged when its own hook sends them. Cursor's are not governed.
 */
export function isFromAnotherClient({ value }: JsonDocument): boolean {
  return typeof value.cursor_version === "string" || isCopilots(value);
}

/**
 * A `timestamp` is not enough, since a program that sends Claude Code's events may well add one. With `hookyard`, the
 * payload is a translation, which somebody sends again from its trace.
 */
export function isCopilots(event: JsonDocument["value"]): boolean {
  const { timestamp, hookyard, session_id, sessionId, cwd, permission_mode, tool_use_id, transcript_path } = event;
  return (
    timestamp !== undefined &&
    hookyard === undefined &&
    UUID.test(String(session_id ?? sessionId)) &&
    typeof cwd === "string" &&
    permission_mode === undefined &&
    tool_use_id === undefined &&
    (!transcript_path || String(transcript_path).endsWith("events.jsonl"))
  );
}
