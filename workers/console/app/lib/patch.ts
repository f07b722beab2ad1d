import { isObject } from "../../../../shared/util/json/raw.ts";

/** The JSON merge patch from one object to another. Saving only that leaves alone what someone else has changed. */
export function patchBetween(before: object, after: object): Record<string, unknown> {
  const old = new Map(Object.entries(before));
  const next = new Map(Object.entries(after));

  const changes = [...new Set([...old.keys(), ...next.keys()])].flatMap((key) => {
    const [from, to] = [old.get(key), next.get(key)];
    if (JSON.stringify(from) === JSON.stringify(to)) return [];
    return [[key, isObject(from) && isObject(to) ? patchBetween(from, to) : (to ?? null)]];
  });
  return Object.fromEntries(changes);
}
