import type { VNode } from "preact";
import { staleParts } from "../lib/freshness.ts";
import { useStore } from "../lib/store.ts";
import { Notice } from "./notice.tsx";
import { Clock } from "./time.tsx";

export function StaleNotice(): VNode | null {
  const [oldest] = useStore(staleParts).toSorted((a, b) => a.readAt.localeCompare(b.readAt));
  if (!oldest) return null;
  return (
    <div class="stale" role="alert">
      <Notice tone="warn">
        <p>
          <span class="strong">
            Out of date since <Clock at={oldest.readAt} />.
          </span>{" "}
          {oldest.error.message} The page keeps trying.
        </p>
      </Notice>
    </div>
  );
}
