import { GatewayError } from "../../protocol/errors.ts";
import { HEADER } from "../../protocol/headers.ts";
import { blockForError } from "../agents/block-for-error.ts";
import type { Arrival, Judgement, PartialEvent } from "./event.ts";

/**
 * The answer to an event that Hookyard cannot judge. An agent takes an error status as leave to go ahead,
 * so an event that gates an action gets a block, unless we know that no blocking hook applies.
 */
export function refuse(error: GatewayError, event: PartialEvent, startOfEvent: string): Judgement {
  const { code, message } = error;
  const runs = (event.plan?.active ?? []).map(({ hook }) => ({
    hookId: hook.id,
    outcome: "skipped" as const,
    skipReason: "not_judged" as const,
  }));

  if (code === "unauthorized" || code === "forbidden" || !mustBlock(event)) {
    return { error, body: "", verdict: "error", reason: message, runs, notes: [] };
  }

  const { body, reason } = blockForError(event.source, error, startOfEvent);
  const headers = missesFeed(event) ? { [HEADER.delivery]: "refused" } : undefined;
  return { body, headers, verdict: "block", byFailure: true, reason, runs, notes: [] };
}

/** Why a request is not to be judged, whoever sent it. */
export function requestFault({
  method,
  headers,
}: { method: string } & Pick<Arrival, "headers">): GatewayError | undefined {
  if (method !== "POST") return new GatewayError("method_not_allowed", "Send events with POST.");
  if (headers.get(HEADER.hook) === null) return undefined;
  return new GatewayError(
    "loop_detected",
    "This request came from a Hookyard hook. Point that hook at your own endpoint.",
  );
}

/** Whether refusing the event leaves a gap in a feed. */
export function missesFeed({ plan }: PartialEvent): boolean {
  return plan?.active.some(({ hook }) => hook.mode === "non-blocking") ?? false;
}

function mustBlock({ source: { agent, row }, plan }: PartialEvent): boolean {
  if (row.failureBlocks === "never") return false;
  if (!plan) return row.failureBlocks === "gate";
  return plan.active.some(
    ({ hook }) =>
      hook.mode === "blocking" &&
      (hook.agents?.some((name) => name === agent) ?? true) &&
      (row.failureBlocks === "gate" || hook.onFailure === "block"),
  );
}
