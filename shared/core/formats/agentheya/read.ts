import * as z from "zod";
import type { JsonDocument } from "../../../protocol/document.ts";
import type { Hook } from "../../../protocol/hook.ts";
import { type Failure, failed, type Reply } from "../../../protocol/outcome.ts";
import { EFFECTS, type Effect } from "../effects.ts";
import type { EventRow, Reading } from "../format.ts";
import { badReply, meaninglessReply, misplacedDenial, reading, readReply, unknownMemberNotes } from "../replies.ts";
import { CONVERSATION_EVENTS } from "./events.ts";

const DecisionSchema = z.object({ decision: z.enum(["continue", "allow", "approve", "block", "deny"]).nullish() });

const REPLY_EFFECTS = [...new Set([...CONVERSATION_EVENTS.values()].flatMap(({ effects }) => effects))].filter(
  (name) => name !== "inbound",
);
const KNOWN_MEMBERS = new Set<string>(["decision", "reason", ...REPLY_EFFECTS]);

export function read(reply: Reply, hook: Hook, row: EventRow): Reading | Failure {
  return readReply(reply, hook, row, {
    json: (document) => readJson(document, hook, row),
    text: () => reading({}, "Plain output has no effect on conversation events."),
    refusal: ({ reason }) => reading({ decision: "block", reason }),
    exitedWithBlock: (reason) => reading({ decision: "block", reason }),
  });
}

function readJson(document: JsonDocument, hook: Hook, row: EventRow): Reading | Failure {
  const { data, error } = DecisionSchema.safeParse(document.value);
  if (error) return badReply(error);
  const reason = document.string("reason");
  const members = Object.keys(document.value);
  const unknown = members.filter((name) => !KNOWN_MEMBERS.has(name));
  const notes = unknownMemberNotes(unknown);

  // A block stands whatever is wrong with the fields beside it.
  if (data.decision === "block" || data.decision === "deny") {
    const effects = (["block_message", "ui_message"] as const).flatMap((name) => {
      const value = document.string(name);
      return value === undefined ? [] : { name, value };
    });
    return reading({ decision: "block", reason, effects }, ...notes);
  }
  if ("hookSpecificOutput" in document.value) {
    return failed(
      "bad_reply",
      'The reply is written for Claude Code. Here, answer {"decision":"block"} or "continue".',
    );
  }
  // A reason decides nothing, so it does not save a reply whose decision is misspelt.
  if (unknown.length > 0 && members.every((name) => name === "reason" || unknown.includes(name))) {
    return meaninglessReply(hook, notes);
  }
  const unknownValues = unknown.map((name) => document.value[name]);
  const failure = !data.decision && misplacedDenial(hook, unknownValues, notes);
  if (failure) return failure;

  const effects: Effect[] = [];
  for (const name of REPLY_EFFECTS) {
    const { schema, raw } = EFFECTS[name];
    const value = document.value[name];
    // Many serialisers write `null` for a field that is not set.
    if (value === undefined || (value === null && !schema.safeParse(null).success)) continue;
    if (name === "block_message" || !row.effects.includes(name)) {
      notes.push(`"${name}" has no effect ${name === "block_message" ? "without a block" : `on ${row.name}`}.`);
      continue;
    }

    const { error } = schema.safeParse(value);
    if (error) return badReply(error, [name]);
    effects.push({ name, value: raw ? document.member(name) : value } as Effect);
  }
  return reading({ reason, effects }, ...notes);
}
