import type { Hook } from "../../../protocol/hook.ts";
import { cached } from "../../../util/cached.ts";
import { compileRegex } from "../../match/regex.ts";

/** How hooks speak of MCP tools. It tells how to spell a name that a client has blurred. */
export interface McpNames {
  /** The servers and tools that they name. */
  words: ReadonlySet<string>;
  /** The matchers that hold a hyphen, which may stand in a part of a name, as in `mcp__db__drop-.*`. */
  hyphenatedMatchers: readonly ((name: string) => boolean)[];
}

const MCP_NAME = /mcp__[\w-]+/g;
/** Any other matcher is a list of whole names. */
const REGEX_SYNTAX = /[^\w ,|-]/;

const known = new WeakMap<readonly Hook[], McpNames>();

export function mcpNamesIn(hooks: readonly Hook[]): McpNames {
  return cached(known, hooks, () => ({
    words: new Set(hooks.flatMap(mentionsIn).flatMap((text) => text.replaceAll("\\-", "-").split(/__|[^\w-]+/))),
    hyphenatedMatchers: hooks.flatMap(hyphenatedMatcherOf),
  }));
}

function mentionsIn({ matcher = "", if: rule = "", handler }: Hook): string[] {
  const code = handler.type === "code" ? handler.source : handler.type === "command" ? handler.command : "";
  return [matcher, rule, ...(code.match(MCP_NAME) ?? [])].filter((text) => text.includes("__"));
}

function hyphenatedMatcherOf({ matcher }: Hook): McpNames["hyphenatedMatchers"] {
  try {
    return matcher?.includes("-") && REGEX_SYNTAX.test(matcher) ? [compileRegex(matcher)] : [];
  } catch {
    // It is on an event whose matchers are no regular expressions.
    return [];
  }
}
