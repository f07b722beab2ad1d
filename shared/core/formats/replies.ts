import type * as z from "zod";
import { JsonDocument, JsonError } from "../../protocol/document.ts";
import { describeFinding, findingsOf } from "../../protocol/errors.ts";
import type { Hook } from "../../protocol/hook.ts";
import { BLOCKING_EXIT_CODE, type Failure, failed, type Reply } from "../../protocol/outcome.ts";
import { RawJson } from "../../util/json/raw.ts";
import { ellipsize } from "../../util/text.ts";
import { EFFECTS, type Effect, redactingEffectOf } from "./effects.ts";
import type { EventRow, Opinion, Reading } from "./format.ts";

export type Ruling = Extract<Reply, { kind: "ruling" }>;
type ProcessReply = Extract<Reply, { kind: "process" }>;

/** What a format makes of each form of reply. Exit codes mean the same in all of them. */
export interface ReplyReader {
  json(reply: JsonDocument): Reading | Failure;
  text(stdout: string): Reading | Failure;
  refusal(ruling: Ruling): Reading;
  /** A block, where the event can carry one. */
  exitedWithBlock(reason: string): Reading;
}

const VERDICT_IN_TEXT =
  /"(?:permissionDecision"\s*:|hookSpecificOutput"\s*:|decision"\s*:\s*"(?:block|deny)"|continue"\s*:\s*false)/;

/** A denial under any name. Prose for the model may quote one, so it counts only from a guard that fails closed. */
const DENIAL_IN_TEXT = /["']\s*:\s*["'](?:deny|block)["']/i;

export function reading(opinion: Partial<Opinion> = {}, ...notes: string[]): Reading {
  return { kind: "answered", effects: [], ...opinion, notes };
}

export function badReply(error: z.ZodError, under: string[] = []): Failure {
  return failed(
    "bad_reply",
    `The reply is not valid. ${findingsOf(error, under).slice(0, 5).map(describeFinding).join("; ")}`,
  );
}

/** For a reply in which no member means anything, as when a denial is misspelt. A guard that fails closed has failed. */
export function meaninglessReply(hook: Hook, notes: readonly string[]): Reading | Failure {
  if (hook.onFailure !== "block") return reading({}, ...notes);
  return failed("bad_reply", `The reply has no member that Hookyard knows. ${notes.join(" ")}`);
}

/**
 * A guard that fails closed has failed if its denial stands under an unknown name, as in `{"permission":"deny"}`.
 * A known member beside that, such as a message, does not make the reply a pass.
 */
export function misplacedDenial(hook: Hook, unknownValues: unknown[], notes: readonly string[]): Failure | undefined {
  const denies = (value: unknown): boolean => typeof value === "string" && /^(?:deny|block)$/i.test(value);
  if (hook.onFailure !== "block" || !unknownValues.some(denies)) return undefined;
  return failed("bad_reply", `The reply denies under a name that Hookyard does not know. ${notes.join(" ")}`);
}

/** Notes on the members that the format does not have. */
export function unknownMemberNotes(names: readonly string[]): string[] {
  return names.slice(0, 10).map((name) => `${JSON.stringify(ellipsize(name, 100))} is unknown, and was ignored.`);
}

export function readReply(reply: Reply, hook: Hook, row: EventRow, reader: ReplyReader): Reading | Failure {
  switch (reply.kind) {
    case "body":
      return reply.text.trim() === "" ? reading() : readJson(reply.text, reader);
    case "ruling":
      return reply.ok ? reading({ reason: reply.reason }) : reader.refusal(reply);
    case "process":
      return readProcess(reply, hook, reader);
    case "verdict":
      return readVerdict(reply, row);
  }
}

function readVerdict({ decision, reason, output }: Extract<Reply, { kind: "verdict" }>, row: EventRow): Reading {
  const effects: Effect[] = [];
  const name = redactingEffectOf(row.effects);
  if (name && output !== undefined) {
    effects.push({ name, value: EFFECTS[name].raw ? new RawJson(output) : JSON.parse(output) } as Effect);
  }
  if (decision === undefined) return reading({ reason, effects });
  if (!row.decisions.includes("block")) return reading({ reason, effects }, `${row.name} cannot be blocked.`);

  // Where a reason is for the trace alone, this is what the agent is told.
  if (reason !== undefined && row.effects.includes("block_message"))
    effects.push({ name: "block_message", value: reason });
  if (row.decisions.includes(decision)) return reading({ decision, reason, effects });
  // An `ask` must not pass just because the event has nobody to ask.
  return reading({ decision: "block", reason, effects }, `${row.name} cannot ask, so it is blocked.`);
}

function readProcess({ exitCode, stdout, stderr }: ProcessReply, hook: Hook, reader: ReplyReader): Reading | Failure {
  const output = readStdout(stdout.trim(), hook, reader);
  if (exitCode === 0) return output;

  const blocks = output.kind === "answered" && output.decision === "block";
  if (exitCode === BLOCKING_EXIT_CODE) {
    // Python exits with 2 for a missing script, so the name and stderr are what tell that from a denial.
    const block = reader.exitedWithBlock(`[${hook.name}]: ${stderr.trim() || "No stderr output"}`);
    return blocks ? { ...output, reason: output.reason ?? block.reason } : block;
  }
  return blocks
    ? output
    : failed("exit_code", `The command exited with ${exitCode}. ${ellipsize(stderr.trim(), 500)}`.trim());
}

function readStdout(stdout: string, hook: Hook, reader: ReplyReader): Reading | Failure {
  if (stdout === "") return reading();
  if (stdout.startsWith("{") && stdout.endsWith("}")) return readJson(stdout, reader);
  if (VERDICT_IN_TEXT.test(stdout) || (hook.onFailure === "block" && DENIAL_IN_TEXT.test(stdout))) {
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
