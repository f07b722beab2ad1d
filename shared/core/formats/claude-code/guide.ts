import { EXAMPLE_SESSION_ID, type FormatGuide } from "../guide.ts";
import { type ClaudeCodeRow, TOP_LEVEL_EFFECTS } from "./events.ts";

/** A plausible value for each field that a matcher can test. */
const TARGETS: Record<string, object> = {
  tool_name: { tool_name: "Bash", tool_input: { command: "git push --force origin main" } },
  mcp_server_name: { mcp_server_name: "github", message: "Which repository?" },
  command_name: { command_name: "review" },
  error: { error: "rate_limit" },
  source: { source: "startup" },
  agent_type: { agent_type: "Explore" },
  reason: { reason: "clear" },
  trigger: { trigger: "manual" },
  to_model: { to_model: "opus" },
  load_reason: { load_reason: "session_start" },
  file_path: { file_path: "/home/me/project/.env" },
  notification_type: { notification_type: "idle_prompt", message: "Claude is waiting for your input" },
};

const FURTHER_FIELDS: Record<string, object> = {
  PostToolUse: { tool_response: { stdout: "", stderr: "Everything up-to-date" } },
  UserPromptSubmit: { prompt: "Deploy the app to production" },
  Stop: { stop_hook_active: false, last_assistant_message: "All tests pass." },
  Setup: { trigger: "init" },
  ConfigChange: { source: "project_settings" },
};

const DECISION_FORMS = {
  decision: undefined,
  permissionDecision: { permissionDecision: "deny", permissionDecisionReason: "Force pushes need a review." },
  behavior: { decision: { behavior: "deny", message: "Force pushes need a review." } },
  action: { action: "decline" },
};

export const claudeCodeGuide: FormatGuide = {
  chain:
    "Hooks run together, unless they have different stages. The strongest decision wins: deny, defer, ask, then allow. " +
    "The last rewrite wins.",
  defaultOnFailure: "continue",

  examplePayload: ({ name, matcherTarget = "" }) => ({
    hook_event_name: name,
    session_id: EXAMPLE_SESSION_ID,
    cwd: "/home/me/project",
    ...TARGETS[matcherTarget],
    ...FURTHER_FIELDS[name],
  }),

  exampleBlock({ name, form = "decision" }: ClaudeCodeRow) {
    const specific = DECISION_FORMS[form];
    return specific
      ? { hookSpecificOutput: { hookEventName: name, ...specific } }
      : { decision: "block", reason: "Run the tests first." };
  },

  nests: (effect) => !TOP_LEVEL_EFFECTS.includes(effect),
};
