import { isObject } from "../../../../shared/util/json/raw.ts";

export interface Merged<T> {
  value: T;
  /** The fields that both editors changed, to different values. They hold mine. */
  collisions: string[];
}

/** Joins two edits of `base`. */
export type Merge<T> = (base: T, mine: T, theirs: T) => Merged<T>;

/** Lists whose items are added and removed one by one. Any other list is one value, as a command's arguments are. */
const ITEM_LISTS = ["tools", "allowedEnvVars", "allowedHttpHookUrls", "httpHookAllowedEnvVars", "interpreters"];
/** A matcher in which the form's list of tools is written. */
const NAME_LIST = /^[\w-]+(?:\|[\w-]+)*$/;

export function mergeEdits<T>(base: T, mine: T, theirs: T): Merged<T> {
  const collisions: string[] = [];

  function merge(path: string[], base: unknown, mine: unknown, theirs: unknown): unknown {
    if (isSame(base, mine)) return theirs;
    if (isSame(base, theirs) || isSame(mine, theirs)) return mine;

    const field = path.at(-1) ?? "";
    const sides = [base, mine, theirs];
    if (field === "headers" || (sides.every(isObject) && new Set(sides.map(({ type }) => type)).size === 1)) {
      return mergeMembers(path, sides);
    }
    const joined = joinedItems(field, base, mine, theirs);
    if (joined === undefined) collisions.push(path.join("."));
    return joined ?? mine;
  }

  function mergeMembers(path: string[], sides: unknown[]): object {
    const keyOf = (name: string): string => (path.at(-1) === "headers" ? name.toLowerCase() : name);
    const members = sides.map((side) => Object.entries(side ?? {}));
    const names = new Map(members.flat().map(([name]) => [keyOf(name), name]));
    const [base, mine, theirs] = members.map((side) => new Map(side.map(([name, value]) => [keyOf(name), value])));

    const merged = [...names].map(([key, name]) => [
      name,
      merge([...path, name], base?.get(key), mine?.get(key), theirs?.get(key)),
    ]);
    return Object.fromEntries(merged.filter(([, value]) => value !== undefined));
  }

  return { value: merge([], base, mine, theirs) as T, collisions };
}

/** Merges a form's values in the shape that the API takes, where a header or a list's item is a field of its own. */
export function mergeAs<Values, Item>(
  itemOf: (values: Values) => Item,
  valuesOf: (item: Item) => Values,
): Merge<Values> {
  return (base, mine, theirs) => {
    const { value, collisions } = mergeEdits(itemOf(base), itemOf(mine), itemOf(theirs));
    const values = valuesOf(value);
    // One editor's change can leave no place for the other's, as an event does that takes no matcher.
    return { value: values, collisions: [...new Set([...collisions, ...differences(value, itemOf(values))])] };
  };
}

export function isSame(a: unknown, b: unknown): boolean {
  return differences(a, b).length === 0;
}

function differences(a: unknown, b: unknown, path: string[] = []): string[] {
  if (!isObject(a) || !isObject(b)) return JSON.stringify(a) === JSON.stringify(b) ? [] : [path.join(".")];
  return Object.keys({ ...a, ...b }).flatMap((name) => differences(a[name], b[name], [...path, name]));
}

/** Nothing if these are not such lists. An empty or missing list can mean "all", so it is neither joined nor made. */
function joinedItems(field: string, ...sides: unknown[]): unknown {
  const [base, mine, theirs] = sides.map((side) => itemsOf(field, side));
  if (!mine || !theirs || (!base && sides[0] !== undefined)) return undefined;

  const has = (list: unknown[] | undefined, item: unknown): boolean => list?.some((one) => isSame(one, item)) ?? false;
  const joined = mine.filter((item) => has(theirs, item) || !has(base, item));
  for (const [index, item] of theirs.entries()) if (!has(base, item) && !has(mine, item)) joined.splice(index, 0, item);

  if (joined.length === 0) return undefined;
  return field === "matcher" ? joined.join("|") : joined;
}

function itemsOf(field: string, value: unknown): unknown[] | undefined {
  if (field === "matcher") return typeof value === "string" && NAME_LIST.test(value) ? value.split("|") : undefined;
  return ITEM_LISTS.includes(field) && Array.isArray(value) && value.length > 0 ? value : undefined;
}
