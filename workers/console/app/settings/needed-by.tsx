import type { VNode } from "preact";
import type { Need } from "../../../../shared/protocol/health.ts";
import { counted } from "../lib/format.ts";
import { useList } from "../lib/use-resource.ts";
import { Loaded } from "../ui/loaded.tsx";
import { Notice } from "../ui/notice.tsx";

/** Names the hooks that use something, before it is deleted. */
export function NeededBy({ need }: { need: Need }): VNode {
  return (
    <Loaded from={useList("/v1/hooks", { query: { needs: need }, all: true })}>
      {(hooks) =>
        hooks.length === 0 ? (
          <p class="muted">No hook uses it.</p>
        ) : (
          <Notice tone="warn">
            <p class="strong">{counted(hooks.length, "hook needs", "hooks need")} it</p>
            <ul>
              {hooks.map(({ id, name, event }) => (
                <li key={id}>
                  {name} <span class="muted">on {event}</span>
                </li>
              ))}
            </ul>
          </Notice>
        )
      }
    </Loaded>
  );
}
