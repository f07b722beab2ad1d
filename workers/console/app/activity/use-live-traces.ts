import { useLayoutEffect } from "preact/hooks";
import type { ListedTrace, TraceFilter, TracePage } from "../../../../shared/protocol/activity.ts";
import { get, hasCode } from "../lib/api.ts";
import { type Reading, useStaleness, watched } from "../lib/freshness.ts";
import { withQuery } from "../lib/router.ts";
import { useKept } from "../lib/use-kept.ts";
import type { List } from "../lib/use-resource.ts";
import { RETRY_MS, rest } from "../lib/wait.ts";

const PAGE_SIZE = 50;
/** What live updates may grow the list to. */
const MAX_LIVE_ROWS = 300;
/** No request waits for events: a browser has six connections to a local gateway, for all its tabs together. */
const BETWEEN_POLLS_MS = 1000;

type Position = { cursor?: string; until?: string };

interface Feed extends Reading {
  data?: ListedTrace[];
  /** The query for the traces before the last row. */
  older?: Position;
  /** Where to follow on from. */
  liveCursor?: string;
}

/** The newest traces that pass a filter. Going live again starts afresh, so the list never has a gap. */
export function useLiveTraces(filter: TraceFilter, isLive: boolean): List<ListedTrace> {
  const identity = withQuery("", filter);
  const [feed, setFeed] = useKept<Feed & { identity?: string }>("timeline", {});
  const isCurrent = feed.identity === identity;

  const update = (change: (old: Feed) => Feed): void =>
    setFeed((old) => (old.identity === identity ? { ...change(old), identity } : old));

  // A plain effect waits for a paint, and until then a paused list would go on moving.
  useLayoutEffect(() => {
    if (!isLive && isCurrent && feed.data) return update(({ data, older }) => ({ data, older }));
    if (!isCurrent) setFeed({ identity });
    const controller = new AbortController();
    const { signal } = controller;
    const showError = (error: Error): void => update((old) => ({ ...old, error }));
    let cursor = isCurrent ? feed.liveCursor : undefined;

    async function readNews(signal: AbortSignal): Promise<(old: Feed) => Feed> {
      const news = cursor
        ? await get("/v1/traces/live", { query: { ...filter, cursor, waitMs: 0 }, signal })
        : undefined;
      // In a flood, or after a while in a hidden tab, reading on page by page would only replay the past.
      if (news && news.data.length < MAX_LIVE_ROWS) {
        cursor = news.liveCursor;
        return (old) => withNewer(old, news.data);
      }
      const first = await readPage({}, news ? MAX_LIVE_ROWS : PAGE_SIZE, signal);
      cursor = first.liveCursor;
      return () => ({ data: first.data, older: olderThan(first, {}) });
    }

    async function follow(): Promise<void> {
      while (!signal.aborted) {
        const change = await watched(readNews, signal, showError).catch((error: Error) => error);
        if (signal.aborted) return;
        // A filter that the gateway refuses will be refused again.
        if (hasCode(change, "invalid")) return showError(change as Error);
        if (change instanceof Error) showError(change);
        else {
          const reading = { liveCursor: cursor, readAt: new Date().toISOString() };
          update((old) => ({ ...change(old), ...reading }));
          if (!isLive) return;
        }
        await rest(change instanceof Error ? RETRY_MS : BETWEEN_POLLS_MS);
      }
    }

    void follow();
    return () => controller.abort();
  }, [identity, isLive]);

  function readPage(position: Position, limit: number, signal?: AbortSignal): Promise<TracePage> {
    return get("/v1/traces", { query: { ...filter, ...position, limit }, signal });
  }

  async function showOlder(position: Position): Promise<void> {
    const page = await readPage(position, PAGE_SIZE);
    update((old) =>
      old.older === position ? { ...old, data: merged(old.data, page.data), older: olderThan(page, position) } : old,
    );
  }

  const { data, error, older, readAt } = isCurrent ? feed : ({} as Feed);
  const isStale = useStaleness({ readAt, error });
  return { data, error: isStale ? undefined : error, isStale, showMore: older && (() => showOlder(older)) };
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
