import { expect } from "vitest";

/** A Claude Code reply with these fields in `hookSpecificOutput`. */
export function specific(hookEventName: string, fields: object) {
  return { hookSpecificOutput: { hookEventName, ...fields } };
}

export function permission(permissionDecision: string, fields: object = {}) {
  return specific("PreToolUse", { permissionDecision, ...fields });
}

export function deny(permissionDecisionReason = "Not here.") {
  return permission("deny", { permissionDecisionReason });
}

/** A receiver's script that denies the commands which hold this text. */
export function denyIf(text: string) {
  return (request: { text: string }) => (request.text.includes(text) ? deny() : undefined);
}

// What the client accepts, written out apart from the product's own table so that each checks the other.
const CONTEXT = "additionalContext";
const PERMISSION = ["permissionDecision", "permissionDecisionReason"];
const ACCEPTED: Record<string, string[]> = {
  SessionStart: [CONTEXT, "initialUserMessage", "sessionTitle", "watchPaths", "reloadSkills"],
  Setup: [CONTEXT],
  UserPromptSubmit: [CONTEXT, "sessionTitle", "suppressOriginalPrompt"],
  UserPromptExpansion: [CONTEXT, "suppressOriginalPrompt"],
  PreSkillShellCommand: PERMISSION,
  PreToolUse: [...PERMISSION, "updatedInput", CONTEXT],
  PermissionRequest: ["decision"],
  PermissionDenied: ["retry"],
  PostToolUse: [CONTEXT, "updatedToolOutput", "updatedMCPToolOutput", "classifierContext"],
  PostToolUseFailure: [CONTEXT],
  PostToolBatch: [CONTEXT],
  Stop: [CONTEXT],
  SubagentStop: [CONTEXT],
  SubagentStart: [CONTEXT],
  PreModelSwitch: PERMISSION,
  PostModelSwitch: [CONTEXT],
  Elicitation: ["action", "content"],
  ElicitationResult: ["action", "content"],
  MessageDisplay: ["displayContent"],
  CwdChanged: ["watchPaths"],
  FileChanged: ["watchPaths"],
  WorktreeCreate: ["worktreePath"],
};

const TOP_LEVEL: Record<string, string> = {
  continue: "boolean",
  stopReason: "string",
  decision: "string",
  reason: "string",
  systemMessage: "string",
  terminalSequence: "string",
  hookSpecificOutput: "object",
};

const BLOCKED_AT_TOP = [
  ...["UserPromptSubmit", "UserPromptExpansion", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop"],
  ...["SubagentStop", "TaskCreated", "TaskCompleted", "TeammateIdle", "PreCompact", "ConfigChange"],
];

/** The answer that blocks this event, or nothing if none can. */
export function blockOf(event: string, reason: unknown) {
  if (BLOCKED_AT_TOP.includes(event)) return { decision: "block", reason };
  if (event === "PermissionRequest") return specific(event, { decision: { behavior: "deny", message: reason } });
  if (event.startsWith("Elicitation")) return specific(event, { action: "decline" });
  if (!ACCEPTED[event]?.includes("permissionDecision")) return undefined;
  return specific(event, { permissionDecision: "deny", permissionDecisionReason: reason });
}

/** Fails unless the client would accept this body for this event. Returns it parsed. */
export function expectValidAnswer(event: string, body: string) {
  if (body === "") return {};
  const answer = JSON.parse(body);
  expect(answer).not.toEqual({});
  for (const [name, value] of Object.entries(answer))
    expect(value === null ? "null" : typeof value, name).toBe(TOP_LEVEL[name]);
  if ("decision" in answer) expect([answer.decision, BLOCKED_AT_TOP.includes(event)]).toEqual(["block", true]);
  if (!answer.hookSpecificOutput) return answer;

  const { hookEventName, ...fields } = answer.hookSpecificOutput;
  expect(hookEventName).toBe(event);
  expect(ACCEPTED[event]).toEqual(expect.arrayContaining(Object.keys(fields)));
  expect(Object.values(fields)).not.toContain(null);
  return answer;
}

/** What an answer tells the user, once a session, of a hook that failed and let the event through. */
export function passedOver(hookName = "hook-1") {
  return { systemMessage: expect.stringContaining(`Hook "${hookName}" failed, and was passed over.`) };
}
