import type { JsonDocument } from "../../../protocol/document.ts";
import type { RawJson } from "../../../util/json/raw.ts";
import { type Effect, mergeEffects, rewrittenFields } from "../effects.ts";
import { boundContext, type Turn, turnOf } from "./context.ts";

export function rewrite(payload: JsonDocument, effects: readonly Effect[]): JsonDocument {
  const { additional_context, messages_append, messages_override } = mergeEffects(effects);
  const changesMessages = messages_override !== undefined || messages_append !== undefined;
  const context = messages_override ? turnsIn(messages_override) : (payload.value.messages_context as Turn[]);

  // Additions stay apart from `system_prompt` and `messages`, or a hook that edits what it was shown would repeat them.
  return payload.with({
    ...rewrittenFields(effects),
    additional_context,
    messages_append,
    messages_context: changesMessages ? boundContext([...context, ...turnsIn(messages_append)]) : undefined,
  });
}

function turnsIn(messages: RawJson | undefined): Turn[] {
  return messages?.items().map(({ text }) => turnOf(JSON.parse(text))) ?? [];
}
