import type { JsonDocument } from "../../../protocol/document.ts";
import { isObject, RawJson } from "../../../util/json/raw.ts";
import { tryParseJson } from "../../../util/text.ts";
import { adapterFor, memberOf } from "../translation/adapter.ts";
import { answer } from "./answer.ts";
import { COPILOT_EVENTS } from "./events.ts";
import { calls } from "./tools.ts";

/** Some events come in camel case under either of their names. */
const CAMEL_CASE = {
  sessionId: "session_id",
  transcriptPath: "transcript_path",
  toolName: "tool_name",
  permissionSuggestions: "permission_suggestions",
  customInstructions: "custom_instructions",
  response: "last_assistant_message",
};
const END_REASONS: Record<string, string> = { user_exit: "prompt_input_exit" };
const SHELL_SUCCESS = /\n<shellId: \w+ completed with exit code 0>$/;

export const copilot = adapterFor({
  name: "copilot",
  events: COPILOT_EVENTS,
  // A subagent has a prompt and a stop of its own. Claude Code has these as the Agent tool's input and SubagentStop.
  ignores: ({ value }, { name }) => value.agent_id !== undefined && (name === "UserPromptSubmit" || name === "Stop"),

  members(native, { name }) {
    const { source, reason, error, parent_agent_id: parent } = native.value;
    return {
      ...Object.fromEntries(Object.entries(CAMEL_CASE).map(([camel, snake]) => [snake, native.value[camel]])),
      // A subagent gives its own id as the session's.
      ...(typeof parent === "string" && { session_id: parent }),
      tool_input: inputOf(native),
      source: source === "new" ? "startup" : undefined,
      ...(name === "SessionEnd" && { reason: END_REASONS[String(reason)] ?? "other" }),
      ...(name === "ErrorOccurred" && { error: "unknown", error_details: memberOf(error, "message") }),
    };
  },
  leavesOut: [...Object.keys(CAMEL_CASE), "hookName", "toolArgs", "toolInput", "tool_result", "toolResult"],
  calls: (call, _event, mcpNames) => calls(call, mcpNames),

  output({ value }) {
    const text = memberOf(value.tool_result, "text_result_for_llm") ?? memberOf(value.toolResult, "textResultForLlm");
    return typeof text === "string" ? text.replace(SHELL_SUCCESS, "") : text;
  },

  answer,
});

/** Copilot's documentation has the arguments as JSON in a string, and the client sends them as they are. */
function inputOf(native: JsonDocument): RawJson | undefined {
  const name = ["tool_input", "toolArgs", "toolInput"].find((each) => each in native.value) ?? "";
  const text = native.string(name);
  return text !== undefined && isObject(tryParseJson(text)) ? new RawJson(text) : native.member(name);
}
