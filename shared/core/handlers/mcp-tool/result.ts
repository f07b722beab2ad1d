import type { CallToolResult } from "@modelcontextprotocol/client";
import { type Failure, failed, type Reply } from "../../../protocol/outcome.ts";
import { ellipsize } from "../../../util/text.ts";

/** A tool's result is read like the output of a command. */
export function replyOfTool(result: CallToolResult, tool: string): Extract<Reply, { kind: "process" }> | Failure {
  const text = textOf(result);
  if (result.isError) return failed("tool_error", `The tool ${tool} failed: ${ellipsize(text, 500)}`);
  return { kind: "process", exitCode: 0, stdout: text, stderr: "" };
}

/** A server need not repeat a structured result as text, and a verdict in it must not be lost. */
function textOf({ content, structuredContent }: CallToolResult): string {
  const text = content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
  return text || (JSON.stringify(structuredContent) ?? "");
}
