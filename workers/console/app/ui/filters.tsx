import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Label } from "../../../../shared/protocol/labels.ts";
import { changeQuery, useRoute } from "../lib/router.ts";
import { Button } from "./button.tsx";
import { Empty } from "./layout.tsx";

// Each filter reads and writes one parameter of the address.

const TYPING_PAUSE_MS = 250;

interface FilterProps {
  name: string;
  label: string;
}

export function SelectFilter({ name, label, children }: FilterProps & { children: ComponentChildren }): VNode {
  const value = useRoute().query[name] ?? "";
  return (
    <select
      class="input"
      aria-label={label}
      data-active={value !== ""}
      value={value}
      onChange={(event) => changeQuery({ [name]: event.currentTarget.value })}
    >
      <option value="">Any {label.toLowerCase()}</option>
      {children}
    </select>
  );
}

/** A table of labels as a filter's options. */
export function textsOf(labels: Record<string, Label>): Record<string, string> {
  return Object.fromEntries(Object.entries(labels).map(([value, { text }]) => [value, text]));
}

export function TextFilter({ name, label }: FilterProps): VNode {
  const applied = useRoute().query[name] ?? "";
  const [typed, setTyped] = useState<string>();

  useEffect(() => setTyped((text) => (text?.trim() === applied ? text : undefined)), [applied]);
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => changeQuery({ [name]: typed.trim() }), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [name, typed]);

  return (
    <input
      class="input"
      type="search"
      aria-label={label}
      placeholder={label}
      data-active={applied !== ""}
      value={typed ?? applied}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

export function useFilters<Filter>(names: readonly (keyof Filter & string)[]): { filter: Filter; isFiltered: boolean } {
  const { query } = useRoute();
  return {
    // The values come from the address bar, and the gateway checks them.
    filter: Object.fromEntries(names.map((name) => [name, query[name] || undefined])) as Filter,
    isFiltered: names.some((name) => query[name]),
  };
}

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Takes the session that was typed for the start of an id, unless it is surely whole: the gateway finds those faster. */
export function bySessionStart<Filter extends { session?: string }>(filter: Filter): Filter {
  return UUID.test(filter.session ?? "") ? filter : { ...filter, session: undefined, sessionPrefix: filter.session };
}

interface NoMatchesProps {
  what: string;
  filters: readonly string[];
  about?: string;
}

export function NoMatches({
  what,
  filters,
  about = "Any that arrive and match will appear here.",
}: NoMatchesProps): VNode {
  const clear = (): void => changeQuery(Object.fromEntries(filters.map((name) => [name, undefined])));
  return (
    <Empty
      icon="search"
      title={`No ${what} match`}
      about={about}
      actions={<Button onClick={clear}>Clear filters</Button>}
    />
  );
}
