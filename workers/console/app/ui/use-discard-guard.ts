import { useLayoutEffect, useRef } from "preact/hooks";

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
    function stayUnlessDiscarded(event: Event): void {
      if (mayDiscard()) return;
      event.stopImmediatePropagation();
      history.pushState(state, "", url);
    }

    const controller = new AbortController();
    const { signal } = controller;
    addEventListener("popstate", stayUnlessDiscarded, { signal, capture: true });
    addEventListener("beforeunload", (event) => isEdited.current && event.preventDefault(), { signal });
    return () => controller.abort();
  }, []);

  return { noteEdit, mayDiscard };
}
