import type { TenantConfig } from "../../protocol/config.ts";
import { JsonDocument, JsonError } from "../../protocol/document.ts";
import { describeFinding, findingsOf } from "../../protocol/errors.ts";
import type { StoredHook } from "../../protocol/hook.ts";
import { PreprocessorReplySchema } from "../../protocol/inbound.ts";
import { type Failure, failed, type Reply } from "../../protocol/outcome.ts";
import type { RawJson } from "../../util/json/raw.ts";
import { clip } from "../../util/text.ts";
import { INBOUND_ROW } from "../formats/events.ts";

export const PREPROCESSOR_ID = "preprocessor";

export type PreprocessorReply = { reason?: string | undefined } & (
  | { verdict: "pass_to_agent" | "drop" | "store" }
  | { verdict: "respond"; response: string }
  | { verdict: "run_tool"; tool: string; args: RawJson | undefined }
);

const EXPECTED = 'Answer with one object, such as {"verdict": "drop"}.';

/** The pre-processor in the shape of a hook, so that it is checked, approved, called and traced like one. */
export function preprocessorHook({ inbound }: Pick<TenantConfig, "inbound">): StoredHook | undefined {
  return (
    inbound?.preprocessor && {
      ...inbound.preprocessor,
      id: PREPROCESSOR_ID,
      name: "Inbound pre-processor",
      origin: { kind: "api" },
      event: INBOUND_ROW.name,
      mode: "blocking",
      onFailure: "continue",
    }
  );
}

/** What the pre-processor decided. A model's refusal drops the message, and an empty reply passes it. */
export function readPreprocessorReply(reply: Reply, toolNames: unknown): PreprocessorReply | Failure {
  if (reply.kind === "ruling") return { verdict: reply.ok ? "pass_to_agent" : "drop", reason: reply.reason };
  if (reply.kind === "verdict") return { verdict: reply.decision ? "drop" : "pass_to_agent", reason: reply.reason };
  // Exit code 2 is no block here. Python gives it for a missing script, which must not drop anyone's mail.
  if (reply.kind === "process" && reply.exitCode !== 0) {
    return failed(
      "exit_code",
      `The command exited with ${reply.exitCode}. To give a verdict, print it and exit with 0.`,
    );
  }

  const text = (reply.kind === "body" ? reply.text : reply.stdout).trim();
  if (text === "") return { verdict: "pass_to_agent" };

  let document: JsonDocument;
  try {
    document = JsonDocument.parse(text);
  } catch (error) {
    if (error instanceof JsonError) return failed("bad_reply", `The reply ${error.message}. ${EXPECTED}`);
    throw error;
  }

  const { data, error } = PreprocessorReplySchema.safeParse(document.value);
  if (error) return failed("bad_reply", `${findingsOf(error).map(describeFinding).join("; ")}. ${EXPECTED}`);
  if (data.verdict !== "run_tool") return data;

  if (Array.isArray(toolNames) && !toolNames.includes(data.tool)) {
    return failed(
      "bad_reply",
      `The agent does not list the tool ${JSON.stringify(clip(data.tool, 200))} in tool_names.`,
    );
  }
  // As it was written, so that a large id reaches the tool unchanged.
  return { ...data, args: data.args ? document.member("args") : undefined };
}
