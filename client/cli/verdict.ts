/** Copilot CLI takes these at the top of an answer, and the others one level down. */
interface Permission {
  permissionDecision?: string;
  permissionDecisionReason?: string;
}

/** The members in which the agents' answers carry a decision. */
interface Answer extends Permission {
  behavior?: string;
  message?: string;
  continue?: boolean;
  stopReason?: string;
  decision?: string;
  reason?: string;
  block_message?: string;
  hookSpecificOutput?: Permission & {
    decision?: { behavior: string; message?: string };
    action?: string;
  };
}

/** An answer's decision, in the agent's own word for it. */
export function verdictOf(answer: Answer): { verdict: string; reason?: string } {
  if (answer.continue === false) return { verdict: "stop", reason: answer.stopReason };

  const { permissionDecision, permissionDecisionReason } = answer.hookSpecificOutput ?? answer;
  const { decision = answer, action } = answer.hookSpecificOutput ?? {};
  return {
    verdict: permissionDecision ?? decision.behavior ?? action ?? answer.decision ?? "no opinion",
    reason: permissionDecisionReason ?? decision.message ?? answer.reason ?? answer.block_message,
  };
}
