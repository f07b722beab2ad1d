import type { NativeEvent } from "../translation/events.ts";
import { blockWith, type Message, reasonInPlaceOfOutput, reasonToGoOn, stopWith } from "../translation/message.ts";

/** One member that Codex does not take on an event voids the whole answer, a denial included. */
export function answer(message: Message, { name, canLoop }: NativeEvent): object {
  const { decision, reason, stopReason, context, systemMessage, input } = message;
  if (canLoop) return { systemMessage, ...blockWith(reasonToGoOn(message)), ...stopWith(stopReason) };

  const specific = (fields?: object): object | undefined =>
    fields || context
      ? { hookSpecificOutput: { hookEventName: name, ...fields, additionalContext: context } }
      : undefined;

  switch (name) {
    case "PreToolUse": {
      // A rewrite has to come with this `allow`, which grants nothing: Codex still asks for approval.
      const rewrite = input && { permissionDecision: "allow", updatedInput: input };
      const denial = { permissionDecision: "deny", permissionDecisionReason: reason };
      return { systemMessage, ...specific(decision === "block" ? denial : rewrite) };
    }
    case "PermissionRequest": {
      const behavior = decision === "block" ? { behavior: "deny", message: reason } : { behavior: "allow" };
      return { systemMessage, ...specific(decision && { decision: behavior }) };
    }
    case "PostToolUse":
      return { systemMessage, ...blockWith(reasonInPlaceOfOutput(message)), ...specific() };
    case "PreCompact":
      return { ...stopWith(reason) };
    default:
      return { systemMessage, ...(stopWith(stopReason) ?? blockWith(reason)), ...specific() };
  }
}
