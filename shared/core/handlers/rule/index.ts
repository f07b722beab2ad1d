import type { JsonDocument } from "../../../protocol/document.ts";
import { type Reply, skipped } from "../../../protocol/outcome.ts";
import type { RuleHandler } from "../../../protocol/rule.ts";
import { cached } from "../../../util/cached.ts";
import { ellipsize } from "../../../util/text.ts";
import type { HandlerResult, HookCall } from "../../engine/call.ts";
import { EFFECTS, redactingEffectOf } from "../../formats/effects.ts";
import type { EventRow } from "../../formats/format.ts";
import { UNKNOWN } from "../../match/shell/command.ts";
import { type HandlerKind, MASKED } from "../handler.ts";
import { checkRule } from "./check.ts";
import { compileMaskTest } from "./masks.ts";
import { redactJson } from "./redact.ts";
import { type Hit, Rule } from "./rule.ts";
import { type Scene, sceneOf } from "./scene.ts";

type Verdict = Extract<Reply, { kind: "verdict" }>;

const NOTE_CHARS = 300;
const NO_HIT = skipped("rule", "The event does not meet the rule's conditions.");
const rules = new WeakMap<RuleHandler, Rule>();
const maskTests = new WeakMap<RuleHandler, (scene: Scene) => boolean>();

export const rule: HandlerKind<"rule"> = {
  places: ["judge"],
  failsClosed: true,
  check: checkRule,

  screen(handler, row) {
    const compiled = ruleOf(handler);
    const redacts = handler.decision === "redact";
    return {
      passes: (payload, facts) => compiled.judge(sceneOf(payload, row, facts)) !== undefined,
      otherwise: NO_HIT,
      wantsFacts: compiled.readsLine,
      runsAlone: redacts,
      // What the user typed is masked in the rule's own place, so that no later hook sees it.
      runsLast: redacts && row.effects.some((name) => EFFECTS[name].isOutput),
    };
  },

  run: async (call, { row }) => judgeCall(call, row),

  async replay(call, { row, isMasked }) {
    const { hook, payload, facts } = call;
    const seesMask = cached(maskTests, hook.handler, () => compileMaskTest(hook.handler));
    return isMasked && seesMask(sceneOf(payload, row, facts)) ? MASKED : judgeCall(call, row);
  },
};

function judgeCall({ hook: { handler, name }, payload, facts }: HookCall<"rule">, row: EventRow): HandlerResult {
  const compiled = ruleOf(handler);
  const hit = compiled.judge(sceneOf(payload, row, facts));
  if (!hit) return NO_HIT;

  // Where a block comes too late to keep output from the model, what was found is masked as well.
  const redacts = handler.decision === "redact";
  const output = redacts || row.blockOnlyAdvises ? redactedOutput(compiled, payload, row) : undefined;
  const verdict: Verdict = redacts ? { kind: "verdict", reason: handler.reason } : verdictOn(hit, handler, name);
  return { output, notes: notesOn(hit), ...verdict };
}

function ruleOf(handler: RuleHandler): Rule {
  return cached(rules, handler, () => new Rule(handler));
}

function verdictOn({ isSure, unreadable }: Hit, handler: RuleHandler, name: string): Verdict {
  const reason = handler.reason ?? `The rule "${name}" applies to this.`;
  if (isSure) return { kind: "verdict", decision: handler.decision === "ask" ? "ask" : "block", reason };

  // Every rule says the same of a line that cannot be read, and the answer then says it once.
  const doubt = unreadable
    ? `The command ${unreadable}, so it cannot be checked. Write it in a simpler way.`
    : `It cannot be told what exactly this will do. Write out its paths and options in full. It may break this rule: ${reason}`;
  return { kind: "verdict", decision: "ask", reason: doubt };
}

function redactedOutput(compiled: Rule, payload: JsonDocument, row: EventRow): string | undefined {
  const effect = redactingEffectOf(row.effects);
  const json = effect && payload.member(EFFECTS[effect].rewrites ?? "")?.text;
  const redacted = json && redactJson(json, (text) => compiled.find(text));
  return redacted === json ? undefined : redacted;
}

function notesOn({ command, file }: Hit): string[] {
  const notes = [
    ...(command?.program ? [`The command: ${[command.program, ...command.args].join(" ")}`] : []),
    ...(file ? [`The file to ${file.access}: ${file.path}`] : []),
  ];
  return notes.map((note) => ellipsize(note.replaceAll(UNKNOWN, "(unknown)"), NOTE_CHARS));
}
