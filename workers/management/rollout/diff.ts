import type { Change } from "../../../shared/platform/objects/tenant.ts";
import { redactHeaders } from "../../../shared/platform/tenancy/secrets.ts";
import { jsonPath } from "../../../shared/protocol/errors.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import { REDACTED } from "../../../shared/protocol/redacted.ts";
import type { ConfigChange, FieldChange } from "../../../shared/protocol/version.ts";
import { isObject } from "../../../shared/util/json/raw.ts";

/** Bookkeeping that no user wrote. */
const UNLISTED_FIELDS = ["id", "previousSecret", "baselines"];
const SECRET_FIELDS = ["secret", "apiKey"];

/** Turns stored changes, which hold secrets in the clear, into what the API shows. `hooks` supplies their names. */
export function describeChanges(changes: readonly Change[], hooks: readonly StoredHook[]): ConfigChange[] {
  return changes.flatMap((change) => {
    const described = change.part === "hooks" && change.id === "" ? orderChange(change, hooks) : entryChange(change);
    return described.fields.length > 0 || described.kind === "added" || described.kind === "removed" ? [described] : [];
  });
}

function entryChange({ part, id, before, after }: Change): ConfigChange {
  const fields = differences(before, after, [])
    .filter(({ path }) => !UNLISTED_FIELDS.includes(path[0] ?? ""))
    .map(
      ({ path, before, after }): FieldChange => ({
        path: jsonPath(path),
        before: shown(part, path, before),
        after: shown(part, path, after),
      }),
    );

  // A tenant's first version gives it empty settings, which is no change to anyone.
  const isEdit = part === "settings" || (before !== undefined && after !== undefined);
  return {
    part,
    id: id || undefined,
    name: part === "hooks" ? ((after ?? before) as StoredHook).name : undefined,
    kind: isEdit ? "changed" : before === undefined ? "added" : "removed",
    fields,
  };
}

/** Names the hooks that changed places. Adding or removing one moves none of the others. */
function orderChange({ part, before = [], after = [] }: Change, hooks: readonly StoredHook[]): ConfigChange {
  const [oldIds, newIds] = [new Set(before as string[]), new Set(after as string[])];
  const oldOrder = [...oldIds].filter((id) => newIds.has(id));
  const newOrder = [...newIds].filter((id) => oldIds.has(id));

  const names = new Map(hooks.map(({ id, name }) => [id, name]));
  const moved = (order: string[]): string[] =>
    order.filter((_, index) => oldOrder[index] !== newOrder[index]).map((id) => names.get(id) ?? id);
  const field = { path: "order", before: moved(oldOrder), after: moved(newOrder) };
  return { part, kind: "reordered", fields: field.after.length > 0 ? [field] : [] };
}

/** The leaves that differ. An array is one leaf. */
function differences(
  before: unknown,
  after: unknown,
  path: string[],
): { path: string[]; before: unknown; after: unknown }[] {
  if (!isObject(before) && !isObject(after)) {
    return JSON.stringify(before) === JSON.stringify(after) ? [] : [{ path, before, after }];
  }

  const [oldMembers, newMembers] = [membersOf(before), membersOf(after)];
  const asLeaf = (value: unknown): unknown => (isObject(value) ? undefined : value);
  return [
    ...differences(asLeaf(before), asLeaf(after), path),
    ...[...new Set([...oldMembers.keys(), ...newMembers.keys()])].flatMap((key) =>
      differences(oldMembers.get(key), newMembers.get(key), [...path, key]),
    ),
  ];
}

function membersOf(value: unknown): Map<string, unknown> {
  return new Map(isObject(value) ? Object.entries(value) : []);
}

function shown(part: string, path: string[], value: unknown): unknown {
  if (typeof value !== "string") return value;
  const [holder, name = ""] = [path.at(-2), path.at(-1)];

  if (holder === "headers") return part === "mcpServers" ? REDACTED : redactHeaders({ [name]: value })?.[name];
  return SECRET_FIELDS.includes(name) ? REDACTED : value;
}
