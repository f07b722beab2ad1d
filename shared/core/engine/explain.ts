import type { JsonDocument } from "../../protocol/document.ts";
import type { ExplainedHook, Explanation } from "../../protocol/explanation.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import { unmatched } from "../../protocol/trace.ts";
import type { CompiledHook, Plan } from "./plan.ts";

type Turn = Pick<ExplainedHook, "runs" | "stage" | "skipReason" | "message" | "notes">;

/** What `runChain` would do with an event if no hook blocked or rewrote it. Nothing is called. */
export function explain(plan: Plan, payload: JsonDocument, facts: SessionFacts): Omit<Explanation, "configVersion"> {
  const { row, roster } = plan;
  const target = plan.targetOf(payload);
  const { stages, deliveries } = plan.select(target);

  const turns = new Map<string, Turn>();
  for (const [stage, hooks] of stages.entries()) {
    for (const compiled of hooks) turns.set(compiled.hook.id, turnOf(compiled, payload, facts, stage));
  }
  for (const compiled of deliveries) turns.set(compiled.hook.id, turnOf(compiled, payload, facts));

  const all = roster.hooks.map(
    ({ off, ...hook }): ExplainedHook => ({
      ...hook,
      ...(turns.get(hook.hookId) ?? { runs: false, ...(off ?? unmatched(target)) }),
    }),
  );
  const rank = ({ runs, stage }: ExplainedHook): number => (runs ? (stage ?? stages.length) : stages.length + 1);
  const hooks = all.toSorted((a, b) => rank(a) - rank(b));

  const notes: string[] = [];
  if (hooks.length === 0) notes.push(`No hook is configured on ${row.name}.`);
  if (target === undefined && row.matcherTarget !== undefined) {
    notes.push(`The event has no "${row.matcherTarget}", so every matcher might select it.`);
  }
  if (stages.length > 1) {
    notes.push("A block ends the chain, and a later stage is matched against the event as earlier ones rewrote it.");
  }
  return { dialect: row.dialect, event: row.name, target, hooks, notes };
}

function turnOf({ hook, matches }: CompiledHook, payload: JsonDocument, facts: SessionFacts, stage?: number): Turn {
  const match = matches(payload, facts);
  if (match.kind === "skipped") return { runs: false, skipReason: match.reason, message: match.message };

  const notes = [
    ...(match.kind === "unsure" ? [match.message] : []),
    ...(hook.verdicts ? [`It runs only if the verdict is ${hook.verdicts.join(" or ")}.`] : []),
    ...(hook.once ? ["It runs only until its first success in a session."] : []),
  ];
  return { runs: true, stage, notes: notes.length > 0 ? notes : undefined };
}
