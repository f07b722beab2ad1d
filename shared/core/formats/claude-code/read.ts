import type { JsonDocument } from "../../../protocol/document.ts";
import type { Hook } from "../../../protocol/hook.ts";
import type { Decision, Failure, Reply } from "../../../protocol/outcome.ts";
import { isObject, type RawJson } from "../../../util/json/raw.ts";
import { EFFECTS, type Effect, isEffectName } from "../effects.ts";
import type { Opinion, Reading } from "../format.ts";
import {
  badReply,
  meaninglessReply,
  misplacedDenial,
  type Ruling,
  reading,
  readReply,
  unknownMemberNotes,
} from "../replies.ts";
import type { ClaudeCodeRow } from "./events.ts";
import { specificSchemaOf, TopLevelSchema } from "./schemas.ts";

type Fields = Record<string, unknown>;
type Decided = Pick<Opinion, "decision" | "reason">;

const DECISION_BY_WORD: Record<string, Decision> = {
  allow: "allow",
  accept: "allow",
  ask: "ask",
  defer: "defer",
  deny: "block",
  decline: "block",
  cancel: "block",
};

const MISPLACED = ["permissionDecision", "permissionDecisionReason", "updatedInput", "additionalContext"];
/** Members that decide nothing, and so do not save a reply whose decision is misspelt or misplaced. */
const DESCRIPTIVE = ["reason", "suppressOutput", "hookSpecificOutput", "hookEventName", "permissionDecisionReason"];

export function read(reply: Reply, hook: Hook, row: ClaudeCodeRow, payload: JsonDocument): Reading | Failure {
  return readReply(reply, hook, row, {
    json: (document) => readJson(document, hook, row, payload),
    text: (stdout) => readText(stdout, row),
    refusal: (ruling) => readRefusal(ruling, row),
    exitedWithBlock: (reason) => plainBlock(reason, row),
  });
}

/** The client voids a whole reply for one bad field, so here too a reply counts whole or not at all. */
function readJson(document: JsonDocument, hook: Hook, row: ClaudeCodeRow, payload: JsonDocument): Reading | Failure {
  if (document.value.async === true) return reading({}, 'The reply says "async", so the rest of it is ignored.');

  const top = TopLevelSchema.safeParse(document.value);
  if (!top.success) return badReply(top.error);
  const { decision, reason, hookSpecificOutput: sent, ...common } = top.data;

  const specific = sent && specificSchemaOf(row).safeParse(sent);
  if (specific?.error) return badReply(specific.error, ["hookSpecificOutput"]);
  const fields: Fields = specific?.data ?? {};

  const block = decision === "block" ? plainBlock(reason, row) : reading();
  const decided = block.decision ? block : decisionIn(fields, row, { decision, reason });
  const effects = [...effectsIn(common), ...specificEffects(fields, document, row)];

  // On any other tool the client ignores it, so it must not displace another hook's redaction.
  const isMcpTool = payload.string("tool_name")?.startsWith("mcp__") ?? true;
  const applies = ({ name }: Effect): boolean =>
    row.effects.includes(name) && (isMcpTool || name !== "updatedMCPToolOutput");

  const unknownAtTop = Object.keys(document.value).filter((name) => !Object.hasOwn(top.data, name) && name !== "async");
  const unknownInside = Object.keys(sent ?? {}).filter((name) => !Object.hasOwn(fields, name));
  const idle = effects.filter((effect) => !applies(effect)).map(({ name }) => name);
  const notes = [
    ...block.notes,
    ...[...unknownInside.slice(0, 10), ...idle].map(
      (name) => `"${name}" has no effect on this ${row.name}, and was dropped.`,
    ),
    ...MISPLACED.filter((name) => unknownAtTop.includes(name)).map(
      (name) => `"${name}" was ignored. Write {"hookSpecificOutput":{"hookEventName":"${row.name}","${name}":...}}.`,
    ),
    ...unknownMemberNotes(unknownAtTop.filter((name) => !MISPLACED.includes(name))),
  ];

  const isUnderstood = Object.keys({ ...top.data, ...fields }).some((name) => !DESCRIPTIVE.includes(name));
  if (!isUnderstood && unknownAtTop.length + unknownInside.length > 0) return meaninglessReply(hook, notes);

  const unknownValues = [
    ...unknownAtTop.map((name) => document.value[name]),
    ...unknownInside.map((name) => sent?.[name]),
  ];
  const failure =
    decided.decision === undefined && common.continue !== false && misplacedDenial(hook, unknownValues, notes);
  if (failure) return failure;
  return reading({ decision: decided.decision, reason: decided.reason, effects: effects.filter(applies) }, ...notes);
}

