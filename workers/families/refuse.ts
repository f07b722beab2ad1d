import { blockForError } from "../../shared/core/formats/index.ts";
import { noteMissedEvent } from "../../shared/platform/delivery/gaps.ts";
import type { GatewayError } from "../../shared/protocol/errors.ts";
import { HEADER } from "../../shared/protocol/headers.ts";
import type { Judgement, Known } from "./event.ts";

/**
 * The answer to an event that Hookyard cannot judge. An agent takes an error status as leave to go ahead,
 * so an event that gates an action gets a block, unless we know that no blocking hook applies.
 */
export function refuse(error: GatewayError, known: Known, startOfEvent: string): Judgement {
  const { row, tenant, plan } = known;
  const { code, message } = error;
  const runs = (plan?.active ?? []).map(({ hook }) => ({
    hookId: hook.id,
    outcome: "skipped" as const,
    skipReason: "not_judged" as const,
  }));

  const missed = plan?.active.some(({ hook }) => hook.mode === "non-blocking");
  if (tenant && missed) noteMissedEvent(known, tenant.id, message);

  if (code === "unauthorized" || code === "forbidden" || !mustBlock(known)) {
    return { error, body: "", verdict: "error", reason: message, runs, notes: [] };
  }

  const { body, reason } = blockForError(row, error, startOfEvent);
  const headers = missed ? { [HEADER.delivery]: "refused" } : undefined;
  return { body, headers, verdict: "block", byFailure: true, reason, runs, notes: [] };
}

function mustBlock({ row, plan }: Known): boolean {
  if (row.failureBlocks === "never") return false;
  if (!plan) return row.failureBlocks === "gate";
  return plan.active.some(
    ({ hook }) => hook.mode === "blocking" && (row.failureBlocks === "gate" || hook.onFailure === "block"),
  );
}
