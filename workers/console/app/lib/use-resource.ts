import { useEffect, useState } from "preact/hooks";
import type { Arguments, Item, ListPath, Output, Path } from "#api";
import { fillPath, type PathInput } from "../../../../shared/protocol/api-path.ts";
import type { Page } from "../../../../shared/protocol/page.ts";
import { changeCount, isPassing, send, type Versioned } from "./api.ts";
import { useStore } from "./store.ts";
import { RETRY_MS, rest } from "./wait.ts";

export interface Resource<T> extends Partial<Versioned<T>> {
  error?: Error;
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

/** Reads a path, and again after each change. What was read stays on screen meanwhile. */
export function useResource<P extends Path<"GET">>(
  path: P,
  ...[options]: Arguments<"GET", P, Options>
): Resource<Output<"GET", P>> {
  const { pollMs, ...input } = { ...options } as Options & PathInput;
  return useLoad(fillPath(path, input), (signal) => send("GET", path, { ...input, signal }), { pollMs });
}

/** Reads a list a page at a time, or with `all` to its end. */
export function useList<P extends ListPath>(path: P, ...[options]: Arguments<"GET", P, ListOptions>): List<Item<P>> {
  const { all, pollMs, ...input } = { ...options } as ListOptions & PathInput;
  const identity = fillPath(path, input);
  const [extended, setExtended] = useState({ identity, count: PAGE_SIZE });
  const count = all ? Number.POSITIVE_INFINITY : extended.identity === identity ? extended.count : PAGE_SIZE;

  const load = (signal: AbortSignal): Promise<Versioned<Page<Item<P>>>> => readUpTo(count, path, input, signal);
  const { data: page, ...others } = useLoad(identity, load, { pollMs, extent: count });
  const showMore = (): void => setExtended({ identity, count: count + PAGE_SIZE });
  return { ...others, data: page?.data, showMore: page?.nextCursor ? showMore : undefined };
}

async function readUpTo<T>(
  count: number,
  path: string,
  { param, query }: PathInput,
  signal: AbortSignal,
): Promise<Versioned<Page<T>>> {
  const items: T[] = [];
  let version: number | undefined;
  let cursor: string | undefined;
  do {
    const limit = Math.min(count - items.length, 1000);
    const page = await send<Page<T>>("GET", path, { param, query: { ...query, limit, cursor }, signal });
    items.push(...page.data.data);
    version ??= page.version;
    cursor = page.data.nextCursor;
  } while (cursor && items.length < count);
  return { data: { data: items, nextCursor: cursor }, version };
}

function useLoad<T>(
  identity: string,
  load: (signal: AbortSignal) => Promise<Versioned<T>>,
  { pollMs, extent }: Options & { extent?: number },
): Resource<T> {
  const changes = useStore(changeCount);
  const [state, setState] = useState<Resource<T> & { identity?: string }>({});

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;

    async function keepLoading(): Promise<void> {
      while (!signal.aborted) {
        const result = await load(signal).catch((error: Error) => ({ error }));
        if (signal.aborted) return;
        setState((old) => ({ ...(old.identity === identity && old), error: undefined, ...result, identity }));

        const waitMs = "error" in result && isPassing(result.error) ? RETRY_MS : pollMs;
        if (waitMs === undefined) return;
        await rest(waitMs);
      }
    }

    void keepLoading();
    return () => controller.abort();
  }, [identity, changes, pollMs, extent]);

  return state.identity === identity ? state : {};
}
