import type { VNode } from "preact";
import type { ExplainedHook, Explanation } from "../../../../shared/protocol/explanation.ts";
import { counted } from "../lib/format.ts";
import { visible } from "../lib/json-text.ts";
import { MODE_NAMES, stageName } from "../lib/words.ts";
import { Badge } from "../ui/badge.tsx";
import { Section } from "../ui/fields.tsx";
import { HealthBadge } from "../ui/health.tsx";
import { Notes } from "../ui/notice.tsx";
import { MODE_TONES } from "./hook-summary.tsx";

export function ExplainedHooks({ explanation: { event, hooks, notes } }: { explanation: Explanation }): VNode {
  const running = hooks.filter(({ runs }) => runs).length;
  const title =
    hooks.length > 0 ? `${running} of ${counted(hooks.length, "hook")} would run` : `No hook is set on ${event}`;

  return (
    <Section title={title}>
      <ol class="item-list">
        {hooks.map((hook) => (
          <li key={hook.hookId}>
            <p class="row">
              <Badge tone={hook.runs ? MODE_TONES[hook.mode] : "neutral"}>{placeOf(hook)}</Badge>
              <span class="strong">{hook.name}</span>
              <HealthBadge health={hook.health} />
              <span class="muted">{visible([hook.message ?? "", ...(hook.notes ?? [])].join(" "))}</span>
            </p>
          </li>
        ))}
      </ol>
      <Notes notes={notes} />
    </Section>
  );
}

function placeOf({ runs, mode, stage = 0 }: ExplainedHook): string {
  if (!runs) return "Would not run";
  return mode === "blocking" ? stageName(stage) : MODE_NAMES[mode];
}
