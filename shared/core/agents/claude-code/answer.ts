import type { Decision } from "../../../protocol/outcome.ts";
import { writeJson } from "../../../util/json/raw.ts";
import { type ClaudeCodeRow, TOP_LEVEL_EFFECTS } from "../../formats/claude-code/events.ts";
import { joinWithinCap, MAX_TEXT_CHARS } from "../../formats/claude-code/join.ts";
import { EFFECTS, type Effect, type EffectName, mergeEffects, valuesOf } from "../../formats/effects.ts";
import type { Verdict } from "../../formats/format.ts";
import { type Answer, NO_REASON } from "../agent.ts";

type Fields = Record<string, unknown>;

export function answer(verdict: Verdict, row: ClaudeCodeRow): Answer {
  const { decision } = verdict;
  const notes: string[] = [];
  const fields = withinClientLimits(verdict.effects, notes);
  const top: Fields = {};
  for (const name of TOP_LEVEL_EFFECTS) {
    top[name] = fields[name];
    delete fields[name];
  }

  const reason = verdict.reasons.join("\n") || (decision === "block" ? NO_REASON : undefined);
  if (row.form === "decision" && decision === "block") Object.assign(top, { decision, reason });

  const specific = specificOutput(row, decision, reason, fields);
  if (Object.values(specific).some((value) => value !== undefined)) {
    top.hookSpecificOutput = { hookEventName: row.name, ...specific };
  }

  // No opinion is an empty body. On PreCompact even `{}` would reach the model.
  const body = writeJson(top);
  return { body: body === "{}" ? "" : body, notes };
}

function specificOutput(
  row: ClaudeCodeRow,
  decision: Decision | undefined,
  reason: string | undefined,
  fields: Fields,
): Fields {
  const word = decision === "block" ? "deny" : decision;
  switch (row.form) {
    case "permissionDecision":
      return word ? { permissionDecision: word, permissionDecisionReason: reason, ...fields } : fields;
    case "behavior":
      return word ? { decision: { behavior: word, message: word === "deny" ? reason : undefined, ...fields } } : {};
    case "action":
      if (decision === "block") return { action: fields.action === "cancel" ? "cancel" : "decline" };
      return decision ? { ...fields, action: "accept" } : {};
    default:
      return fields;
  }
}

/** The merged effects, with each text cut to what the client shows. */
function withinClientLimits(effects: readonly Effect[], notes: string[]): Fields {
  const fields: Fields = mergeEffects(effects);
  for (const name of (Object.keys(fields) as EffectName[]).filter((name) => EFFECTS[name].isText)) {
    const { text, lostChars } = joinWithinCap(valuesOf(effects, name) as string[]);
    if (lostChars > 0) {
      notes.push(
        `${name} was cut by ${lostChars} characters, from the longest texts, to fit the client's ${MAX_TEXT_CHARS}.`,
      );
    } else if (text.length > MAX_TEXT_CHARS) {
      notes.push(`${name} is over ${MAX_TEXT_CHARS} characters, so the client shows its start and files the rest.`);
    }
    fields[name] = text;
  }
  return fields;
}
