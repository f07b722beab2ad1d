import { duplicateKey } from "../../../shared/core/formats/claude-code/duplicate-key.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { type HookDefinition, HookDefinitionSchema } from "../../../shared/protocol/hook.ts";
import type { Baseline } from "../../../shared/protocol/import.ts";
import { cached } from "../../../shared/util/cached.ts";
import { isObject } from "../../../shared/util/json/raw.ts";
import { Lru } from "../../../shared/util/lru.ts";

// An import compares three things: the file, what the file said last time (the baseline), and the stored hooks.
// Where the first two agree, the third stays as it is.

/** A hook's values, under paths such as `matcher`, `handler.url` and `handler.headers.Accept`. */
type Fields = Map<string, unknown>;

const DEFINITION_FIELDS = HookDefinitionSchema.keyof().options;
/** The members of a handler whose own members are merged one by one. */
const MAPS = ["headers", "options"];
const PATH_DIGEST_CHARS = 4;
const DIGEST_CHARS = 7;

const pathDigests = new Lru<string, string>(1000);

/** From closest to loosest: how a hook in the file is known again, so that it keeps its id and its history. */
const LIKENESSES: ((hook: HookDefinition) => unknown[])[] = [
  (hook) => [hook.event, duplicateKey(hook) ?? hook.handler, hook.matcher, hook.if],
  (hook) => [hook.event, duplicateKey({ ...hook, if: undefined }) ?? hook.handler],
  (hook) => [hook.event, hook.handler.type, hook.name],
  (hook) => [hook.event, hook.handler.type, hook.matcher],
];

export function baselineOf(id: string, hook: HookDefinition): Baseline {
  const likenesses = LIKENESSES.map((likeness) => digest(likeness(hook))).join();
  const fields = Array.from(fieldsOf(hook), ([path, value]) => pathDigest(path) + digest(value));
  return { id, likenesses, fields: fields.sort().join() };
}

/** For each of the file's hooks, the baseline that it continues, if any. */
export function pairWithBaselines(
  hooks: readonly HookDefinition[],
  all: readonly Baseline[],
): (Baseline | undefined)[] {
  const pairs: (Baseline | undefined)[] = hooks.map(() => undefined);
  const unpaired = new Set(all);

  for (const [level, likeness] of LIKENESSES.entries()) {
    const candidates = new Map<string | undefined, Baseline[]>();
    for (const baseline of unpaired) cached(candidates, baseline.likenesses.split(",")[level], () => []).push(baseline);
    const seekers = new Map<string, number[]>();
    for (const [index, hook] of hooks.entries()) {
      if (!pairs[index]) cached(seekers, digest(likeness(hook)), () => []).push(index);
    }

    for (const [key, indexes] of seekers) {
      const matches = candidates.get(key) ?? [];
      // The loosest likeness is for a command or URL that was edited, and counts only where it leaves no choice.
      if (level === LIKENESSES.length - 1 && (indexes.length > 1 || matches.length > 1)) continue;
      for (const index of indexes) {
        const match = matches.shift();
        if (match && unpaired.delete(match)) pairs[index] = match;
      }
    }
  }
  return pairs;
}

/** Of the paths that either hook has, those at which the file no longer says what it said. */
export function changedInFile(baseline: Baseline, written: HookDefinition, stored: HookDefinition): string[] {
  const said = new Map(
    baseline.fields.split(",").map((one) => [one.slice(0, PATH_DIGEST_CHARS), one.slice(PATH_DIGEST_CHARS)]),
  );
  const says = fieldsOf(written);
  return [...new Set([...says.keys(), ...fieldsOf(stored).keys()])].filter(
    (path) => said.get(pathDigest(path)) !== (says.has(path) ? digest(says.get(path)) : undefined),
  );
}

