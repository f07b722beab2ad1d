import type { VNode } from "preact";
import type { StatsRange } from "../../../../shared/protocol/activity.ts";
import { changeQuery, useRoute } from "../lib/router.ts";
import { Choice } from "./fields.tsx";

const NAMES: Record<StatsRange, string> = { "1h": "Hour", "24h": "Day", "7d": "Week" };
const RANGES = Object.keys(NAMES) as StatsRange[];

export function useRange(): StatsRange {
  const { range } = useRoute().query;
  return RANGES.find((known) => known === range) ?? "24h";
}

export function RangeChoice(): VNode {
  return (
    <Choice
      label="Period of the figures"
      hideLabel
      options={RANGES}
      names={NAMES}
      value={useRange()}
      onChange={(range) => changeQuery({ range })}
    />
  );
}
