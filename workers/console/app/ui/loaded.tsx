import type { ComponentChildren, VNode } from "preact";
import type { Resource } from "../lib/use-resource.ts";
import { ErrorNotice } from "./notice.tsx";

/** Shows a placeholder or an error until the data is there. */
export function Loaded<T>({ from, children }: { from: Resource<T>; children(data: T): ComponentChildren }): VNode {
  const { data, error } = from;
  return (
    <>
      {error && <ErrorNotice error={error} />}
      {data !== undefined ? children(data) : !error && <p class="loading">Loading…</p>}
    </>
  );
}
