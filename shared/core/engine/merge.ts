import type { JsonDocument } from "../../protocol/document.ts";
import type { Hook } from "../../protocol/hook.ts";
import { DECISIONS } from "../../protocol/outcome.ts";
import { compact } from "../../util/json/scan.ts";
import { EFFECTS, type Effect } from "../formats/effects.ts";
import type { HookFormat, Opinion, Verdict } from "../formats/format.ts";

/** One hook's opinion, and the effects that had been applied to the payload that it saw. */
export interface Vote {
  hook: Hook;
  opinion: Opinion;
  saw: readonly Effect[];
}

export interface Merged {
  verdict: Verdict;
  /** The payload after every rewrite. */
  payload: JsonDocument;
  notes: string[];
}

/** Takes the votes in configured order, so that a fast hook cannot change the verdict. */
export function merge(votes: readonly Vote[], original: JsonDocument, format: HookFormat): Merged {
  const rewrite = (effects: readonly Effect[]): JsonDocument =>
    effects.length === 0 ? original : format.rewrite(original, effects);
  const payload = rewrite(votes.flatMap(({ opinion }) => opinion.effects));
  const notes = rewriteConflicts(votes);

  // An allow skips the user's prompt, so it counts only for the input that its hook saw or wrote.
  const opinions = votes.map(({ hook, opinion, saw }): Opinion => {
    if (opinion.decision !== "allow" || sameJson(rewrite([...saw, ...opinion.effects]), payload)) return opinion;
    notes.push(`The allow of "${hook.name}" is void, because another hook then rewrote the input.`);
    return { effects: opinion.effects.filter(({ name }) => !EFFECTS[name].needsAllow) };
  });

  const decision = DECISIONS.findLast((candidate) => opinions.some((opinion) => opinion.decision === candidate));
  const deciding = decision ? opinions.filter((opinion) => opinion.decision === decision) : [];
  const verdict: Verdict = {
    decision,
    reasons: [...new Set(deciding.flatMap(({ reason }) => reason || []))],
    // A failure's effects come last, so that no hook's rewrite can bring back output that was withheld.
    effects: [...opinions.filter(({ failure }) => !failure), ...opinions.filter(({ failure }) => failure)].flatMap(
      ({ effects }) => effects,
    ),
    failure: deciding.every(({ failure }) => failure) ? deciding[0]?.failure : undefined,
  };
  return { verdict, payload, notes };
}

function sameJson(a: JsonDocument, b: JsonDocument): boolean {
  return a.text === b.text || compact(a.text) === compact(b.text);
}

/** A later stage builds on a rewrite. Within one stage, only the last survives, and someone should know. */
function rewriteConflicts(votes: readonly Vote[]): string[] {
  const notes: string[] = [];
  const writers = new Map<string, Vote>();
  for (const vote of votes) {
    for (const field of vote.opinion.effects.flatMap(({ name }) => EFFECTS[name].rewrites ?? [])) {
      const earlier = writers.get(field);
      if (earlier && earlier !== vote && earlier.saw === vote.saw) {
        notes.push(
          `"${vote.hook.name}" replaced the ${field} of "${earlier.hook.name}". Give it a later stage to build on it.`,
        );
      }
      writers.set(field, vote);
    }
  }
  return notes;
}
