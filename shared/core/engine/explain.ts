import type { JsonDocument } from "../../protocol/document.ts";
import type { ExplainedHook, Explanation } from "../../protocol/explanation.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import { unmatched } from "../../protocol/trace.ts";
import type { Part } from "../agents/agent.ts";
import type { CompiledHook, Plan } from "./plan.ts";

type Turn = Pick<ExplainedHook, "runs" | "stage" | "skipReason" | "message" | "notes">;

/**
 * What `runChain` would do with an event if no hook blocked or rewrote it. Nothing is called. One call can be several
 * payloads for hooks, as a patch is one for each file.
 */
export function explain(plan: Plan, parts: readonly Part[], facts: SessionFacts): Omit<Explanation, "configVersion"> {
  const { row, roster } = plan;
  const turns = new Map<string, Turn>();
  const targets = new Set<string>();
  let stageCount = 0;

  for (const part of parts) {
    for (const payload of [part.payload, ...part.alternatives]) {
      const own = plan.targetOf(payload);
      const { stages, deliveries } = plan.select(own);
      const take = (compiled: CompiledHook, stage?: number): void => {
        if (!turns.get(compiled.hook.id)?.runs) turns.set(compiled.hook.id, turnOf(compiled, payload, facts, stage));
      };
      for (const [stage, hooks] of stages.entries()) for (const compiled of hooks) take(compiled, stage);
      if (payload === part.payload) for (const compiled of deliveries) take(compiled);
      if (own !== undefined) targets.add(own);
      stageCount = Math.max(stageCount, stages.length);
    }
  }
  const target = targets.size > 0 ? [...targets].join(", ") : undefined;

  const all = roster.hooks.map(
    ({ off, ...hook }): ExplainedHook => ({
      ...hook,
      ...(turns.get(hook.hookId) ?? { runs: false, ...(off ?? unmatched(target)) }),
    }),
  );
  const rank = ({ runs, stage }: ExplainedHook): number => (runs ? (stage ?? stageCount) : stageCount + 1);
  const hooks = all.toSorted((a, b) => rank(a) - rank(b));

  const notes: string[] = [];
  if (hooks.length === 0) notes.push(`No hook is configured on ${row.name}.`);
  if (parts.length > 1) notes.push(`The call is judged in ${parts.length} parts. These hooks run for at least one.`);
  if (target === undefined && row.matcherTarget !== undefined) {
    notes.push(`The event has no "${row.matcherTarget}", so every matcher might select it.`);
  }
  if (stageCount > 1) {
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
