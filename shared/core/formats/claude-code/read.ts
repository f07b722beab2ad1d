import type { JsonDocument } from "../../../protocol/document.ts";
import type { Hook } from "../../../protocol/hook.ts";
import { type Decision, type Failure, failed, type Reply } from "../../../protocol/outcome.ts";
import { isObject, type RawJson } from "../../../util/json/raw.ts";
import type { Effect, Opinion, Reading } from "../dialect.ts";
import { badReply, type Ruling, reading, readReply } from "../replies.ts";
import type { ClaudeCodeRow } from "./events.ts";
import { RAW_EFFECTS, specificSchemaOf, TopLevelSchema } from "./schemas.ts";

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

export function read(reply: Reply, hook: Hook, row: ClaudeCodeRow, payload: JsonDocument): Reading | Failure {
  return readReply(reply, hook, {
    json: (document) => readJson(document, row, payload),
    text: (stdout) => readText(stdout, hook, row),
    refusal: (ruling) => readRefusal(ruling, row),
    exitedWithBlock: (reason) => plainBlock(reason, row),
  });
}

/** The client voids a whole reply for one bad field, so here too a reply counts whole or not at all. */
function readJson(document: JsonDocument, row: ClaudeCodeRow, payload: JsonDocument): Reading | Failure {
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
  const applies = (name: string): boolean =>
    row.effects.includes(name) && (isMcpTool || name !== "updatedMCPToolOutput");

  const unknown = Object.keys(sent ?? {}).filter((name) => !Object.hasOwn(fields, name));
  const idle = effects.map(({ name }) => name).filter((name) => !applies(name));
  return reading(
    {
      decision: decided.decision,
      reason: decided.reason,
      effects: effects.filter(({ name }) => applies(name)),
    },
    ...block.notes,
    ...[...unknown.slice(0, 10), ...idle].map(
      (name) => `"${name}" has no effect on this ${row.name}, and was dropped.`,
    ),
    ...MISPLACED.filter((name) => name in document.value).map(
      (name) => `"${name}" was ignored. Write {"hookSpecificOutput":{"hookEventName":"${row.name}","${name}":...}}.`,
    ),
  );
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

function effectsIn(fields: Fields, raw?: () => RawJson | undefined): Effect[] {
  return Object.entries(fields)
    .filter(([name, value]) => value !== undefined && value !== null && !saysNothing(name, value))
    .map(([name, value]) => ({ name, value: RAW_EFFECTS.has(name) ? raw?.()?.member(name) : value }));
}

function saysNothing(name: string, value: unknown): boolean {
  if (name === "continue") return value === true;
  return name === "suppressOutput" || (value === "" && (name === "additionalContext" || name === "systemMessage"));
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

function readText(stdout: string, hook: Hook, row: ClaudeCodeRow): Reading | Failure {
  if (row.stdoutIs) return reading({ effects: [{ name: row.stdoutIs, value: stdout }] });
  if (hook.handler.type === "mcp_tool" && hook.onFailure === "block") {
    return failed("bad_reply", "The tool answered with plain text, where a hook that fails closed needs JSON.");
  }
  return reading({}, `Plain output has no effect on ${row.name}.`);
}

function readRefusal({ reason, impossible, continueOnBlock }: Ruling, row: ClaudeCodeRow): Reading {
  if (row.refusal === "nothing") return reading({ reason }, `A model's refusal has no effect on ${row.name}.`);
  if (impossible && (row.name === "Stop" || row.name === "SubagentStop")) {
    return reading({ reason }, "The model found the condition impossible to meet, so the agent may stop.");
  }

  const endsTurn = row.refusal === "ends" || (row.refusal === "ends-by-default" && !continueOnBlock);
  return reading({
    decision: "block",
    reason,
    effects: endsTurn ? effectsIn({ continue: false, stopReason: reason }) : [],
  });
}
