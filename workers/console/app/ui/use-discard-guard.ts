import { useLayoutEffect, useRef } from "preact/hooks";
import { leaveChecks } from "../lib/router.ts";

interface DiscardGuard {
  /** For the `input` and `click` events within a form. */
  noteEdit(event: Event): void;
  /** Asks the user, if they have entered something. */
  mayDiscard(): boolean;
}

/** Keeps what the user entered from being lost without a question, to Back and a reload too. */
export function useDiscardGuard(): DiscardGuard {
  const isEdited = useRef(false);
  const mayDiscard = (): boolean => !isEdited.current || confirm("Discard what you entered?");

  function noteEdit({ type, target }: Event): void {
    // A field's buttons add, remove or generate a value, except for those that only show more.
    isEdited.current ||= type === "input" || (target as Element).closest(".field button:not([aria-expanded])") !== null;
  }

  useLayoutEffect(() => {
    const [state, url] = [history.state, location.href];
    function mayLeave(): boolean {
      if (mayDiscard()) return true;
      // The address has changed already.
      history.pushState(state, "", url);
      return false;
    }
    function askBeforeUnload(event: Event): void {
      if (isEdited.current) event.preventDefault();
    }

    leaveChecks.add(mayLeave);
    addEventListener("beforeunload", askBeforeUnload);
    return () => {
      leaveChecks.delete(mayLeave);
      removeEventListener("beforeunload", askBeforeUnload);
    };
  }, []);

  return { noteEdit, mayDiscard };
}
