import { BLOCK, CONTEXT, MESSAGE, nativeEvents, REDACTION, STOP } from "../translation/events.ts";

export const GEMINI_EVENTS = nativeEvents({
  // On `ask` a headless run hangs, and no event says whether a run is headless.
  BeforeTool: { as: "PreToolUse", decisions: BLOCK, effects: ["updatedInput", MESSAGE, ...STOP] },
  AfterTool: {
    as: "PostToolUse",
    failureAs: "PostToolUseFailure",
    decisions: BLOCK,
    effects: [...REDACTION, CONTEXT, MESSAGE, ...STOP],
  },
  BeforeAgent: { as: "UserPromptSubmit", decisions: BLOCK, effects: [CONTEXT, MESSAGE, ...STOP] },
  AfterAgent: {
    as: "Stop",
    canLoop: true,
    submitsReason: true,
    decisions: BLOCK,
    effects: [CONTEXT, MESSAGE, ...STOP],
  },
  SessionStart: { as: "SessionStart", effects: [CONTEXT, MESSAGE] },
  SessionEnd: { as: "SessionEnd" },
  // With `auto` it fires before every model request, whether or not anything is compressed.
  PreCompress: { as: "PreCompact", matcher: "manual" },
  Notification: { as: "Notification" },
});
