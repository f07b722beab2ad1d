import type { TenantApi } from "../../../shared/platform/objects/tenant.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import { isFromSource } from "./import.ts";

const ALL_VERSIONS = 10_000;

export function importSummary(source: string): string {
  return `Import the source "${source}"`;
}

/**
 * For a source that was stored without a baseline: its hooks as its last import left them, which is what the file
 * said. None if the history no longer reaches that far.
 */
export async function hooksAtLastImport(
  history: Pick<TenantApi, "versions" | "configAt">,
  source: string,
): Promise<StoredHook[] | undefined> {
  let newest = Number.POSITIVE_INFINITY;
  for (const { version, summary } of await history.versions({ limit: ALL_VERSIONS })) {
    if (version > newest) continue;
    if (summary === importSummary(source)) {
      return (await history.configAt(version))?.hooks.filter((hook) => isFromSource(hook, source));
    }
    // What a rollback undid does not count.
    newest = Number(/^Roll back to version (\d+)$/.exec(summary)?.[1] ?? newest);
  }
  return undefined;
}
