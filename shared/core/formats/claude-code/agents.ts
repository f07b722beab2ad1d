import type { CodingAgent } from "../../../protocol/agent.ts";
import type { JsonDocument } from "../../../protocol/document.ts";
import { skipped } from "../../../protocol/outcome.ts";
import { isObject } from "../../../util/json/raw.ts";
import type { Filter } from "../format.ts";

/** Narrows a filter to the events of some coding agents. */
export function forAgents(agents: readonly CodingAgent[] | undefined, filter: Filter): Filter {
  if (agents === undefined) return filter;

  const another = skipped("agent", `The hook runs only for ${agents.join(", ")}.`);
  return {
    ...filter,
    matches: (payload, facts) => (agents.includes(senderOf(payload)) ? filter.matches(payload, facts) : another),
  };
}

/** Every event but Claude Code's own says where it comes from. */
function senderOf({ value: { hookyard } }: JsonDocument): CodingAgent {
  return isObject(hookyard) ? (hookyard.agent as CodingAgent) : "claude-code";
}
