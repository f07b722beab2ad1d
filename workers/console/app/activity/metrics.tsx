import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Counts, Stats } from "../../../../shared/protocol/activity.ts";
import { FLAG_LABELS, VERDICT_LABELS } from "../../../../shared/protocol/labels.ts";
import { counted, formatDuration, formatMinute, formatNumber, formatShare } from "../lib/format.ts";
import type { Tone } from "../ui/badge.tsx";

interface Measure {
  title: string;
  tone: Tone;
  field: keyof Counts;
  format(value: number): string;
  remark(counts: Counts): string;
}

const MEASURES: Measure[] = [
  {
    title: "Events",
    tone: "accent",
    field: "count",
    format: formatNumber,
    remark: () => "received",
  },
  {
    title: VERDICT_LABELS.block.text,
    tone: "bad",
    field: "blocks",
    format: formatNumber,
    remark: ({ blocks, count }) => `${formatShare(blocks, count)} of events`,
  },
  {
    title: FLAG_LABELS.let_through.text,
    tone: "warn",
    field: "letThrough",
    format: formatNumber,
    remark: ({ failures }) => `of ${counted(failures, "event")} with a failure`,
  },
  {
    title: "Time to answer, p95",
    tone: "info",
    field: "p95Ms",
    format: formatDuration,
    remark: ({ p50Ms }) => `p50 ${formatDuration(p50Ms)}`,
  },
];

const CHART_HEIGHT = 100;
/** A step with a single block must not vanish beside a busy one. */
const LEAST_BAR_HEIGHT = 5;

/** Pointing at a step in one chart shows that step's figures in all of them. */
export function Metrics({ stats, isStale }: { stats?: Stats; isStale?: boolean }): VNode {
  const [pointed, setPointed] = useState<number>();
  const step = pointed === undefined ? undefined : stats?.series[pointed];
  const counts = step ?? stats?.total;
  const start = (step ?? stats?.series[0])?.at;

  return (
    <div class="metrics">
      {MEASURES.map(({ title, tone, field, format, remark }) => {
        const value = counts?.[field];
        const values = stats?.series.map((each) => each[field] ?? 0) ?? [];
        const label = `${title} over time, at most ${format(Math.max(0, ...values))} in one step`;
        return (
          <div key={title} class="panel metric" data-tone={tone}>
            <p class="truncate">{title}</p>
            <p class="reading">
              <span class="value">{value === undefined ? "–" : format(value)}</span>{" "}
              <span class="hint">{counts && remark(counts)}</span>
            </p>
            <Bars label={label} values={values} pointed={pointed} onPoint={setPointed} />
            <p class="axis">
              <span>{start && formatMinute(start)}</span>
              <span>{stats && !step && (isStale ? "Out of date" : "Now")}</span>
            </p>
          </div>
        );
      })}
    </div>
  );
}

interface BarsProps {
  label: string;
  values: number[];
  pointed?: number;
  onPoint(index: number | undefined): void;
}

function Bars({ label, values, pointed, onPoint }: BarsProps): VNode {
  const highest = Math.max(1, ...values);

  function point({ clientX, currentTarget }: PointerEvent): void {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    onPoint(Math.floor(((clientX - left) / width) * values.length));
  }

  return (
    <svg
      class="bars"
      role="img"
      aria-label={label}
      viewBox={`0 0 ${values.length || 1} ${CHART_HEIGHT}`}
      preserveAspectRatio="none"
      onPointerMove={point}
      onPointerLeave={() => onPoint(undefined)}
    >
      {values.map((value, index) => {
        const height = Math.max(LEAST_BAR_HEIGHT, (value / highest) * CHART_HEIGHT);
        const look = value === 0 ? "none" : index === pointed ? "pointed" : undefined;
        return <rect key={index} class={look} x={index + 0.15} y={CHART_HEIGHT - height} width={0.7} height={height} />;
      })}
    </svg>
  );
}
