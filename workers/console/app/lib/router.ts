import { Store, useStore } from "./store.ts";

const BASE = "/console";

export type Query = Record<string, string | number | boolean | undefined>;

export interface Route {
  segments: string[];
  query: Record<string, string | undefined>;
}

/** One entry of the tab's history. */
interface Visit {
  id: number;
  /** The address of the entry before. */
  from?: string;
  /** Where the page stood when a link was followed. */
  scrollY?: number;
}

const route = new Store(currentRoute());

/** Each is asked before Back or Forward changes the page, and returns false to stay. */
export const leaveChecks = new Set<() => boolean>();

export function useRoute(): Route {
  return useStore(route);
}

/** Leaves out empty values, which the API would refuse. */
export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search ? `${path}?${search}` : path;
}

/** The address of a page of the console. */
export function pageUrl(path: string, query?: Query): string {
  return withQuery(BASE + path, query);
}

/** The address of a list. If the user came from it, that is with the filters that it had. */
export function wayBack(path: string): string {
  const { from } = currentVisit();
  return from && new URL(from, location.href).pathname === BASE + path ? from : pageUrl(path);
}

export function currentVisit(): Visit {
  return history.state ?? { id: 0 };
}

export function navigate(url: string): void {
  const next: Visit = { id: Math.random(), from: location.pathname + location.search };
  history.replaceState({ ...currentVisit(), scrollY }, "");
  history.pushState(next, "", url);
  route.set(currentRoute());
  scrollTo(0, 0);
}

/** Filters live in the address, so that a view can be shared, but they do not each add a step to Back. */
export function changeQuery(changes: Query): void {
  history.replaceState(history.state, "", withQuery(location.pathname, { ...route.value.query, ...changes }));
  route.set(currentRoute());
}

/** Lets plain links move within the console without loading it again. */
export function followLinks(): void {
  // The browser would scroll before the page that it returns to is there.
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    if (![...leaveChecks].every((mayLeave) => mayLeave())) return;
    route.set(currentRoute());
    requestAnimationFrame(() => scrollTo(0, currentVisit().scrollY ?? 0));
  });

  addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a");
    const url = link?.getAttribute("href");
    const wantsNewTab = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!url?.startsWith(BASE) || wantsNewTab) return;
    event.preventDefault();
    if (link?.matches(".back") && url === currentVisit().from) history.back();
    else navigate(url);
  });
}

function currentRoute(): Route {
  return {
    segments: location.pathname.slice(BASE.length).split("/").filter(Boolean),
    query: Object.fromEntries(new URLSearchParams(location.search)),
  };
}
