import { digestOf } from "./device-digest.ts";
import type { Handler } from "./handler.ts";
import type { HookDefinition } from "./hook.ts";

// An approval names the definition that its owner was shown, and covers every definition that runs the same thing.

/** The fields of a handler that say when it runs. Any other, a new one too, is part of what runs. */
const TIMING_FIELDS = ["async", "asyncRewake", "rewakeMessage", "rewakeSummary", "warm", "cloud"];

export function runsTheSame(a: HookDefinition, b: HookDefinition): boolean {
  return digestOfWhatRuns(a) === digestOfWhatRuns(b);
}

/** A signing secret is the gateway's business, and a device never learns it. */
export function digestOfWhatRuns({ handler }: HookDefinition): string {
  return digestOf({ ...fieldsOf(handler, false), secret: undefined });
}

/** The hook as it is today, but running what was approved. */
export function withApprovedHandler(latest: HookDefinition, approved: HookDefinition): HookDefinition {
  const timing = fieldsOf((latest.handler.type === approved.handler.type ? latest : approved).handler, true);
  return { ...latest, handler: { ...fieldsOf(approved.handler, false), ...timing } as Handler };
}

function fieldsOf(handler: Handler, timing: boolean): object {
  return Object.fromEntries(Object.entries(handler).filter(([name]) => TIMING_FIELDS.includes(name) === timing));
}
