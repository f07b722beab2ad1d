import type * as z from "zod";
import { JsonDocument, JsonError } from "../../protocol/document.ts";
import { describeFinding, findingsOf } from "../../protocol/errors.ts";
import type { Hook } from "../../protocol/hook.ts";
import { BLOCKING_EXIT_CODE, type Failure, failed, type Reply } from "../../protocol/outcome.ts";
import { clip } from "../../util/text.ts";
import type { Effect, Opinion, Reading } from "./dialect.ts";

export type Ruling = Extract<Reply, { kind: "ruling" }>;
type ProcessReply = Extract<Reply, { kind: "process" }>;

/** What a dialect makes of each form of reply. Exit codes mean the same in all of them. */
export interface ReplyReader {
  json(reply: JsonDocument): Reading | Failure;
  text(stdout: string): Reading | Failure;
  refusal(ruling: Ruling): Reading;
  /** A block, where the event can carry one. */
  exitedWithBlock(reason: string): Reading;
}

const VERDICT_IN_TEXT =
  /"(?:permissionDecision"\s*:|hookSpecificOutput"\s*:|decision"\s*:\s*"(?:block|deny)"|continue"\s*:\s*false)/;

export function reading(opinion: Partial<Opinion> = {}, ...notes: string[]): Reading {
  return { kind: "answered", effects: [], ...opinion, notes };
}

export function badReply(error: z.ZodError, under: string[] = []): Failure {
  return failed(
    "bad_reply",
    `The reply is not valid. ${findingsOf(error, under).slice(0, 5).map(describeFinding).join("; ")}`,
  );
}

export function readReply(reply: Reply, hook: Hook, reader: ReplyReader): Reading | Failure {
  switch (reply.kind) {
    case "body":
      return reply.text.trim() === "" ? reading() : readJson(reply.text, reader);
    case "ruling":
      return reply.ok ? reading({ reason: reply.reason }) : reader.refusal(reply);
    case "process":
      return readProcess(reply, hook, reader);
  }
}

function readProcess({ exitCode, stdout, stderr }: ProcessReply, hook: Hook, reader: ReplyReader): Reading | Failure {
  const output = readStdout(stdout.trim(), reader);
  if (exitCode === 0) return output;

  const blocks = output.kind === "answered" && output.decision === "block";
  if (exitCode === BLOCKING_EXIT_CODE) {
    // Python exits with 2 for a missing script, so the name and stderr are what tell that from a denial.
    const block = reader.exitedWithBlock(`[${hook.name}]: ${stderr.trim() || "No stderr output"}`);
    return blocks ? { ...output, reason: output.reason ?? block.reason } : block;
  }
  return blocks
    ? output
    : failed("exit_code", `The command exited with ${exitCode}. ${clip(stderr.trim(), 500)}`.trim());
}

function readStdout(stdout: string, reader: ReplyReader): Reading | Failure {
  if (stdout === "") return reading();
  if (stdout.startsWith("{") && stdout.endsWith("}")) return readJson(stdout, reader);
  if (VERDICT_IN_TEXT.test(stdout)) {
    return failed(
      "bad_reply",
      "The output holds a verdict that is cut off or mixed with other text. Print only the JSON.",
    );
  }
  return reader.text(stdout);
}

function readJson(text: string, reader: ReplyReader): Reading | Failure {
  try {
    return reader.json(JsonDocument.parse(text));
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    const fault = /\}\s*\{/.test(text) ? "holds more than one JSON object" : error.message;
    return failed("bad_reply", `The reply ${fault}. Send one JSON object, or nothing.`);
  }
}

export function valuesOf<T>(effects: readonly Effect[], name: string): T[] {
  return effects.filter((effect) => effect.name === name).map(({ value }) => value as T);
}

/** The payload fields that these effects replace, the last writer winning. */
export function rewrittenFields(
  effects: readonly Effect[],
  rewrites: Readonly<Record<string, string>>,
): Record<string, unknown> {
  const fields: Record<string, unknown> = {};
  for (const { name, value } of effects) {
    const field = rewrites[name];
    if (field !== undefined) fields[field] = value;
  }
  return fields;
}
