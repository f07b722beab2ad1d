import { jsonPath } from "../../../protocol/errors.ts";
import { duplicateKey } from "../../formats/claude-code/duplicate-key.ts";
import type { Entry } from "./entry.ts";
import type { Report } from "./report.ts";

/** Drops a handler only if a later one replaces it on every event. Under different matchers, both are kept. */
export function withoutDuplicates(entries: readonly Entry[], report: Report): Entry[] {
  const keyed = entries.map((entry) => {
    const { event, matcher } = entry.definition;
    const key = duplicateKey(entry.definition);
    return { entry, key: key && JSON.stringify([event, matcher, key]) };
  });
  const lastByKey = new Map(keyed.map(({ key, entry }) => [key, entry]));

  return keyed.flatMap(({ key, entry }) => {
    const last = key === undefined ? undefined : lastByKey.get(key);
    if (!last || last === entry) return entry;
    report.warn(entry.path, `Skipped. ${jsonPath(last.path)} is the same handler, and Claude Code runs only the last.`);
    return [];
  });
}
