import type { JsonDocument } from "../../../protocol/document.ts";
import { type RawJson, writeJson } from "../../../util/json/raw.ts";
import type { Answer, AnswerContext, Effect, EventRow, Verdict } from "../dialect.ts";
import { rewrittenFields, valuesOf } from "../replies.ts";
import { boundContext, type Turn, turnOf } from "./context.ts";

/** Overrides go to the last writer, and appends add up. */
function merged(effects: readonly Effect[], name: string): unknown {
  const values = valuesOf(effects, name);
  if (values.length === 0) return undefined;

  switch (name) {
    case "additional_context":
    case "ui_message":
      return values.filter(Boolean).join("\n\n");
    case "messages_append":
      return (values as RawJson[]).flatMap((messages) => messages.items());
    case "block_message":
      return values[0];
    default:
      return values.at(-1);
  }
}

export function rewrite(payload: JsonDocument, effects: readonly Effect[], row: EventRow): JsonDocument {
  return payload.with({
    ...rewrittenFields(effects, row.rewrites),
    // Kept apart from `system_prompt`, or a hook that edits the prompt it was shown would repeat the context.
    additional_context: merged(effects, "additional_context"),
    ...rewrittenMessages(payload, effects),
  });
}

function rewrittenMessages(payload: JsonDocument, effects: readonly Effect[]): Record<string, unknown> {
  const override = (merged(effects, "messages_override") as RawJson | undefined)?.items();
  const appended = merged(effects, "messages_append") as RawJson[] | undefined;
  if (!override && !appended) return {};

  const turnsOf = (messages: RawJson[]): Turn[] => messages.map(({ text }) => turnOf(JSON.parse(text)));
  const context = override ? turnsOf(override) : (payload.value.messages_context as Turn[]);
  return {
    messages: override,
    // Apart from `messages`, for the same reason as the context: they follow whichever override wins.
    messages_append: appended,
    messages_context: boundContext([...context, ...turnsOf(appended ?? [])]),
  };
}

/** A hook's `reason` is for the trace alone, and has no place here. */
export function answer({ decision, effects, trouble }: Verdict, { row }: AnswerContext): Answer {
  const blocked = decision === "block";
  const names = blocked ? ["block_message", "ui_message", "inbound"] : row.effects;
  const body = {
    decision: blocked ? "block" : "continue",
    ...Object.fromEntries(names.map((name) => [name, merged(effects, name)])),
    error: trouble,
  };
  return { body: writeJson(body), notes: [] };
}
