import type { VNode } from "preact";
import { isConflict } from "../lib/api.ts";
import { done, Outcome } from "../lib/outcome.ts";
import { Store, useStore } from "../lib/store.ts";
import { Icon } from "./icon.tsx";

const SHOWN_MS: Record<Outcome["kind"], number> = { done: 4000, idle: 12_000, failed: 12_000 };

const current = new Store<Outcome | undefined>(undefined);

export function toast(outcome: Outcome | string): void {
  const shown = outcome instanceof Outcome ? outcome : done(outcome);
  current.set(shown);
  setTimeout(() => current.value === shown && current.set(undefined), SHOWN_MS[shown.kind]);
}

export function toastError(error: Error): void {
  const conflict = "Not saved: someone else changed the configuration. The page now shows their change, so try again.";
  toast(new Outcome("failed", isConflict(error) ? conflict : error.message));
}

export function Toasts(): VNode {
  const shown = useStore(current);
  return (
    <div class="toasts" role="status">
      {shown && (
        <p class="toast" data-kind={shown.kind}>
          <Icon name={shown.kind === "done" ? "check" : "alert"} />
          {shown.text}
        </p>
      )}
    </div>
  );
}
