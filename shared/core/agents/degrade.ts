import type { Decision } from "../../protocol/outcome.ts";
import { EFFECTS, isRewrite, isStop, valuesOf } from "../formats/effects.ts";
import type { Verdict } from "../formats/format.ts";
import type { Capabilities } from "./agent.ts";

export interface Degraded {
  verdict: Verdict;
  /** For the trace: each thing that was changed or left out. */
  lost: string[];
}

/** What to say in place of a decision that a client would ignore, best first. None lets more through than it does. */
const SUBSTITUTES: Record<Decision, Decision[]> = { allow: [], defer: ["ask", "block"], ask: ["block"], block: [] };

/**
 * Cuts a verdict down to what a client obeys, and never lets through what the verdict stops. An `ask`, a stop or a
 * rewrite that the client would ignore becomes a block that says why, and an `allow` becomes no opinion.
 */
export function degrade(verdict: Verdict, { decisions, effects: obeyed, because }: Capabilities): Degraded {
  const why = because ?? "the agent would ignore it.";
  const lost: string[] = [];
  let { decision, reasons } = verdict;

  if (decision !== undefined && !decisions.includes(decision)) {
    const substitute = SUBSTITUTES[decision].find((other) => decisions.includes(other));
    lost.push(`\`${decision}\` was ${substitute ? `sent as \`${substitute}\`` : "left out"}: ${why}`);
    if (substitute === "block")
      reasons = [...reasons, "It needs a person's approval, which this agent cannot ask for."];
    decision = substitute;
  }

  const ignored = verdict.effects.filter(({ name }) => !obeyed.includes(name));
  const vital = ignored.find((effect) => isStop(effect) || isRewrite(effect));
  if (vital && decision !== "block" && decisions.includes("block")) {
    lost.push(`\`${vital.name}\` was sent as \`block\`: ${why}`);
    decision = "block";
    reasons = [
      ...valuesOf(verdict.effects, "stopReason"),
      `A hook ${isStop(vital) ? "ended the turn" : "rewrote this"}, which this agent would ignore, so it is blocked.`,
    ];
  }
  for (const name of new Set(ignored.map((effect) => effect.name))) lost.push(`\`${name}\` was left out: ${why}`);

  const effects = verdict.effects.filter(({ name }) => {
    const { voidOnBlock, needsAllow } = EFFECTS[name];
    return obeyed.includes(name) && !(voidOnBlock && decision === "block") && !(needsAllow && decision !== "allow");
  });
  return { verdict: { ...verdict, decision, reasons, effects, ...(vital && { isSubstitute: true }) }, lost };
}
