import type { JsonDocument } from "../../protocol/document.ts";
import type { Hook } from "../../protocol/hook.ts";
import { type Failure, type Notice, type Skip, skipped } from "../../protocol/outcome.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import type { HookRun } from "../../protocol/trace.ts";
import { clip } from "../../util/text.ts";
import { isRewrite, isStop, valuesOf } from "../formats/effects.ts";
import type { HookFormat, Opinion, Reading } from "../formats/format.ts";
import { blocksOrStops } from "../formats/recorded.ts";
import { type CallLimits, callHook, type HandlerResult, type Invoke } from "./call.ts";
import type { CompiledHook, Plan } from "./plan.ts";

/** Keeps `once` hooks to one success a session. */
export interface OnceStore {
  /** False if the hook has succeeded in this session. Waits for a run in flight, which may yet block or fail. */
  claim(hook: Hook): Promise<boolean>;
  /** Without a success the hook can be claimed again. */
  finish(hook: Hook, succeeded: boolean): Promise<void>;
}

/** All that the engine needs from outside. */
export interface RunContext extends CallLimits {
  plan: Plan;
  facts: SessionFacts;
  receivedAtMs: number;
  invoke: Invoke;
  once: OnceStore;
}

/** What came of one hook: a line for the trace, and perhaps an opinion. */
export interface Step {
  hook: Hook;
  run: HookRun;
  opinion?: Opinion | undefined;
  notice?: Notice | undefined;
}

const NOTICE_CHARS = 300;

export const RAN_ONCE = skipped("once", "The hook runs once a session, and has.");

export function skippedRun(hook: Hook, { reason, message }: Skip): HookRun {
  return { hookId: hook.id, outcome: "skipped", skipReason: reason, message };
}

/** Matches, calls and reads one hook. `read` is for a hook that does not answer in the format's words. */
export async function runStep(
  compiled: CompiledHook,
  payload: JsonDocument,
  context: RunContext,
  read: HookFormat["read"] = context.plan.format.read,
): Promise<Step> {
  const { hook } = compiled;
  const { plan, once, clock } = context;

  const match = compiled.matches(payload, context.facts);
  if (match.kind === "skipped") return { hook, run: skippedRun(hook, match) };
  if (hook.once && !(await once.claim(hook))) return { hook, run: skippedRun(hook, RAN_ONCE) };

  const startedAtMs = clock.now();
  const translated = compiled.translate?.(payload);
  const result = await callHook(hook, translated ?? payload, context.invoke, context);
  const durationMs = clock.now() - startedAtMs;
  const outcome =
    result.kind === "failed" || result.kind === "skipped" ? result : read(result, hook, plan.row, payload);
  if (hook.once) await once.finish(hook, isSuccess(result, outcome));

  const step = stepOf(hook, translated && outcome.kind === "answered" ? objectionIn(outcome) : outcome, payload, plan);
  const notes = [
    ...(match.kind === "unsure" ? [match.message] : []),
    ...(result.notes ?? []),
    ...(step.run.notes ?? []),
  ];
  const startMs = startedAtMs - context.receivedAtMs;
  Object.assign(step.run, evidenceOf(result), { startMs, durationMs, notes: notes.length > 0 ? notes : undefined });
  return step;
}

/** A hook that blocks has to judge the retry too, so that does not spend it. */
function isSuccess(result: HandlerResult, outcome: Reading | Failure | Skip): boolean {
  return outcome.kind === "answered" && !blocksOrStops(outcome) && (result.kind !== "process" || result.exitCode === 0);
}

/** A hook that was shown a call as another tool's can neither allow nor rewrite it. */
function objectionIn(reading: Reading): Reading {
  return {
    ...reading,
    decision: reading.decision === "allow" ? undefined : reading.decision,
    effects: reading.effects.filter((effect) => !isRewrite(effect)),
    notes: [
      ...reading.notes,
      "The hook saw this call as one of the tool that it matches, and could only object to it.",
    ],
  };
}

function stepOf(hook: Hook, outcome: Reading | Failure | Skip, payload: JsonDocument, { format, row }: Plan): Step {
  switch (outcome.kind) {
    case "skipped":
      return { hook, run: skippedRun(hook, outcome) };
    case "answered":
      return { hook, opinion: outcome, run: answeredRun(hook, outcome) };
    case "failed": {
      const { cause, message } = outcome;
      const opinion = row.failureBlocks === "never" ? undefined : format.blockFor(outcome, hook, row, payload);
      const notes = !opinion && hook.onFailure === "block" ? [`${row.name} is never blocked for a failure.`] : [];
      return {
        hook,
        opinion,
        notice: noticeOf(hook, outcome, opinion !== undefined),
        run: { hookId: hook.id, outcome: "failed", cause, message, blocked: !!opinion, notes },
      };
    }
  }
}

function answeredRun({ id }: Hook, { decision, reason, effects, notes }: Reading): HookRun {
  const rewrote = effects.some(isRewrite) || undefined;
  const run: HookRun = { hookId: id, outcome: "answered", decision, message: reason, rewrote, notes };
  if (decision === "block" || !effects.some(isStop)) return run;

  const note = "The hook ended the turn. A tool call that it did not also deny still runs first.";
  return { ...run, decision: "block", message: valuesOf(effects, "stopReason")[0], notes: [...notes, note] };
}

/** A failure that blocks explains itself in the answer. One that lets the event through would pass in silence. */
function noticeOf({ id, name }: Hook, { cause, message, notice }: Failure, blocked: boolean): Notice | undefined {
  if (notice !== undefined) return { text: notice };
  if (blocked || cause === "caller_left") return undefined;
  return { text: `Hook "${name}" failed, and was passed over. ${clip(message, NOTICE_CHARS)}`, key: `${id} ${cause}` };
}

function evidenceOf(result: HandlerResult): Partial<HookRun> {
  const { httpStatus, usage, excerpt } = result;
  switch (result.kind) {
    case "body":
      return { httpStatus, reply: result.text };
    case "process":
      return { reply: result.stdout, stderr: result.stderr || undefined, exitCode: result.exitCode };
    case "ruling":
      return { usage, reply: JSON.stringify({ ok: result.ok, reason: result.reason, impossible: result.impossible }) };
    default:
      return { httpStatus, usage, reply: excerpt };
  }
}
