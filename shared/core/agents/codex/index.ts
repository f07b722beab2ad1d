import { adapterFor } from "../translation/adapter.ts";
import { answer } from "./answer.ts";
import { CODEX_EVENTS } from "./events.ts";
import { calls } from "./tools.ts";

export const codex = adapterFor({
  name: "codex",
  events: CODEX_EVENTS,
  members: () => ({}),
  leavesOut: [],
  calls: (call, event, mcpNames) => calls(call, event.value.tool_response === undefined, mcpNames),

  output(event) {
    const response = event.member("tool_response");
    const content = response?.member("content");
    if (!content || !event.string("tool_name")?.startsWith("mcp__")) return event.string("tool_response") ?? response;

    const structured = response?.member("structuredContent")?.text ?? "null";
    return structured === "null" ? content : [...content.items(), { type: "text", text: structured }];
  },

  answer,
});
