import type { Hook } from "../../../protocol/hook.ts";
import { cached } from "../../../util/cached.ts";

const mentions = new WeakMap<readonly Hook[], Set<string>>();

/** The MCP servers and tools that hooks select by name. They tell how to spell a name that a client has blurred. */
export function mcpNamesIn(hooks: readonly Hook[]): ReadonlySet<string> {
  return cached(mentions, hooks, () => {
    const patterns = hooks.flatMap((hook) => [hook.matcher ?? "", hook.if ?? ""]).filter((text) => text.includes("__"));
    return new Set(patterns.flatMap((pattern) => pattern.replaceAll("\\-", "-").split(/__|[^\w-]+/)));
  });
}
