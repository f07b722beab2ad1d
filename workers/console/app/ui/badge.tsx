import type { ComponentChildren, VNode } from "preact";
import type { Label, Tone } from "../../../../shared/protocol/labels.ts";

export type { Tone };

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return (
    <span class="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function Badges({ labels }: { labels: Label[] }): VNode {
  return (
    <span class="badges">
      {labels.map(({ text, tone }) => (
        <Badge key={text} tone={tone}>
          {text}
        </Badge>
      ))}
    </span>
  );
}
