import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { tryParseJson } from "../../../shared/util/text.ts";
import { shorten } from "../../base/output.ts";

/** A long session's file reaches hundreds of megabytes, and a check before stopping is about its end. */
const TAIL_BYTES = 16 * 1024 * 1024;
/** @limit Model hooks: The end of the transcript that a hook gets on Stop */
const MAX_TRANSCRIPT_CHARS = 200_000;
const MAX_TOOL_CHARS = 2000;

const ContentSchema = z.union([z.string(), z.array(z.record(z.string(), z.unknown()))]);
const EntrySchema = z.object({ type: z.string(), message: z.object({ content: ContentSchema }) });

export async function readTranscript(sessionPath: string | undefined, input: { agentId?: string }): Promise<string> {
  if (sessionPath === undefined) throw new Error("The session has not said where its transcript is.");
  const path = input.agentId
    ? join(sessionPath.replace(/\.jsonl$/, ""), "subagents", `agent-${input.agentId}.jsonl`)
    : sessionPath;

  const start = Math.max(0, (await stat(path)).size - TAIL_BYTES);
  const lines = (await text(createReadStream(path, { start }))).split("\n");
  const turns = lines.flatMap(describeEntry).join("\n\n");

  const isWhole = start === 0 && turns.length <= MAX_TRANSCRIPT_CHARS;
  return isWhole ? turns : `[Earlier turns are left out.]\n${turns.slice(-MAX_TRANSCRIPT_CHARS)}`;
}

function describeEntry(line: string): string[] {
  // The first line may be cut off, and the last may be half written.
  const { data } = EntrySchema.safeParse(tryParseJson(line));
  return data ? [`${data.type}: ${describeContent(data.message.content)}`] : [];
}

function describeContent(content: z.infer<typeof ContentSchema>): string {
  if (typeof content === "string") return content;

  const parts = content.map((block) => {
    if (block.type === "text") return String(block.text);
    if (block.type === "tool_use") return `[${block.name}] ${shorten(JSON.stringify(block.input), MAX_TOOL_CHARS)}`;
    if (block.type !== "tool_result") return `[${block.type}]`;

    const result = describeContent(ContentSchema.safeParse(block.content).data ?? "");
    return `[${block.is_error ? "error" : "result"}] ${shorten(result, MAX_TOOL_CHARS)}`;
  });
  return parts.join("\n");
}