function decisionIn(fields: Fields, row: ClaudeCodeRow, top: { decision?: string; reason?: string }): Decided {
  const decided = (word: unknown, reason?: unknown): Decided => ({
    decision: DECISION_BY_WORD[String(word)],
    reason: reason as string | undefined,
  });

  switch (row.form) {
    case "permissionDecision": {
      const word = fields.permissionDecision ?? (top.decision === "approve" ? "allow" : undefined);
      if (row.name === "PreSkillShellCommand" && (fields.updatedInput || word === "defer")) {
        return decided("deny", fields.permissionDecisionReason ?? "A skill's command cannot be rewritten or deferred.");
      }
      return decided(word, fields.permissionDecisionReason ?? top.reason);
    }
    case "behavior":
      return isObject(fields.decision) ? decided(fields.decision.behavior, fields.decision.message) : {};
    case "action":
      return decided(fields.action, top.reason);
    default:
      return {};
  }
}

function specificEffects(fields: Fields, document: JsonDocument, row: ClaudeCodeRow): Effect[] {
  const { hookEventName: _, permissionDecision: __, permissionDecisionReason: ___, decision, ...rest } = fields;
  const raw = (): RawJson | undefined => document.member("hookSpecificOutput");

  if (isObject(decision)) {
    const { behavior: _, message: __, ...carried } = decision;
    return effectsIn(carried, () => raw()?.member("decision"));
  }
  // The client reads `content` only beside an action.
  return row.form === "action" && !rest.action ? [] : effectsIn(rest, raw);
}

/** Expects fields that their schemas have checked. */
function effectsIn(fields: Fields, raw?: () => RawJson | undefined): Effect[] {
  return Object.entries(fields).flatMap(([name, value]) => {
    if (!isEffectName(name) || value === undefined || value === null || saysNothing(name, value)) return [];
    return { name, value: EFFECTS[name].raw ? raw?.()?.member(name) : value } as Effect;
  });
}

function saysNothing(name: string, value: unknown): boolean {
  if (name === "continue") return value === true;
  return value === "" && (name === "additionalContext" || name === "systemMessage");
}

/** Exit 2 and `decision: "block"` act alike. */
function plainBlock(reason: string | undefined, row: ClaudeCodeRow): Reading {
  if (row.form === "behavior") {
    return reading(
      { reason },
      `${row.name} ignores this kind of block. Deny with hookSpecificOutput.decision.behavior.`,
    );
  }
  return row.decisions.includes("block")
    ? reading({ decision: "block", reason })
    : reading({ reason }, `${row.name} cannot be blocked, so the block was dropped.`);
}

function readText(stdout: string, row: ClaudeCodeRow): Reading {
  if (row.stdoutIs) return reading({ effects: [{ name: row.stdoutIs, value: stdout }] });
  return reading({}, `Plain output has no effect on ${row.name}.`);
}

function readRefusal({ reason, impossible, continueOnBlock }: Ruling, row: ClaudeCodeRow): Reading {
  if (row.refusal === "nothing") return reading({ reason }, `A model's refusal has no effect on ${row.name}.`);
  if (impossible && row.transcript) {
    return reading({ reason }, "The model found the condition impossible to meet, so the agent may stop.");
  }

  const endsTurn = row.refusal === "ends" || (row.refusal === "ends-by-default" && !continueOnBlock);
  return reading({
    decision: "block",
    reason,
    effects: endsTurn ? effectsIn({ continue: false, stopReason: reason }) : [],
  });
}
