import { EXAMPLE_SESSION_ID, type FormatGuide } from "../guide.ts";

const QUESTION = "Can I get a refund for my last order?";
const TOOL_CALL = { tool: "send_email", args: { to: "customer@example.com", subject: "Your refund" } };

const FIELDS: Record<string, object> = {
  on_user_message: { query: QUESTION },
  pre_query: { query: QUESTION, system_prompt: "You are a support agent." },
  post_query: { user_message: QUESTION, agent_response: "Yes, within 30 days." },
  pre_tool_call: TOOL_CALL,
  post_tool_call: { ...TOOL_CALL, result: { sent: true } },
  on_inbound_message: { source: "email", body: QUESTION },
  on_alert: { severity: "critical", message: "The error rate is above 5%" },
};

export const conversationGuide: FormatGuide = {
  chain: "Hooks run one after another, and the first block ends the chain. The last override wins, and appends add up.",
  defaultOnFailure: "block",
  examplePayload: ({ name }) => ({
    event: name,
    session_id: EXAMPLE_SESSION_ID,
    agent_id: "support",
    messages_context: [],
    ...FIELDS[name],
  }),
  exampleBlock: () => ({ decision: "block", reason: "For the trace only", block_message: "I can't help with that." }),
  nests: () => false,
};
