import type { VNode } from "preact";
import { AGENT_TITLES } from "../../../../shared/protocol/agent-names.ts";
import { Options } from "./fields.tsx";
import { SelectFilter } from "./filters.tsx";

export function AgentFilter(): VNode {
  return (
    <SelectFilter name="agent" label="Agent">
      <Options labels={AGENT_TITLES} />
    </SelectFilter>
  );
}
