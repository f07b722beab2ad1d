import type { HandlerType } from "../../../../shared/protocol/handler.ts";
import type { DialectName, Mode, Origin } from "../../../../shared/protocol/hook.ts";

// What the console calls the API's values.

export const DIALECT_NAMES: Record<DialectName, string> = {
  "claude-code": "Claude Code",
  agentheya: "Conversation agents",
};

export const MODE_NAMES: Record<Mode, string> = {
  blocking: "Blocking",
  "non-blocking": "Non-blocking",
  shadow: "Shadow",
};

export const HANDLER_NAMES: Record<HandlerType, string> = {
  http: "HTTP",
  command: "Command",
  mcp_tool: "MCP tool",
  prompt: "Prompt",
  agent: "Agent",
  rule: "Rule",
  code: "Code",
  callback: "Callback",
};

export function describeOrigin(origin: Origin): string | undefined {
  if (origin.kind === "pack") return `From the pack ${origin.pack}`;
  if (origin.kind === "import") return `${origin.folder ? "From the folder" : "Imported as"} ${origin.source}`;
  return origin.kind === "device" ? `From the device ${origin.device}` : undefined;
}

const ORDINALS = new Intl.PluralRules("en", { type: "ordinal" });
const ORDINAL_ENDINGS: Record<string, string> = { one: "st", two: "nd", few: "rd" };

/** A place in the chain, from 0. An ordinal keeps it apart from the `stage` that a hook is set to. */
export function stageName(place: number): string {
  return `${place + 1}${ORDINAL_ENDINGS[ORDINALS.select(place + 1)] ?? "th"} stage`;
}

/** `device_offline` as "device offline". */
export function spaced(code: string): string {
  return code.replaceAll("_", " ");
}
