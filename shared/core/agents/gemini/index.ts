import { adapterFor, memberOf } from "../translation/adapter.ts";
import { textOfResponse } from "../translation/output.ts";
import { answer } from "./answer.ts";
import { GEMINI_EVENTS } from "./events.ts";
import { calls } from "./tools.ts";

const WRAPPED = /^<untrusted_context>\n(.*)\n<\/untrusted_context>$/s;
const SHELL_OUTPUT = /^Output: (.*)\nProcess Group PGID: \d+$/s;

export const gemini = adapterFor({
  name: "gemini",
  events: GEMINI_EVENTS,
  ignores: ({ value }, { matcher }) => matcher !== undefined && value.trigger === "auto",

  members({ value }, { canLoop }) {
    const error = memberOf(value.tool_response, "error");
    return {
      error: error ? textOfResponse(memberOf(error, "message") ?? error) : undefined,
      last_assistant_message: canLoop ? value.prompt_response : undefined,
      reason: value.reason === "exit" ? "prompt_input_exit" : undefined,
      notification_type: value.notification_type === "ToolPermission" ? "permission_prompt" : undefined,
    };
  },
  // `mcp_context` holds the server's command line or address, and with it any key that is passed there.
  masks: ({ value: { mcp_context: context } }) => ({
    mcp_context: context && {
      server_name: memberOf(context, "server_name"),
      tool_name: memberOf(context, "tool_name"),
    },
  }),
  leavesOut: ["mcp_context", "prompt_response", "tool_response"],
  calls: (call, event) => calls(call, event.value.mcp_context),

  output({ value }) {
    if (value.tool_response === undefined) return undefined;
    const content = memberOf(value.tool_response, "llmContent") ?? value.tool_response;
    const texts = [content].flat().map((part) => textOfResponse(part).replace(WRAPPED, "$1"));
    return value.tool_name === "run_shell_command" ? texts.join("\n").replace(SHELL_OUTPUT, "$1") : texts.join("\n");
  },

  answer,
});
