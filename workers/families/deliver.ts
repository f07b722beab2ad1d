import type { CompiledHook } from "../../shared/core/engine/plan.ts";
import { sift } from "../../shared/core/engine/sift.ts";
import { RAN_ONCE, type RunContext, skippedRun } from "../../shared/core/engine/step.ts";
import type { Verdict } from "../../shared/core/formats/dialect.ts";
import type { Stored } from "../../shared/platform/delivery/enqueue.ts";
import type { JsonDocument } from "../../shared/protocol/document.ts";
import { GatewayError } from "../../shared/protocol/errors.ts";
import type { Hook } from "../../shared/protocol/hook.ts";
import type { HookRun } from "../../shared/protocol/trace.ts";
import { storeDeliveries } from "./enqueue.ts";
import type { IncomingEvent } from "./event.ts";

const NOTHING_STORED: Stored = { runs: [] };

/** Stores a delivery for each hook that matches. It never throws, so that a full or broken store cannot cost a verdict. */
export async function deliver(
  candidates: readonly CompiledHook[],
  event: IncomingEvent,
  { facts, once }: RunContext,
  payload: JsonDocument,
  verdict?: Verdict,
): Promise<Stored> {
  if (candidates.length === 0) return NOTHING_STORED;
  const hooks: Hook[] = [];
  const skipped: HookRun[] = [];
  const doubts = new Map<string, string[]>();

  let stored: Stored;
  try {
    for (const { hook, matches } of sift(candidates, payload)) {
      const match = matches(payload, facts);
      if (match.kind === "unsure") doubts.set(hook.id, [match.message]);
      if (match.kind === "skipped") skipped.push(skippedRun(hook, match));
      else if (hook.once && !(await once.claim(hook))) skipped.push(skippedRun(hook, RAN_ONCE));
      else hooks.push(hook);
    }
    stored = hooks.length === 0 ? NOTHING_STORED : await storeDeliveries(event, hooks, payload, verdict);
  } catch (error) {
    const refusal = GatewayError.from(error);
    const failure = { outcome: "failed", cause: "not_stored", message: refusal.message } as const;
    stored = { refusal, runs: hooks.map((hook) => ({ hookId: hook.id, ...failure })) };
  }

  await Promise.allSettled(hooks.filter((hook) => hook.once).map((hook) => once.finish(hook, !stored.refusal)));
  const runs = stored.runs.map((run) => ({ notes: doubts.get(run.hookId), ...run }));
  return { refusal: stored.refusal, runs: [...runs, ...skipped] };
}
