import type { OnFailure } from "../../protocol/hook.ts";
import type { EffectName } from "./effects.ts";
import type { EventRow } from "./format.ts";

/** What a hook's author is told about a format. It is apart from `HookFormat`, so that a page loads no parser. */
export interface FormatGuide {
  /** How the hooks of one event run and merge. */
  chain: string;
  defaultOnFailure: OnFailure;
  /** A small payload that the event accepts. */
  examplePayload(row: EventRow): object;
  /** A reply that blocks the event. */
  exampleBlock(row: EventRow): object;
  /** Whether a reply has this effect inside `hookSpecificOutput`. */
  nests(effect: EffectName): boolean;
}

export const EXAMPLE_SESSION_ID = "console-test";
