import { skipped } from "../../../protocol/outcome.ts";
import type { Filter } from "../format.ts";

/** Narrows a filter to the events of one subagent, or of a session that was started as that agent. */
export function withinSubagent(name: string | undefined, filter: Filter): Filter {
  if (name === undefined) return filter;

  const elsewhere = skipped("agent", `The hook runs only inside the agent "${name}".`);
  return {
    ...filter,
    matches: (payload, facts) => (payload.string("agent_type") === name ? filter.matches(payload, facts) : elsewhere),
  };
}
