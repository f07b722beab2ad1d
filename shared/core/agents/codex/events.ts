import { BLOCK, CONTEXT, MESSAGE, nativeEvents, REDACTION, STOP } from "../translation/events.ts";

export const CODEX_EVENTS = nativeEvents({
  // On `ask`, a bare `allow` or `continue`, Codex drops the whole answer and runs the tool.
  PreToolUse: { as: "PreToolUse", decisions: BLOCK, effects: ["updatedInput", CONTEXT, MESSAGE] },
  PermissionRequest: { as: "PermissionRequest", decisions: ["allow", "block"], effects: [MESSAGE] },
  PostToolUse: { as: "PostToolUse", decisions: BLOCK, effects: [...REDACTION, CONTEXT, MESSAGE] },
  UserPromptSubmit: { as: "UserPromptSubmit", decisions: BLOCK, effects: [CONTEXT, MESSAGE, ...STOP] },
  Stop: { as: "Stop", canLoop: true, decisions: BLOCK, effects: [CONTEXT, MESSAGE, ...STOP] },
  Interrupt: { as: "Interrupt" },
  SubagentStart: { as: "SubagentStart", effects: [CONTEXT, MESSAGE] },
  SubagentStop: { as: "SubagentStop", canLoop: true, decisions: BLOCK, effects: [CONTEXT, MESSAGE] },
  SessionStart: { as: "SessionStart", effects: [CONTEXT, MESSAGE] },
  SessionEnd: { as: "SessionEnd" },
  PreCompact: { as: "PreCompact", decisions: BLOCK },
  PostCompact: { as: "PostCompact" },
});
