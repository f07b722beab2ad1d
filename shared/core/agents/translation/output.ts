import { isObject, RawJson } from "../../../util/json/raw.ts";
import type { Call } from "./calls.ts";

// These clients give a hook a tool's output as text, and take text in its place.

/** The `tool_response` that a hook expects of this tool. */
export function responseOf({ name, input }: Call, text: string): unknown {
  const filePath = input instanceof RawJson ? undefined : input?.file_path;
  if (name.startsWith("mcp__")) return [{ type: "text", text }];
  if (name === "Bash") return { stdout: text, stderr: "", interrupted: false };
  if (name === "Read") return { type: "text", file: { filePath, content: text } };
  return { filePath, output: text };
}

/** The text of a `tool_response`, in any of those shapes or none. */
export function textOfResponse(response: unknown): string {
  if (typeof response === "string") return response;
  if (Array.isArray(response)) return response.map(textOfResponse).join("\n");
  if (!isObject(response)) return JSON.stringify(response) ?? "";

  const { stdout, stderr, file, output, text } = response;
  if (typeof stdout === "string") return stderr ? `${stdout}\n${stderr}` : stdout;
  const known = [isObject(file) ? file.content : undefined, output, text].find((value) => typeof value === "string");
  return known ?? JSON.stringify(response);
}
