import type { VNode } from "preact";
import type { Health } from "../../../../shared/protocol/health.ts";
import { HEALTH_LABELS, type HealthState } from "../../../../shared/protocol/health-labels.ts";
import { pageUrl } from "../lib/router.ts";
import { Badge } from "./badge.tsx";
import { Notice } from "./notice.tsx";

const QUIET: HealthState[] = ["deleted", "off", "unknown"];

/** Stands beside a hook's name, wherever one is listed. A healthy hook has none. */
export function HealthBadge({ health }: { health?: Health }): VNode | null {
  if (!health || health.state === "ok") return null;
  return <Badge tone={QUIET.includes(health.state) ? "neutral" : "warn"}>{HEALTH_LABELS[health.state]}</Badge>;
}

interface HealthNotesProps {
  hookId: string;
  problems: Health["problems"];
  warnings?: string[];
}

/** What is wrong with a hook, each with the way to the page that says more. */
export function HealthNotes({ hookId, problems, warnings = [] }: HealthNotesProps): VNode | null {
  if (problems.length + warnings.length === 0) return null;
  return (
    <Notice tone="warn">
      <ul>
        {problems.map((problem) => (
          <li key={problem.message}>
            {problem.message} {linkFor(problem, hookId)}
          </li>
        ))}
        {warnings.map((warning) => (
          <li key={warning}>{warning}</li>
        ))}
      </ul>
    </Notice>
  );
}

function linkFor({ state, traceId }: Health["problems"][number], hook: string): VNode | undefined {
  if (traceId) return <a href={pageUrl(`/activity/${traceId}`)}>See why</a>;
  if (state === "unapproved") return <a href={pageUrl("/devices")}>See devices</a>;
  if (state === "paused" || state === "failing") return <a href={pageUrl("/deliveries", { hook })}>See deliveries</a>;
  return undefined;
}
