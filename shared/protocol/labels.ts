// What the console and the CLI call things. It imports only types, so that the CLI starts without loading zod.

import type { ListedRun, ListedTrace, TraceFlag } from "./activity.ts";
import type { SkipReason } from "./outcome.ts";
import type { HookRun, TraceSummary, TraceVerdict } from "./trace.ts";

export type Tone = "neutral" | "accent" | "good" | "bad" | "warn" | "info" | "shadow";

export interface Label {
  text: string;
  tone: Tone;
}

export const VERDICT_LABELS: Record<TraceVerdict, Label> = {
  block: { text: "Blocked", tone: "bad" },
  ask: { text: "Asked", tone: "info" },
  defer: { text: "Deferred", tone: "info" },
  allow: { text: "Allowed", tone: "good" },
  none: { text: "No opinion", tone: "neutral" },
  error: { text: "Refused", tone: "warn" },
};

export const FLAG_LABELS: Record<TraceFlag, Label> = {
  failed: { text: "Failed", tone: "warn" },
  let_through: { text: "Failed, let through", tone: "warn" },
  would_block: { text: "Would block", tone: "shadow" },
  would_ask: { text: "Would ask", tone: "shadow" },
  would_defer: { text: "Would defer", tone: "shadow" },
  would_rewrite: { text: "Would rewrite", tone: "shadow" },
};

const FAILED_CLOSED: Label = { text: "Failed closed", tone: "warn" };

/** For a trace that did not keep the hook's own message. */
const SKIP_REASONS: Record<SkipReason, string> = {
  disabled: "The hook was switched off.",
  all_disabled: "All hooks were switched off.",
  matcher: "The hook's matcher does not select this event.",
  if: "The call does not match the hook's `if` rule.",
  rule: "The event does not meet the rule's conditions.",
  project: "The hook is for another project.",
  agent: "The hook is for another agent.",
  severity: "The alert is less severe than the hook wants.",
  verdict: "The feed does not take this verdict.",
  once: "The hook runs once a session, and had.",
  blocked_earlier: "An earlier hook had ended the chain.",
  duplicate: "The same hook, or the same event, was handled elsewhere.",
  not_applicable: "The hook does not apply to this session.",
  not_judged: "The event was not judged.",
};

type Run = Pick<ListedRun, "mode" | "outcome" | "decision" | "rewrote" | "blocked">;

/** What filters select and statistics count. Every label that one of them shows comes from here. */
export function flagsOf({ mode, outcome, decision, rewrote, blocked }: Run, verdict: TraceVerdict): TraceFlag[] {
  const flags: TraceFlag[] = [];
  if (outcome === "failed") flags.push("failed");
  if (outcome === "failed" && mode === "blocking" && verdict !== "block") flags.push("let_through");
  if (mode !== "shadow") return flags;

  if (decision === "block" || blocked) flags.push("would_block");
  else if (decision === "ask" || decision === "defer") flags.push(`would_${decision}`);
  if (rewrote) flags.push("would_rewrite");
  return flags;
}

/** A failure is never worded as a denial or as a pass, nor a shadow hook's opinion as something that happened. */
export function runLabel(run: Run, verdict: TraceVerdict): Label {
  const { outcome, mode, decision, blocked, rewrote } = run;
  if (outcome === "skipped") return { text: "Did not run", tone: "neutral" };
  if (outcome === "queued") return { text: "Queued", tone: "neutral" };

  const flags = flagsOf(run, verdict);
  if (outcome === "failed") {
    if (flags.includes("would_block")) return { text: "Failed, would block", tone: "warn" };
    if (mode === "blocking" && blocked) return FAILED_CLOSED;
    return FLAG_LABELS[flags.includes("let_through") ? "let_through" : "failed"];
  }
  if (flags[0]) return FLAG_LABELS[flags[0]];
  if (mode === "shadow" && decision) return { text: `Would ${decision}`, tone: "shadow" };
  return rewrote && !decision ? { text: "Rewrote", tone: "info" } : VERDICT_LABELS[decision ?? "none"];
}

/** The hook's reason, or why it failed or did not run. */
export function runReason({ message, skipReason, cause }: Pick<HookRun, "message" | "skipReason" | "cause">): string {
  return message || (skipReason ? SKIP_REASONS[skipReason] : (cause?.replaceAll("_", " ") ?? ""));
}

/** An event's verdict, and then what it would hide if it stood alone. */
export function traceLabels({ verdict, byFailure, flags = [] }: TraceSummary & Partial<ListedTrace>): Label[] {
  const label = VERDICT_LABELS[verdict];
  if (byFailure) return [label, FAILED_CLOSED];
  if (flags.includes("let_through")) return [label, FLAG_LABELS.let_through];
  return verdict !== "block" && flags.includes("would_block") ? [label, FLAG_LABELS.would_block] : [label];
}
