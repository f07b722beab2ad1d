import type { NativeEvent } from "../translation/events.ts";
import { joined, type Message, reasonInPlaceOfOutput, reasonToGoOn, stopWith } from "../translation/message.ts";

export function answer(message: Message, { name, canLoop }: NativeEvent): object {
  const { stopReason, context, systemMessage, input } = message;
  const reason = canLoop ? reasonToGoOn(message) : name === "AfterTool" ? inPlaceOfOutput(message) : message.reason;
  const common = { systemMessage, ...stopWith(stopReason) };
  if (reason !== undefined) return { ...common, decision: "deny", reason };

  const fields = input ? { tool_input: input } : context && !canLoop && { additionalContext: context };
  return { ...common, ...(fields && { hookSpecificOutput: { hookEventName: name, ...fields } }) };
}

/** Gemini drops context beside a block, and leaves out the tags that tell its model not to obey a tool's output. */
function inPlaceOfOutput(message: Message): string | undefined {
  const inert = message.output?.replaceAll("</untrusted_context>", "&lt;/untrusted_context&gt;");
  const output = inert && `<untrusted_context>\n${inert}\n</untrusted_context>`;
  const reason = reasonInPlaceOfOutput({ ...message, output });
  return reason && joined(reason, message.context);
}
