import * as z from "zod";
import type { JsonDocument } from "../../../protocol/document.ts";
import type { Hook } from "../../../protocol/hook.ts";
import { type Failure, failed, type Reply } from "../../../protocol/outcome.ts";
import type { Effect, EventRow, Reading } from "../dialect.ts";
import { badReply, reading, readReply } from "../replies.ts";

const Text = z.string();
const Messages = z.array(
  z.object({
    role: z.enum(["user", "assistant"]),
    content: z.union([z.string(), z.array(z.object({ type: z.string() }))]),
  }),
);

const DecisionSchema = z.object({ decision: z.enum(["continue", "allow", "approve", "block", "deny"]).nullish() });

/**
 * `raw` effects hold the hook's own data. Where a schema takes `null`, that is an override like any other.
 * Elsewhere it means that the field is not set, as many serialisers write it.
 */
const EFFECTS: Record<string, { schema: z.ZodType; raw?: true }> = {
  block_message: { schema: Text },
  ui_message: { schema: Text },
  additional_context: { schema: Text },
  system_prompt_override: { schema: z.string() },
  response_override: { schema: z.string() },
  messages_override: { schema: Messages, raw: true },
  messages_append: { schema: Messages, raw: true },
  args_override: { schema: z.record(z.string(), z.unknown()).nullable(), raw: true },
  result_override: { schema: z.unknown(), raw: true },
  result_transform: { schema: z.unknown(), raw: true },
};

export function read(reply: Reply, hook: Hook, row: EventRow): Reading | Failure {
  return readReply(reply, hook, {
    json: (document) => readJson(document, row),
    text: () => reading({}, "Plain output has no effect on conversation events."),
    refusal: ({ reason }) => reading({ decision: "block", reason }),
    exitedWithBlock: (reason) => reading({ decision: "block", reason }),
  });
}

function readJson(document: JsonDocument, row: EventRow): Reading | Failure {
  const { data, error } = DecisionSchema.safeParse(document.value);
  if (error) return badReply(error);
  const reason = document.string("reason");

  // A block stands whatever is wrong with the fields beside it.
  if (data.decision === "block" || data.decision === "deny") {
    const effects = ["block_message", "ui_message"].map((name) => ({ name, value: document.string(name) }));
    return reading({ decision: "block", reason, effects: effects.filter(({ value }) => value !== undefined) });
  }
  if ("hookSpecificOutput" in document.value) {
    return failed(
      "bad_reply",
      'The reply is written for Claude Code. Here, answer {"decision":"block"} or "continue".',
    );
  }

  const effects: Effect[] = [];
  const notes: string[] = [];
  for (const [name, { schema, raw }] of Object.entries(EFFECTS)) {
    const value = document.value[name];
    if (value === undefined || (value === null && !schema.safeParse(null).success)) continue;
    if (name === "block_message" || !row.effects.includes(name)) {
      notes.push(`"${name}" has no effect ${name === "block_message" ? "without a block" : `on ${row.name}`}.`);
      continue;
    }

    const { error } = schema.safeParse(value);
    if (error) return badReply(error, [name]);
    effects.push({ name, value: raw ? document.member(name) : value });
  }
  return reading({ reason, effects }, ...notes);
}
