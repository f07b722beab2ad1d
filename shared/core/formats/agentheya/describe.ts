import type { JsonDocument } from "../../../protocol/document.ts";
import { isObject } from "../../../util/json/raw.ts";
import { commandIn, type Description, filesOfUnknownTool, textsOnce } from "../description.ts";
import type { EventRow } from "../format.ts";

/** What is new in each event. The history is left out, or one bad message would block all that follow. */
const CONTENT: Record<string, string[]> = {
  pre_tool_call: ["args"],
  post_tool_call: ["result"],
  on_user_message: ["query"],
  pre_query: ["query"],
  post_query: ["agent_response"],
  on_inbound_message: ["from", "subject", "body"],
};

export function describe(payload: JsonDocument, row: EventRow): Description {
  const { args } = payload.value;
  return {
    command: commandIn(args),
    cwd: isObject(args) && typeof args.cwd === "string" && args.cwd.startsWith("/") ? args.cwd : undefined,
    files: filesOfUnknownTool(payload.string("tool") ?? "", args),
    texts: textsOnce(() => CONTENT[row.name]?.map((member) => payload.value[member])),
  };
}
