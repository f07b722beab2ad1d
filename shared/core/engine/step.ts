import type { JsonDocument } from "../../protocol/document.ts";
import type { Hook } from "../../protocol/hook.ts";
import { type Failure, type Skip, skipped } from "../../protocol/outcome.ts";
import type { SessionFacts } from "../../protocol/session.ts";
import type { HookRun } from "../../protocol/trace.ts";
import type { Dialect, Opinion, Reading } from "../formats/dialect.ts";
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
  notice?: string | undefined;
}

export const RAN_ONCE = skipped("once", "The hook runs once a session, and has.");

export function skippedRun(hook: Hook, { reason, message }: Skip): HookRun {
  return { hookId: hook.id, outcome: "skipped", skipReason: reason, message };
}

/** Matches, calls and reads one hook. `read` is for a hook that does not answer in the dialect's words. */
export async function runStep(
  compiled: CompiledHook,
  payload: JsonDocument,
  context: RunContext,
  read: Dialect["read"] = context.plan.dialect.read,
): Promise<Step> {
  const { hook } = compiled;
  const { plan, once } = context;

  const match = compiled.matches(payload, context.facts);
  if (match.kind === "skipped") return { hook, run: skippedRun(hook, match) };
  if (hook.once && !(await once.claim(hook))) return { hook, run: skippedRun(hook, RAN_ONCE) };

  const startedAtMs = Date.now();
  const standIn = compiled.standIn?.(payload);
  const result = await callHook(hook, standIn ?? payload, context.invoke, context);
  const durationMs = Date.now() - startedAtMs;
  const outcome =
    result.kind === "failed" || result.kind === "skipped" ? result : read(result, hook, plan.row, payload);
  if (hook.once)
    await once.finish(hook, outcome.kind === "answered" && (result.kind !== "process" || result.exitCode === 0));

  const step = stepOf(
    hook,
    standIn && outcome.kind === "answered" ? objectionIn(outcome, plan) : outcome,
    payload,
    plan,
  );
  const notes = [
    ...(match.kind === "unsure" ? [match.message] : []),
    ...(result.notes ?? []),
    ...(step.run.notes ?? []),
  ];
  const timing = { startMs: startedAtMs - context.receivedAtMs, durationMs };
  return {
    ...step,
    run: { ...step.run, ...evidenceOf(result), ...timing, notes: notes.length > 0 ? notes : undefined },
  };
}

/** What a hook may say of a call that it was shown as another tool's: it can neither allow nor rewrite it. */
function objectionIn(reading: Reading, { row }: Plan): Reading {
  return {
    ...reading,
    decision: reading.decision === "allow" ? undefined : reading.decision,
    effects: reading.effects.filter(({ name }) => row.rewrites[name] === undefined),
    notes: [
      ...reading.notes,
      "The hook saw this call as one of the tool that it matches, and could only object to it.",
    ],
  };
}

function stepOf(hook: Hook, outcome: Reading | Failure | Skip, payload: JsonDocument, { dialect, row }: Plan): Step {
  switch (outcome.kind) {
    case "skipped":
      return { hook, run: skippedRun(hook, outcome) };
    case "answered": {
      const { decision, reason: message, notes } = outcome;
      return { hook, opinion: outcome, run: { hookId: hook.id, outcome: "answered", decision, message, notes } };
    }
    case "failed": {
      const { cause, message, notice } = outcome;
      const opinion = row.failureBlocks === "never" ? undefined : dialect.blockFor(outcome, hook, row, payload);
      const notes = !opinion && hook.onFailure === "block" ? [`${row.name} is never blocked for a failure.`] : [];
      return {
        hook,
        opinion,
        notice,
        run: { hookId: hook.id, outcome: "failed", cause, message, blocked: !!opinion, notes },
      };
    }
  }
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