/** The stored hook, with the file's values at these paths. */
export function withChanges(stored: HookDefinition, written: HookDefinition, paths: readonly string[]): HookDefinition {
  const [merged, wanted] = [fieldsOf(stored), fieldsOf(written)];
  const under = (start: string): string[] =>
    [...merged.keys(), ...wanted.keys()].filter((one) => one.startsWith(start));

  const taken = [...paths];
  // The members of two types of handler do not mix, and no credential follows its hook to another address.
  if (stored.handler.type !== written.handler.type && paths.some((path) => path.startsWith("handler."))) {
    taken.push(...under("handler."));
  } else if (paths.includes("handler.url") && merged.get("handler.url") !== wanted.get("handler.url")) {
    taken.push("handler.secret", ...under("handler.headers."));
  }

  for (const path of taken) {
    if (wanted.has(path)) merged.set(path, wanted.get(path));
    else merged.delete(path);
  }
  return definitionOf(merged);
}

/** The paths at which two hooks differ. */
export function differences(a: HookDefinition, b: HookDefinition): string[] {
  const [ours, theirs] = [fieldsOf(a), fieldsOf(b)];
  const isSame = (one: unknown, other: unknown): boolean =>
    one === other || (typeof one === "object" && typeof other === "object" && digestOf(one) === digestOf(other));
  return [...new Set([...theirs.keys(), ...ours.keys()])].filter((path) => !isSame(ours.get(path), theirs.get(path)));
}

/**
 * The file's ids in the order that they are to take. Two hooks keep their stored order unless the file has swapped
 * them, and a hook that is not stored follows the one before it in the file.
 */
export function mergedOrder(baseline: readonly string[], stored: readonly string[], file: readonly string[]): string[] {
  const [was, is] = [baseline, file].map((ids) => new Map(ids.map((id, place) => [id, place])));
  const isMovedBefore = (a: string, b: string): boolean =>
    Number(is?.get(a)) < Number(is?.get(b)) && Number(was?.get(a)) > Number(was?.get(b));

  const staying = stored.filter((id) => is?.has(id));
  // Comparing every pair is slow, and needless for a file that swapped none.
  const known = file.filter((id) => was?.has(id));
  const hasSwaps = known.some((id, index) => isMovedBefore(id, known[index + 1] ?? ""));
  const unplaced = hasSwaps ? staying : [];
  const waitsFor = new Map(unplaced.map((id) => [id, staying.filter((other) => isMovedBefore(other, id)).length]));
  const order = hasSwaps ? [] : [...staying];
  while (waitsFor.size > 0) {
    const next = staying.find((id) => waitsFor.get(id) === 0) as string;
    order.push(next);
    waitsFor.delete(next);
    for (const [id, count] of waitsFor) if (isMovedBefore(next, id)) waitsFor.set(id, count - 1);
  }

  const isStaying = new Set(staying);
  for (const [place, id] of file.entries()) {
    if (!isStaying.has(id)) order.splice(order.indexOf(file[place - 1] ?? "") + 1, 0, id);
  }
  return order;
}

function fieldsOf(hook: HookDefinition): Fields {
  const inHandler = Object.entries(hook.handler).flatMap(([key, value]): [string, unknown][] =>
    MAPS.includes(key) && isObject(value)
      ? Object.entries(value).map(([name, member]) => [`handler.${key}.${name}`, member])
      : [[`handler.${key}`, value]],
  );
  const own = DEFINITION_FIELDS.filter((field) => field !== "handler").map((field) => [field, hook[field]] as const);
  return new Map([...own, ...inHandler].filter(([, value]) => value !== undefined));
}

function definitionOf(fields: Fields): HookDefinition {
  const membersUnder = (start: string): [string, unknown][] =>
    [...fields].flatMap(([path, value]) => (path.startsWith(start) ? [[path.slice(start.length), value]] : []));
  const isOwn = ([key]: [string, unknown]): boolean => !key.includes(".");

  const maps = MAPS.map((key) => [key, membersUnder(`handler.${key}.`)] as const)
    .filter(([, members]) => members.length > 0)
    .map(([key, members]) => [key, Object.fromEntries(members)]);
  const handler = Object.fromEntries([...membersUnder("handler.").filter(isOwn), ...maps]);
  return { ...Object.fromEntries(membersUnder("").filter(isOwn)), handler } as HookDefinition;
}

/** Every hook has much the same paths. */
function pathDigest(path: string): string {
  return cached(pathDigests, path, () => digest(path, PATH_DIGEST_CHARS));
}

function digest(value: unknown, chars = DIGEST_CHARS): string {
  return Buffer.from(digestOf(value), "hex").toString("base64url").slice(0, chars);
}
