import { BLOCK, CONTEXT, nativeEvents, REDACTION, STOP } from "../translation/events.ts";

/** No row has `allow`, which would override the user's own `--deny-tool`. */
export const COPILOT_EVENTS = nativeEvents({
  PreToolUse: { as: "PreToolUse", decisions: ["ask", "block"], effects: ["updatedInput", CONTEXT] },
  PermissionRequest: { as: "PermissionRequest", decisions: BLOCK, effects: ["interrupt"] },
  PostToolUse: { as: "PostToolUse", decisions: BLOCK, effects: [...REDACTION, CONTEXT] },
  PostToolUseFailure: { as: "PostToolUseFailure", decisions: BLOCK, effects: [CONTEXT] },
  UserPromptSubmit: { as: "UserPromptSubmit", decisions: BLOCK, effects: [CONTEXT] },
  Stop: { as: "Stop", decisions: BLOCK, effects: [CONTEXT, ...STOP] },
  ErrorOccurred: { as: "StopFailure" },
  SubagentStart: { as: "SubagentStart", effects: [CONTEXT] },
  SubagentStop: { as: "SubagentStop", decisions: BLOCK, effects: [CONTEXT] },
  SessionStart: { as: "SessionStart", effects: [CONTEXT] },
  SessionEnd: { as: "SessionEnd" },
  PreCompact: { as: "PreCompact" },
  Notification: { as: "Notification" },
});
