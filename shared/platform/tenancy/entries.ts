import type { TenantConfig } from "../../protocol/config.ts";
import type { Change, EntryWrite } from "../objects/tenant.ts";

/**
 * A configuration as rows of JSON, so that a write stores and records only what it changed.
 * A key is `part` for a single value, and `part/id` for an item of a list. `hooks` alone is their order.
 */
export type Entries = Map<string, string>;

export interface EntryChange {
  key: string;
  before: string | undefined;
  after: string | undefined;
}

const LISTS = ["hooks", "sources", "mcpServers", "secrets"] as const;

export function toEntries(config: TenantConfig): Entries {
  const entries: Entries = new Map([["hooks", JSON.stringify(config.hooks.map(({ id }) => id))]]);
  for (const [part, value] of Object.entries(config)) {
    if (Array.isArray(value)) for (const item of value) entries.set(`${part}/${item.id}`, JSON.stringify(item));
    else if (value !== undefined) entries.set(part, JSON.stringify(value));
  }
  return entries;
}

export function fromEntries(entries: Entries): TenantConfig {
  const read = (key: string): unknown => JSON.parse(entries.get(key) as string);
  const lists = new Map<string, unknown[]>(LISTS.map((part) => [part, []]));
  const values = new Map<string, unknown>();
  for (const key of [...entries.keys()].sort()) {
    const { part, id } = splitKey(key);
    if (id === "") values.set(part, read(key));
    else if (part !== "hooks") lists.get(part)?.push(read(key));
  }

  const hooks = (values.get("hooks") as string[]).map((id) => read(`hooks/${id}`));
  return Object.fromEntries([...values, ...lists, ["hooks", hooks]]) as unknown as TenantConfig;
}

export function splitKey(key: string): { part: string; id: string } {
  const slash = key.indexOf("/");
  return slash === -1 ? { part: key, id: "" } : { part: key.slice(0, slash), id: key.slice(slash + 1) };
}

export function diffEntries(before: Entries, after: Entries): EntryChange[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((key) => ({ key, before: before.get(key), after: after.get(key) }))
    .filter((change) => change.before !== change.after);
}

export function applyWrites(before: Entries, writes: readonly EntryWrite[]): Entries {
  const entries = new Map(before);
  for (const { key, after } of writes) {
    if (after === undefined) entries.delete(key);
    else entries.set(key, after);
  }
  return entries;
}

export function toChange({ key, before, after }: EntryChange): Change {
  return { ...splitKey(key), before: before && JSON.parse(before), after: after && JSON.parse(after) };
}

export function sizeOf(entries: Entries): number {
  return [...entries.values()].reduce((total, json) => total + Buffer.byteLength(json), 0);
}
