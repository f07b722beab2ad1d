import type { Backlog, Gap, HookBacklog } from "../../protocol/delivery.ts";
import type { Env } from "../objects/env.ts";
import { outboxesOf } from "../objects/outbox.ts";

/** Refusals that are closer together than this belong to one gap. */
export const GAP_JOIN_MS = 60_000;

/** The state of all of a tenant's deliveries. It reads running totals, so its cost does not grow with them. */
export async function backlogOf(env: Env, tenantId: string): Promise<Backlog> {
  const shards = await Promise.all(outboxesOf(env, tenantId).map((outbox) => outbox.backlog()));
  return {
    ...addCounts(shards),
    refused: sum(shards, "refused"),
    storedBytes: sum(shards, "storedBytes"),
    hooks: mergeHooks(shards.flatMap(({ hooks }) => hooks)),
    gaps: mergeGaps(shards.flatMap(({ gaps }) => gaps)),
  };
}

type Counts = Pick<Backlog, "pending" | "pendingBytes" | "succeeded" | "dead">;

export function addCounts(parts: readonly Counts[]): Counts {
  return {
    pending: sum(parts, "pending"),
    pendingBytes: sum(parts, "pendingBytes"),
    succeeded: sum(parts, "succeeded"),
    dead: sum(parts, "dead"),
  };
}

function sum<Key extends string>(parts: readonly Record<Key, number>[], key: Key): number {
  return parts.reduce((total, part) => total + part[key], 0);
}

function mergeHooks(parts: HookBacklog[]): HookBacklog[] {
  const merged = new Map<string, HookBacklog>();
  for (const part of parts) {
    const other = merged.get(part.hookId);
    merged.set(part.hookId, {
      ...part,
      ...addCounts(other ? [other, part] : [part]),
      paused: other?.paused ?? part.paused,
      isFailing: other?.isFailing ?? part.isFailing,
      backoffUntil: [other?.backoffUntil, part.backoffUntil].filter(Boolean).sort().at(-1),
    });
  }
  return [...merged.values()].sort((a, b) => a.hookId.localeCompare(b.hookId));
}

function mergeGaps(parts: Gap[]): Gap[] {
  const merged: Gap[] = [];
  for (const gap of parts.toSorted((a, b) => a.from.localeCompare(b.from))) {
    const last = merged.at(-1);
    if (last && Date.parse(gap.from) - Date.parse(last.to) < GAP_JOIN_MS) {
      last.events += gap.events;
      if (gap.to > last.to) last.to = gap.to;
    } else merged.push({ ...gap });
  }
  return merged.reverse();
}
