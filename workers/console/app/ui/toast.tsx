import type { ComponentChildren, VNode } from "preact";
import { Conflict } from "../lib/api.ts";
import { done, Outcome } from "../lib/outcome.ts";
import { Store, useStore } from "../lib/store.ts";
import { MissedChanges } from "./conflict.tsx";
import { Icon } from "./icon.tsx";

interface Toast {
  kind: Outcome["kind"] | "failed" | "conflict";
  content: ComponentChildren;
}

const SHOWN_MS: Record<Toast["kind"], number> = {
  done: 4000,
  warned: 12_000,
  idle: 12_000,
  failed: 12_000,
  conflict: 20_000,
};

const current = new Store<Toast | undefined>(undefined);

export function toast(outcome: Outcome | string): void {
  const { kind, text } = outcome instanceof Outcome ? outcome : done(outcome);
  show({ kind, content: text });
}

export function toastError(error: Error): void {
  show(
    error instanceof Conflict
      ? { kind: "conflict", content: notSaved(error) }
      : { kind: "failed", content: error.message },
  );
}

function notSaved({ missed }: Conflict): VNode {
  return (
    <>
      <MissedChanges missed={missed} />
      <p>Your change was not saved. If you still want it, make it again.</p>
    </>
  );
}

function show(shown: Toast): void {
  current.set(shown);
  setTimeout(() => current.value === shown && current.set(undefined), SHOWN_MS[shown.kind]);
}

export function Toasts(): VNode {
  const shown = useStore(current);
  return (
    <div class="toasts" role="status">
      {shown && (
        <div class="toast" data-kind={shown.kind}>
          <Icon name={shown.kind === "done" ? "check" : "alert"} />
          <div>{shown.content}</div>
        </div>
      )}
    </div>
  );
}
