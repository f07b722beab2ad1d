import { useRef, useState } from "preact/hooks";
import { Outcome } from "../lib/outcome.ts";
import { toast, toastError } from "./toast.tsx";

interface Action {
  isPending: boolean;
  /** Does nothing while the last one is pending. */
  run(action: () => unknown): void;
}

/** The one way to run what a user asked for. It is pending until the promise that it returns has settled. */
export function useAction({ onError = toastError } = {}): Action {
  const [isPending, setPending] = useState(false);
  // State changes only with the next render, which a second click can come before.
  const isRunning = useRef(false);

  function setRunning(value: boolean): void {
    isRunning.current = value;
    setPending(value);
  }

  function run(action: () => unknown): void {
    const result = isRunning.current ? undefined : action();
    if (!(result instanceof Promise)) return;
    setRunning(true);
    result.then((outcome) => outcome instanceof Outcome && toast(outcome), onError).finally(() => setRunning(false));
  }

  return { isPending, run };
}

/** By a double click's second click, the button may have become its opposite, or the next row's may be in its place. */
export function ignoreDoubleClicks(): void {
  function ignore(event: MouseEvent): void {
    if (event.detail < 2 || !(event.target as Element).closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", ignore, { capture: true });
}
