import { useEffect } from "preact/hooks";
import type { Arguments, Item, ListPath, Output, Path } from "#api";
import { fillPath, type PathInput } from "../../../../shared/protocol/api-path.ts";
import type { Page } from "../../../../shared/protocol/page.ts";
import { changeCount, isPassing, send, type Versioned } from "./api.ts";
import { type Reading, useStaleness, watched } from "./freshness.ts";
import { useStore } from "./store.ts";
import { useKept } from "./use-kept.ts";
import { RETRY_MS, rest } from "./wait.ts";

export interface Resource<T> extends Partial<Versioned<T>> {
  /** Why there is no data. */
  error?: Error;
  /** The data could not be read again. */
  isStale?: boolean;
}

interface Options {
  pollMs?: number;
}

interface ListOptions extends Options {
  all?: boolean;
}

export interface List<T> extends Resource<T[]> {
  /** Set while there is more to show. */
  showMore?: () => void;
}

const PAGE_SIZE = 50;
const USUAL_POLL_MS = 30_000;

/** Reads a path, and again after each change and from time to time. What was read stays on screen meanwhile. */
export function useResource<P extends Path<"GET">>(
  path: P,
  ...[options]: Arguments<"GET", P, Options>
): Resource<Output<"GET", P>> {
  const { pollMs, ...input } = { ...options } as Options & PathInput;
  return useLoad(fillPath(path, input), (signal) => send("GET", path, { ...input, signal }), { pollMs });
}

/** Reads a list a page at a time, or with `all` to its end. `page` has what else the answer holds. */
export function useList<P extends ListPath>(
  path: P,
  ...[options]: Arguments<"GET", P, ListOptions>
): List<Item<P>> & { page?: Output<"GET", P> } {
  const { all, pollMs, ...input } = { ...options } as ListOptions & PathInput;
  const identity = fillPath(path, input);
  const [extended, setExtended] = useKept(`extent ${identity}`, { identity, count: PAGE_SIZE });
  const count = all ? Number.POSITIVE_INFINITY : extended.identity === identity ? extended.count : PAGE_SIZE;

  const load = (signal: AbortSignal): Promise<Versioned<Page<Item<P>>>> => readUpTo(count, path, input, signal);
  const { data: page, ...others } = useLoad(identity, load, { pollMs, extent: count });
  const showMore = (): void => setExtended({ identity, count: count + PAGE_SIZE });
  return {
    ...others,
    data: page?.data,
    page: page as Output<"GET", P>,
    showMore: page?.nextCursor ? showMore : undefined,
  };
}

async function readUpTo<T>(
  count: number,
  path: string,
  { param, query }: PathInput,
  signal: AbortSignal,
): Promise<Versioned<Page<T>>> {
  const items: T[] = [];
  let version: number | undefined;
  let last: Page<T> | undefined;
  do {
    const limit = Math.min(count - items.length, 1000);
    const page: Versioned<Page<T>> = await send("GET", path, {
      param,
      query: { ...query, limit, cursor: last?.nextCursor },
      signal,
    });
    items.push(...page.data.data);
    version ??= page.version;
    last = page.data;
  } while (last.nextCursor && items.length < count);
  return { data: { ...last, data: items }, version };
}

function useLoad<T>(
  identity: string,
  load: (signal: AbortSignal) => Promise<Versioned<T>>,
  { pollMs = USUAL_POLL_MS, extent }: Options & { extent?: number },
): Resource<T> {
  const changes = useStore(changeCount);
  const [state, setState] = useKept<Resource<T> & Reading & { identity?: string }>(identity, {});

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const show = (news: Resource<T> & Reading): void =>
      setState((old) => ({ ...(old.identity === identity && old), ...news, identity }));

    async function keepLoading(): Promise<void> {
      while (!signal.aborted) {
        const result = await watched(load, signal, (error) => show({ error })).catch((error: Error) => ({ error }));
        if (signal.aborted) return;
        show("error" in result ? result : { ...result, error: undefined, readAt: new Date().toISOString() });

        await ("error" in result && isPassing(result.error) ? rest(RETRY_MS) : restOutsideDialogs(pollMs));
      }
    }

    void keepLoading();
    return () => controller.abort();
  }, [identity, changes, pollMs, extent]);

  const current = state.identity === identity ? state : {};
  const isStale = useStaleness(current);
  return { data: current.data, version: current.version, error: isStale ? undefined : current.error, isStale };
}

/** What a dialog is about must not change or vanish under it. */
async function restOutsideDialogs(delayMs: number): Promise<void> {
  do await rest(delayMs);
  while (document.querySelector("dialog[open]"));
}
