import { BLOCK, CONTEXT, nativeEvents, REDACTION, STOP } from "../translation/events.ts";

/** No row has `allow`, which would override the user's own `--deny-tool`. */
export const COPILOT_EVENTS = nativeEvents({
  PreToolUse: {
    alias: "preToolUse",
    as: "PreToolUse",
    decisions: ["ask", "block"],
    effects: ["updatedInput", CONTEXT],
  },
  PermissionRequest: { alias: "permissionRequest", as: "PermissionRequest", decisions: BLOCK, effects: ["interrupt"] },
  PostToolUse: { alias: "postToolUse", as: "PostToolUse", decisions: BLOCK, effects: [...REDACTION, CONTEXT] },
  PostToolUseFailure: { alias: "postToolUseFailure", as: "PostToolUseFailure", decisions: BLOCK, effects: [CONTEXT] },
  UserPromptSubmit: { alias: "userPromptSubmitted", as: "UserPromptSubmit", decisions: BLOCK, effects: [CONTEXT] },
  Stop: {
    alias: "agentStop",
    as: "Stop",
    canLoop: true,
    submitsReason: true,
    decisions: BLOCK,
    effects: [CONTEXT, ...STOP],
  },
  ErrorOccurred: { alias: "errorOccurred", as: "StopFailure" },
  SubagentStart: { alias: "subagentStart", as: "SubagentStart", effects: [CONTEXT] },
  SubagentStop: { alias: "subagentStop", as: "SubagentStop", canLoop: true, decisions: BLOCK, effects: [CONTEXT] },
  SessionStart: { alias: "sessionStart", as: "SessionStart", effects: [CONTEXT] },
  SessionEnd: { alias: "sessionEnd", as: "SessionEnd" },
  PreCompact: { alias: "preCompact", as: "PreCompact" },
  Notification: { alias: "notification", as: "Notification" },
});
