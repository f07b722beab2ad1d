import type { ClaudeCodeRow } from "../../../../shared/core/formats/claude-code/events.ts";
import type { EventRow } from "../../../../shared/core/formats/dialect.ts";

const SESSION_ID = "console-test";

/** A plausible value for each field that a matcher can test. */
const TARGETS: Record<string, object> = {
  tool_name: { tool_name: "Bash", tool_input: { command: "git push --force origin main" } },
  tool: { tool: "send_email", args: { to: "customer@example.com", subject: "Your refund" } },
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

const QUESTION = "Can I get a refund for my last order?";

const FURTHER_FIELDS: Record<string, object> = {
  PostToolUse: { tool_response: { stdout: "", stderr: "Everything up-to-date" } },
  UserPromptSubmit: { prompt: "Deploy the app to production" },
  Stop: { stop_hook_active: false, last_assistant_message: "All tests pass." },
  Setup: { trigger: "init" },
  ConfigChange: { source: "project_settings" },
  on_user_message: { query: QUESTION },
  pre_query: { query: QUESTION, system_prompt: "You are a support agent." },
  post_query: { user_message: QUESTION, agent_response: "Yes, within 30 days." },
  post_tool_call: { result: { sent: true } },
  on_inbound_message: { source: "email", body: QUESTION },
  on_alert: { severity: "critical", message: "The error rate is above 5%" },
};

const DECISION_FORMS = {
  decision: undefined,
  permissionDecision: { permissionDecision: "deny", permissionDecisionReason: "Force pushes need a review." },
  behavior: { decision: { behavior: "deny", message: "Force pushes need a review." } },
  action: { action: "decline" },
};

/** The text of a small payload that the event accepts. */
export function examplePayload({ dialect, name, matcherTarget = "" }: EventRow): string {
  const common =
    dialect === "claude-code"
      ? { hook_event_name: name, session_id: SESSION_ID, cwd: "/home/me/project" }
      : { event: name, session_id: SESSION_ID, agent_id: "support", messages_context: [] };
  return JSON.stringify({ ...common, ...TARGETS[matcherTarget], ...FURTHER_FIELDS[name] }, null, 2);
}

/** The text of a reply that blocks the event, if it can be blocked. */
export function exampleBlock(row: EventRow): string | undefined {
  if (!row.decisions.includes("block")) return undefined;
  if (row.dialect === "agentheya") {
    return JSON.stringify({
      decision: "block",
      reason: "For the trace only",
      block_message: "I can't help with that.",
    });
  }

  const specific = DECISION_FORMS[(row as ClaudeCodeRow).form ?? "decision"];
  return JSON.stringify(
    specific
      ? { hookSpecificOutput: { hookEventName: row.name, ...specific } }
      : { decision: "block", reason: "Run the tests first." },
  );
}
