import { useLayoutEffect, useState } from "preact/hooks";
import type { ListedTrace, LivePage, TraceFilter, TracePage } from "../../../../shared/protocol/activity.ts";
import { get } from "../lib/api.ts";
import { withQuery } from "../lib/router.ts";
import type { List } from "../lib/use-resource.ts";
import { RETRY_MS, rest } from "../lib/wait.ts";

const PAGE_SIZE = 50;
/** What live updates may grow the list to. */
const MAX_LIVE_ROWS = 300;
/** A busy tenant's list then moves twice a second, and stays readable. */
const BETWEEN_POLLS_MS = 500;

type Position = { cursor?: string; until?: string };

interface Feed {
  data?: ListedTrace[];
  /** The query for the traces before the last row. */
  older?: Position;
  error?: Error;
}

/** The newest traces that pass a filter. Going live again starts afresh, so the list never has a gap. */
export function useLiveTraces(filter: TraceFilter, isLive: boolean): List<ListedTrace> {
  const identity = withQuery("", filter);
  const [feed, setFeed] = useState<Feed & { identity?: string }>({});
  const isCurrent = feed.identity === identity;

  const update = (change: (old: Feed) => Feed): void =>
    setFeed((old) => (old.identity === identity ? { ...change(old), identity } : old));

  // A plain effect waits for a paint, and until then a paused list would go on moving.
  useLayoutEffect(() => {
    if (!isLive && isCurrent && feed.data) return;
    if (!isCurrent) setFeed({ identity });
    const controller = new AbortController();
    const { signal } = controller;

    async function startAfresh(limit: number): Promise<LivePage> {
      const first = await readPage({}, limit, signal);
      update(() => ({ data: first.data, older: olderThan(first, {}) }));
      return first;
    }

    async function follow(): Promise<void> {
      let page = await startAfresh(PAGE_SIZE);
      while (isLive) {
        page = await get("/v1/traces/live", { query: { ...filter, cursor: page.liveCursor }, signal });
        const { data } = page;
        // In a flood, or after a while in a hidden tab, reading on page by page would only replay the past.
        if (data.length >= MAX_LIVE_ROWS) page = await startAfresh(MAX_LIVE_ROWS);
        else if (data.length > 0) update((old) => withNewer(old, data));
        await rest(BETWEEN_POLLS_MS);
      }
    }

    async function keepFollowing(error?: Error): Promise<void> {
      if (error && !signal.aborted) {
        update((old) => ({ ...old, error }));
        await rest(RETRY_MS);
      }
      if (!signal.aborted) follow().catch(keepFollowing);
    }

    void keepFollowing();
    return () => controller.abort();
  }, [identity, isLive]);

  function readPage(position: Position, limit: number, signal?: AbortSignal): Promise<TracePage> {
    return get("/v1/traces", { query: { ...filter, ...position, limit }, signal });
  }

  async function showOlder(position: Position): Promise<void> {
    const page = await readPage(position, PAGE_SIZE);
    update((old) =>
      old.older === position ? { data: merged(old.data, page.data), older: olderThan(page, position) } : old,
    );
  }

  const { data, error, older } = isCurrent ? feed : ({} as Feed);
  return { data, error, showMore: older && (() => showOlder(older)) };
}

function olderThan({ nextCursor }: TracePage, position: Position): Position | undefined {
  return nextCursor ? { ...position, cursor: nextCursor } : undefined;
}

function withNewer({ data = [], older }: Feed, newer: ListedTrace[]): Feed {
  // A slow event's trace comes late, and may belong among those that are not read yet.
  const floor = (older && data.at(-1)?.id) ?? "";
  const all = merged(data, newer).filter(({ id }) => id >= floor);
  const kept = all.slice(0, Math.max(data.length, MAX_LIVE_ROWS));
  const last = kept.at(-1);
  const hasDropped = last && kept.length < all.length;
  return { data: kept, older: hasDropped ? { until: new Date(Date.parse(last.at) + 1).toISOString() } : older };
}

/** Ids sort by time. */
function merged(shown: ListedTrace[] = [], added: ListedTrace[]): ListedTrace[] {
  const byId = new Map([...shown, ...added].map((trace) => [trace.id, trace]));
  return [...byId.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
}
