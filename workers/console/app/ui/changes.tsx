import type { VNode } from "preact";
import type { ConfigChange, FieldChange } from "../../../../shared/protocol/version.ts";
import { visible } from "../lib/json-text.ts";
import { Badge, type Tone } from "./badge.tsx";

const KINDS: Record<ConfigChange["kind"], { label: string; tone: Tone }> = {
  added: { label: "Added", tone: "good" },
  removed: { label: "Removed", tone: "bad" },
  changed: { label: "Changed", tone: "info" },
  reordered: { label: "Reordered", tone: "info" },
};

const PART_NAMES: Record<string, string> = {
  hooks: "Hooks",
  settings: "Settings",
  sources: "Imported files",
  mcpServers: "MCP servers",
  model: "Model",
  inbound: "Inbound stage",
};

export function ChangeBadge({ kind }: Pick<ConfigChange, "kind">): VNode {
  return <Badge tone={KINDS[kind].tone}>{KINDS[kind].label}</Badge>;
}

export function Changes({ changes }: { changes: ConfigChange[] }): VNode {
  if (changes.length === 0) return <p class="muted">No difference.</p>;
  return (
    <ul class="item-list">
      {changes.map(({ part, id, name, kind, fields }) => (
        <li key={`${part} ${id} ${kind}`}>
          <p class="row">
            <ChangeBadge kind={kind} />
            <span class="muted">{PART_NAMES[part] ?? part}</span>
            <span class="strong">{name ?? id}</span>
          </p>
          {fields.length > 0 && (
            <div class="listing whole">
              <pre>{fields.map(linesOf)}</pre>
            </div>
          )}
        </li>
      ))}
    </ul>
  );
}

function linesOf({ path, before, after }: FieldChange): VNode {
  const line = (value: unknown): string => visible(`${path && `${path}: `}${JSON.stringify(value)}`);
  return (
    <>
      {before !== undefined && <del class="line">{line(before)}</del>}
      {after !== undefined && <ins class="line">{line(after)}</ins>}
    </>
  );
}
