import * as z from "zod";
import type { Hook } from "../../../protocol/hook.ts";
import type { Failure, Reply, Skip } from "../../../protocol/outcome.ts";
import { BLOCKING_EXIT_CODE } from "../../../protocol/outcome.ts";
import type { HeldResult } from "../../../protocol/session.ts";
import { clip, tryParseJson } from "../../../util/text.ts";
import { type Effect, valuesOf } from "../effects.ts";
import type { BackgroundResults } from "../format.ts";
import { MAX_TEXT_CHARS } from "./join.ts";

/**
 * Under the client's 10,000 for one hook's context, with room for a blocking hook's beside it.
 * @limit Hooks: An `async` command's result, of which both ends are kept
 */
const MAX_HELD_CHARS = 8000;

const Text = z.string().optional().catch(undefined);
const OutputSchema = z.object({
  systemMessage: Text,
  hookSpecificOutput: z.object({ additionalContext: Text }).optional().catch(undefined),
});

/** An async command decides nothing. All that it can do is leave text for the model. */
export const background: BackgroundResults = {
  read: readAsyncResult,
  roomChars: (effects) =>
    valuesOf(effects, "additionalContext").reduce((room, text) => room - text.length - 2, MAX_TEXT_CHARS),
  toEffects: (results) =>
    results
      .flatMap(({ text, summary = "" }): Effect[] => [
        { name: "additionalContext", value: text },
        { name: "systemMessage", value: summary },
      ])
      .filter(({ value }) => value),
};

function readAsyncResult(hook: Hook, result: Reply | Failure | Skip): HeldResult | undefined {
  const { handler } = hook;
  if (hook.mode === "shadow") return undefined;
  if (handler.type !== "command" || result.kind !== "process") return undefined;

  if (result.exitCode === BLOCKING_EXIT_CODE) {
    const label = handler.rewakeMessage ?? `The background ${hook.event} hook "${hook.name}" exited with code 2:`;
    const text = shorten(`${label} ${result.stderr.trim() || result.stdout.trim()}`);
    return handler.asyncRewake ? { text, wakes: true, summary: handler.rewakeSummary } : { text, wakes: false };
  }

  const output = OutputSchema.safeParse(tryParseJson(result.stdout)).data;
  const text = [output?.systemMessage, output?.hookSpecificOutput?.additionalContext].filter(Boolean).join("\n");
  return text === "" ? undefined : { text: shorten(text), wakes: false };
}

/** Keeps both ends, since a test run says what it is at the start and how it went at the end. */
function shorten(text: string): string {
  if (text.length <= MAX_HELD_CHARS) return text;
  const gap = "\n[...]\n";
  const half = Math.floor((MAX_HELD_CHARS - gap.length) / 2);
  return clip(text, half) + gap + text.slice(-half).replace(/^[\udc00-\udfff]/, "");
}
