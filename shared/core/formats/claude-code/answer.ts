import type { Decision } from "../../../protocol/outcome.ts";
import { writeJson } from "../../../util/json/raw.ts";
import type { Answer, AnswerContext, Effect, Verdict } from "../dialect.ts";
import { valuesOf } from "../replies.ts";
import { type ClaudeCodeRow, TOP_LEVEL_EFFECTS } from "./events.ts";
import { joinWithinCap, MAX_TEXT_CHARS } from "./join.ts";

type Fields = Record<string, unknown>;

const NO_REASON = "A hook blocked this and gave no reason.";

/** Effects that only make sense if the action goes ahead. */
const VOID_ON_BLOCK = ["updatedInput", "updatedPermissions", "content"];

export function answer(verdict: Verdict, { row, facts, notices }: AnswerContext & { row: ClaudeCodeRow }): Answer {
  const notes: string[] = [];
  let { decision } = verdict;
  if (decision === "defer" && !facts.headless) {
    decision = "ask";
    notes.push(
      "`defer` was sent as `ask`: the session is not known to be headless, and a terminal would run the tool.",
    );
  }

  const effects = [...verdict.effects, ...notices.map((value) => ({ name: "systemMessage", value }))].filter(
    ({ name }) => row.effects.includes(name) && !(decision === "block" && VOID_ON_BLOCK.includes(name)),
  );
  const fields = mergeEffects(effects, row, notes);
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

function mergeEffects(effects: readonly Effect[], row: ClaudeCodeRow, notes: string[]): Fields {
  const fields: Fields = {};
  for (const name of new Set(effects.map((effect) => effect.name))) {
    fields[name] = mergeValues(name, valuesOf(effects, name), notes);
  }

  // Two names can replace one field, and then only the later one is sent.
  const lastWriter = new Map(effects.map(({ name }) => [row.rewrites[name] ?? name, name]));
  for (const name of Object.keys(fields)) {
    if (lastWriter.get(row.rewrites[name] ?? name) !== name) delete fields[name];
  }
  return fields;
}

function mergeValues(name: string, values: unknown[], notes: string[]): unknown {
  switch (name) {
    case "additionalContext":
    case "classifierContext":
    case "systemMessage":
    case "stopReason": {
      const { text, lostChars } = joinWithinCap(values as string[]);
      if (lostChars > 0) {
        notes.push(
          `${name} was cut by ${lostChars} characters, from the longest texts, to fit the client's ${MAX_TEXT_CHARS}.`,
        );
      } else if (text.length > MAX_TEXT_CHARS) {
        notes.push(`${name} is over ${MAX_TEXT_CHARS} characters, so the client shows its start and files the rest.`);
      }
      return text;
    }
    case "terminalSequence":
      return values.join("");
    case "watchPaths":
    case "updatedPermissions":
      return [...new Set(values.flat())];
    case "interrupt":
    case "reloadSkills":
    case "retry":
    case "suppressOriginalPrompt":
      return values.includes(true);
    case "action":
      return values.findLast((action) => action !== "accept");
    default:
      return values.at(-1);
  }
}
