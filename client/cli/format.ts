import type { ListedTrace } from "../../shared/protocol/activity.ts";
import type { Health } from "../../shared/protocol/health.ts";
import { HEALTH_LABELS } from "../../shared/protocol/health-labels.ts";
import type { Origin } from "../../shared/protocol/hook.ts";
import { type Label, traceLabels } from "../../shared/protocol/labels.ts";
import type { TraceSummary } from "../../shared/protocol/trace.ts";
import type { Columns } from "../base/output.ts";

const CELL_CHARS = 60;
/** Enough to tell sessions apart, and to give to `--session-prefix`. */
const SESSION_CHARS = 9;

/** In the user's time zone, as `2026-04-01 09:30:00`. */
export function localTime(at: string): string {
  const time = new Date(at);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

export function duration(ms: number | undefined): string | undefined {
  if (ms === undefined) return undefined;
  if (ms < 1) return "<1 ms";
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function shorten(text: string, max = CELL_CHARS): string {
  const characters = [...text];
  return characters.length <= max ? text : `${characters.slice(0, max - 1).join("")}…`;
}

export function originText(origin: Origin): string {
  if (origin.kind === "api") return "api";
  if (origin.kind === "pack") return `pack ${origin.pack}`;
  return origin.kind === "import"
    ? `${origin.folder ? "folder" : "source"} ${origin.source}`
    : `device ${origin.device}`;
}

/** As `Blocked (Failed closed)`. */
export function labelsText(labels: Label[]): string {
  return labels.map(({ text }, index) => (index === 0 ? text : `(${text})`)).join(" ");
}

export function verdictText(trace: TraceSummary & Partial<ListedTrace>): string {
  return labelsText(traceLabels(trace));
}

export function subjectText({ target, excerpt }: Pick<TraceSummary, "target" | "excerpt">): string {
  return [target, excerpt].filter(Boolean).join(": ");
}

export const TRACE_COLUMNS: Columns<ListedTrace> = {
  id: ({ id }) => id,
  time: ({ at }) => localTime(at),
  event: ({ event }) => event,
  verdict: verdictText,
  agent: ({ agent }) => agent,
  sender: ({ sender }) => sender,
  session: ({ sessionId }) => shorten(sessionId, SESSION_CHARS) || undefined,
  took: ({ durationMs }) => duration(durationMs),
  subject: (trace) => shorten(subjectText(trace)),
};

/** Aligned `Name: value` lines. A field without a value is left out. */
export function fieldLines(fields: Record<string, string | number | undefined>): string[] {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== "");
  const width = Math.max(...given.map(([name]) => name.length)) + 3;
  return given.map(([name, value]) => `${`${name}:`.padEnd(width)}${value}`);
}

/** Text under a heading, indented so that it cannot pass for a line of ours. */
export function blockLines(heading: string, text: string | undefined, indent = ""): string[] {
  if (!text) return [];
  const lines = text.trimEnd().split(/\r?\n/);
  return [`${indent}${heading}:`, ...lines.map((line) => `${indent}  | ${line}`)];
}

export function healthLines(health: Health | undefined): string[] {
  return (
    health?.problems.map(
      ({ state, message, traceId }) =>
        `${HEALTH_LABELS[state]}: ${message}${traceId ? ` See: hookyard traces ${traceId}` : ""}`,
    ) ?? []
  );
}
