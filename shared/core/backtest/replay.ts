import type { Trial } from "../../protocol/backtest.ts";
import type { JsonDocument } from "../../protocol/document.ts";
import type { Hook, StoredHook } from "../../protocol/hook.ts";
import { skipped } from "../../protocol/outcome.ts";
import { REDACTED } from "../../protocol/redacted.ts";
import { unmatched } from "../../protocol/trace.ts";
import type { Invoke } from "../engine/call.ts";
import { type CompiledHook, compileHook, Plan, withScreen } from "../engine/plan.ts";
import { type OnceStore, runStep, type Step } from "../engine/step.ts";
import { isRewrite, redactingEffectOf } from "../formats/effects.ts";
import { rowOf } from "../formats/events.ts";
import type { EventRow } from "../formats/format.ts";
import { FORMATS } from "../formats/index.ts";
import { MASKED, type ReplayPorts } from "../handlers/handler.ts";
import { kindOf } from "../handlers/index.ts";
import { resolveHook } from "../policy/hooks.ts";
import type { PastEvent } from "./past-event.ts";

const MASKED_TRIAL: Trial = { outcome: "unreadable", message: MASKED.message };
const EVERY_TIME: OnceStore = { claim: async () => true, finish: async () => {} };

/** Whether a hook calls nothing, and so can be run on an event that is not happening. */
export function canReplay(hook: Pick<StoredHook, "handler">): boolean {
  return kindOf(hook).replay !== undefined;
}

/** One hook, run by the engine as if it were switched on, blocking and alone. Expects one that passed `canReplay`. */
export class Replay {
  readonly row: EventRow;
  readonly #plain: CompiledHook;
  readonly #screened: CompiledHook;
  readonly #plan: Plan;

  constructor(
    stored: StoredHook,
    private readonly ports: ReplayPorts,
  ) {
    const hook: Hook = { ...resolveHook(stored), mode: "blocking" };
    this.row = rowOf(hook);
    const format = FORMATS[hook.dialect];
    const screen = kindOf(hook).screen?.(hook.handler, this.row);
    this.#plain = compileHook(hook, format, this.row);
    this.#screened = screen ? withScreen(this.#plain, screen) : this.#plain;
    this.#plan = new Plan(format, this.row, [this.#screened]);
  }

  get wantsFacts(): boolean {
    return this.#screened.wantsFacts || kindOf(this.#plain.hook).wantsFacts === true;
  }

  async run(event: PastEvent): Promise<Trial> {
    const { agent, atMs, payload, facts, isMasked } = event;
    const plan = this.#plan;
    const target = typeof payload === "string" ? event.target : plan.targetOf(payload);
    if (plan.select(target).stages.length === 0) {
      return target?.includes(REDACTED) ? MASKED_TRIAL : { outcome: "skipped", message: unmatched(target).message };
    }
    if (typeof payload === "string") return { outcome: "unreadable", message: payload };
    if (isMasked && this.#filterSeesMask(payload, event)) return MASKED_TRIAL;

    let sawMask = false;
    const invoke: Invoke = async (call) => {
      const context = { ...this.ports, agent, row: this.row, receivedAtMs: atMs, isMasked };
      const result = await kindOf(call.hook).replay?.(call, context);
      sawMask = result === MASKED;
      return result ?? skipped("not_applicable", "The hook cannot be tried.");
    };
    // Time stands still. These handlers are bounded by their work, and a slow backtest must not read as a timeout.
    const clock = { now: () => atMs, after: () => () => {} };
    const context = { plan, facts, clock, receivedAtMs: atMs, deadlineAtMs: Infinity, invoke, once: EVERY_TIME };
    // A screen would pass over an event in which the mask hides what the hook is looking for.
    const step = await runStep(isMasked ? this.#plain : this.#screened, payload, context);
    return sawMask ? MASKED_TRIAL : this.#trialOf(step, payload);
  }

  #filterSeesMask(payload: JsonDocument, { facts }: PastEvent): boolean {
    const { hook } = this.#plain;
    const { command, files } = hook.if ? this.#plan.format.describe(payload, this.row) : { files: [] };
    const seen = [command, ...files.map(({ path }) => path), hook.project && facts.projectRoot];
    return seen.some((text) => text?.includes(REDACTED));
  }

  #trialOf({ run, opinion }: Step, payload: JsonDocument): Trial {
    const { cause, message, notes } = run;
    const rewrites = opinion?.effects.filter(isRewrite) ?? [];
    const decision = run.blocked ? "block" : run.decision === "defer" ? "ask" : run.decision;

    let outcome: Trial["outcome"] = run.outcome === "skipped" ? "skipped" : (decision ?? "none");
    if (rewrites.length > 0 && !stops(outcome)) {
      outcome = redactingEffectOf(rewrites.map(({ name }) => name)) ? "redact" : "rewrite";
    }
    const rewrittenPayload = rewrites.length > 0 ? this.#plan.format.rewrite(payload, rewrites).text : undefined;
    return { outcome, cause, message, notes, rewrittenPayload };
  }
}

export function stops(outcome: Trial["outcome"]): boolean {
  return outcome === "block" || outcome === "ask";
}
