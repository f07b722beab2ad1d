import type { StoredHook } from "../../protocol/hook.ts";
import { newId } from "../../protocol/ids.ts";
import type { PackResult } from "../../protocol/pack.ts";
import { listOf, type RuleHandler } from "../../protocol/rule.ts";
import { fnv1a } from "../../util/fnv.ts";
import { isObject } from "../../util/json/raw.ts";
import type { Pack, PackRule } from "./pack.ts";

export interface Applied {
  hooks: StoredHook[];
  result: PackResult;
}

export function isFromPack({ origin }: StoredHook, name: string): boolean {
  return origin.kind === "pack" && origin.pack === name;
}

/** A tenant's hooks with a pack added or brought up to date. Whatever the user changed in its hooks stays. */
export function withPack(hooks: readonly StoredHook[], pack: Pack): Applied {
  const result: PackResult = { name: pack.name, added: [], updated: [], removed: [], unchanged: [] };
  const missing = new Map(pack.rules.map((rule) => [rule.name, rule]));

  const kept = hooks.flatMap((hook) => {
    if (hook.origin.kind !== "pack" || hook.origin.pack !== pack.name) return hook;
    const rule = missing.get(hook.origin.rule);
    missing.delete(hook.origin.rule);

    const next = rule && updated(hook, hook.origin.shipped, hookOf(pack, rule));
    result[!next ? "removed" : canonical(next) === canonical(hook) ? "unchanged" : "updated"].push(hook.name);
    return next ?? [];
  });

  const added = Array.from(missing.values(), (rule) => hookOf(pack, rule));
  return { hooks: [...kept, ...added], result: { ...result, added: added.map(({ name }) => name) } };
}

export function withoutPack(hooks: readonly StoredHook[], pack: Pack): Applied {
  return withPack(hooks, { ...pack, rules: [] });
}

type RuleHook = StoredHook & { handler: RuleHandler };

function hookOf(pack: Pack, { name, matcher, ...fields }: PackRule): RuleHook {
  const handler: RuleHandler = { type: "rule", ...fields };
  const { except, ...rest } = fields;
  const shipped = [
    ...Object.entries({ matcher, ...rest }).flatMap(([field, value]) =>
      value === undefined ? [] : mark(field, value),
    ),
    ...listOf(except).map((exception) => mark("except", exception)),
  ];
  const origin = { kind: "pack" as const, pack: pack.name, rule: name, shipped };
  return { id: newId("hook"), name: `${pack.name}/${name}`, event: pack.event, matcher, handler, origin };
}

/** A field or an exception follows the pack for as long as it is as the pack last shipped it. */
function updated(hook: StoredHook, shipped: readonly string[], fresh: RuleHook): StoredHook {
  if (hook.handler.type !== "rule") return hook;
  const isAsShipped = (field: string, value: unknown): boolean =>
    value === undefined ? !shipped.some((one) => one.startsWith(`${field}:`)) : shipped.includes(mark(field, value));

  const own: Record<string, unknown> = hook.handler;
  const latest: Record<string, unknown> = fresh.handler;
  const fields = [...new Set([...Object.keys(own), ...Object.keys(latest)])].map((field) => [
    field,
    isAsShipped(field, own[field]) ? latest[field] : own[field],
  ]);

  const exceptions = listOf(hook.handler.except);
  const isIn = (list: readonly unknown[], exception: unknown): boolean =>
    list.some((one) => canonical(one) === canonical(exception));
  const shippedNow = listOf(fresh.handler.except);
  const merged = [
    ...exceptions.filter((one) => !isAsShipped("except", one) || isIn(shippedNow, one)),
    ...shippedNow.filter((one) => !isAsShipped("except", one) && !isIn(exceptions, one)),
  ];
  const except =
    canonical(merged) === canonical(exceptions) ? hook.handler.except : merged.length > 0 ? merged : undefined;

  return {
    ...hook,
    matcher: isAsShipped("matcher", hook.matcher) ? fresh.matcher : hook.matcher,
    handler: { ...Object.fromEntries(fields), type: "rule", except },
    origin: fresh.origin,
  };
}

function mark(field: string, value: unknown): string {
  return `${field}:${fnv1a(canonical(value)).toString(36)}`;
}

/** JSON with its keys in order, since a hook that went through the API may have them in another. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_, member) =>
    isObject(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1))) : member,
  );
}
