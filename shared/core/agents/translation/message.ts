import type { Decision } from "../../../protocol/outcome.ts";
import { RawJson } from "../../../util/json/raw.ts";
import { mergeEffects } from "../../formats/effects.ts";
import type { Verdict } from "../../formats/format.ts";
import { NO_REASON } from "../agent.ts";
import { textOfResponse } from "./output.ts";

/** What there is to tell a client, in plain texts. None is blank, since a client may then drop the whole answer. */
export interface Message {
  decision: Decision | undefined;
  /** Set with a block, and with nothing else. */
  reason: string | undefined;
  /** Why the user is asked. */
  question: string | undefined;
  /** Whether a block is a hook's own, and not what a failure, a stop or a rewrite became. */
  isHooksOwn: boolean;
  /** Set if the turn is to end. */
  stopReason: string | undefined;
  /** For the model, and for the user. */
  context: string | undefined;
  systemMessage: string | undefined;
  /** In the agent's own terms. */
  input: RawJson | undefined;
  output: string | undefined;
  interrupt: boolean | undefined;
}

export function messageOf({ decision, reasons, effects, failure, isSubstitute }: Verdict): Message {
  const merged = mergeEffects(effects);
  const output = (merged.updatedToolOutput ?? merged.updatedMCPToolOutput) as unknown;
  return {
    decision,
    reason: decision === "block" ? (joined(...reasons) ?? NO_REASON) : undefined,
    question: decision === "ask" ? joined(...reasons) : undefined,
    isHooksOwn: !failure && !isSubstitute,
    stopReason: merged.continue === false ? (joined(merged.stopReason) ?? "A hook ended the turn.") : undefined,
    context: joined(merged.additionalContext),
    systemMessage: joined(merged.systemMessage),
    input: merged.updatedInput as RawJson | undefined,
    output: output === undefined ? undefined : (joined(textOfResponse(plain(output))) ?? "(No output.)"),
    interrupt: merged.interrupt || undefined,
  };
}

/** A hook's replacement is raw, and Hookyard's own is not. */
function plain(output: unknown): unknown {
  return output instanceof RawJson ? JSON.parse(output.text) : output;
}

export function joined(...texts: (string | undefined)[]): string | undefined {
  return texts.filter((text) => text?.trim()).join("\n") || undefined;
}

/** A block in the form that all three clients take on most events. Nothing without a reason. */
export function blockWith(reason: string | undefined): object | undefined {
  return reason === undefined ? undefined : { decision: "block", reason };
}

export function stopWith(stopReason: string | undefined): object | undefined {
  return stopReason === undefined ? undefined : { continue: false, stopReason };
}

/** On Stop and its kind, what keeps the model working. As in Claude Code, context does, and a stop beats a block. */
export function reasonToGoOn({ reason, context, stopReason }: Message): string | undefined {
  return stopReason === undefined ? joined(reason, context) : undefined;
}

/** For a client in which the reason of a block is the only thing that can take the place of a tool's output. */
export function reasonInPlaceOfOutput({ reason, output }: Message): string | undefined {
  if (output !== undefined) return joined(reason, "The tool ran, and a hook replaced its output with this:", output);
  return reason && `${reason}\n(The tool ran, and its output is withheld.)`;
}
