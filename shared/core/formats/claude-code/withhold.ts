import type { JsonDocument } from "../../../protocol/document.ts";
import { isObject } from "../../../util/json/raw.ts";
import type { Effect } from "../effects.ts";
import { firstString } from "../payloads.ts";

/** Strings that select a variant of a tool's output, and that the client checks against a list. */
const VARIANT_KEYS = new Set(["type", "status", "mode", "service_tier"]);

/**
 * A tool's output with its text replaced by a notice. A block on PostToolUse still shows the model the output,
 * and so does a replacement that is not in the tool's own shape.
 */
export function withheldOutput(payload: JsonDocument, notice: string): unknown {
  const filePath = firstString(payload.value.tool_input, ["file_path"]);
  return knownShape(payload.string("tool_name"), notice, filePath) ?? blank(payload.value.tool_response ?? "", notice);
}

/** The same for an event that could not be read. If its start names no tool of a known shape, the turn has to end. */
export function withholdUnread(start: string): Effect[] {
  const tool = /"tool_name"\s*:\s*"([\w.-]+)"/.exec(start)?.[1];
  const output = knownShape(tool, "[Output withheld: it could not be checked.]");
  return [output ? { name: "updatedToolOutput", value: output } : { name: "continue", value: false }];
}

function knownShape(tool: string | undefined, notice: string, filePath = ""): object | undefined {
  if (tool?.startsWith("mcp__")) return [{ type: "text", text: notice }];
  if (tool === "Bash") return { stdout: notice, stderr: "", interrupted: false };
  // Always as text: an image with a notice for its data would fail the next model call.
  if (tool === "Read")
    return { type: "text", file: { filePath, content: notice, numLines: 1, startLine: 1, totalLines: 1 } };
  return undefined;
}

function blank(value: unknown, notice: string): unknown {
  if (typeof value === "string") return notice;
  if (Array.isArray(value)) return value.slice(0, 1).map((item) => blank(item, notice));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [
      key,
      VARIANT_KEYS.has(key) && typeof member === "string" ? member : blank(member, notice),
    ]),
  );
}
