import type { NativeEvent } from "../translation/events.ts";
import { blockWith, joined, type Message, reasonToGoOn } from "../translation/message.ts";

/** Every member stands at the top, where Copilot reads it under either name of an event. */
export function answer(message: Message, { name, canLoop }: NativeEvent): object {
  const { decision, reason, context, input, output, interrupt, isHooksOwn } = message;
  if (canLoop) return { ...blockWith(reasonToGoOn(message)) };

  switch (name) {
    case "PreToolUse":
      return {
        permissionDecision: decision === "block" ? "deny" : decision,
        permissionDecisionReason: reason ?? message.question,
        modifiedArgs: input,
        additionalContext: context,
      };
    case "PermissionRequest":
      return decision === "block" ? { behavior: "deny", message: reason, interrupt } : {};
    case "PostToolUse":
      // A block would withhold the output, where Claude Code only adds the reason to it.
      if (decision === "block" && output === undefined && !isHooksOwn) return { ...blockWith(joined(reason, context)) };
      return {
        modifiedResult: output && { resultType: "success", textResultForLlm: output },
        additionalContext: joined(reason, context),
      };
    case "PostToolUseFailure":
      return { additionalContext: joined(reason, context) };
    default:
      return { ...blockWith(reason), additionalContext: context };
  }
}
