import type { VNode } from "preact";
import type { CoverageCounts, CoverageQuery, Machine } from "../../../../shared/protocol/coverage.ts";
import { COVERAGE_LABELS, COVERAGES } from "../../../../shared/protocol/coverage-labels.ts";
import { formatNumber } from "../lib/format.ts";
import { changeQuery, pageUrl } from "../lib/router.ts";
import { useList } from "../lib/use-resource.ts";
import { Badges } from "../ui/badge.tsx";
import { Command } from "../ui/code.tsx";
import { NoMatches, TextFilter, useFilters } from "../ui/filters.tsx";
import { Empty, Page } from "../ui/layout.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { RelativeTime } from "../ui/time.tsx";
import { Agents, DevicePage, POLL_MS } from "./device-page.tsx";

const FILTERS = ["coverage", "search"] as const;

const COLUMNS: Column<Machine>[] = [
  {
    title: "Machine",
    kind: "main",
    cell: ({ name, coverageReasons, judging }) => (
      <>
        <a class="row-link" href={pageUrl(`/devices/${name}`)}>
          {name}
        </a>
        {coverageReasons.length > 0 && <p class="hint">{coverageReasons.join(" ")}</p>}
        {!judging && <p class="hint">It has no installed device that reports.</p>}
      </>
    ),
  },
  { title: "State", cell: ({ coverage }) => <Badges labels={[COVERAGE_LABELS[coverage]]} /> },
  { title: "Agents", cell: (machine) => <Agents {...machine} /> },
  { title: "Hookyard", kind: "extra", cell: ({ hookyardVersion }) => hookyardVersion },
  { title: "Policy", labelled: true, cell: ({ judging }) => judging?.policyVersion ?? "Unknown" },
  {
    title: "Last event",
    labelled: true,
    cell: ({ lastEvent }) => (lastEvent ? <RelativeTime at={lastEvent.at} /> : "None"),
  },
];

export function DevicesPage({ detail }: { detail?: string }): VNode {
  return detail ? <DevicePage key={detail} name={detail} /> : <Overview />;
}

function Overview(): VNode {
  const { filter, isFiltered } = useFilters<Pick<CoverageQuery, "coverage" | "search">>(FILTERS);
  const list = useList("/v1/coverage", { query: filter, pollMs: POLL_MS });

  const empty = isFiltered ? (
    <NoMatches what="machines" filters={FILTERS} about="Any that come to match will appear here." />
  ) : (
    <Empty icon="device" title="No devices yet" about="Invite a teammate, who then joins with one command.">
      <Command text="hookyard invite NAME" />
    </Empty>
  );

  return (
    <Page title="Devices" about="Which machines your policy guards, and which it does not.">
      <Counts counts={list.page?.counts} chosen={filter.coverage} />
      <section class="panel" aria-label="Machines">
        <div class="filters">
          <TextFilter name="search" label="Machine's name" />
        </div>
        <ListTable list={list} columns={COLUMNS} keyOf={({ name }) => name} empty={empty} />
      </section>
    </Page>
  );
}

/** Each count is also the filter for its state. */
function Counts({ counts, chosen }: { counts: CoverageCounts | undefined; chosen: string | undefined }): VNode {
  return (
    <div class="coverage-counts">
      {COVERAGES.map((coverage) => (
        <button
          key={coverage}
          type="button"
          class="panel"
          aria-pressed={coverage === chosen}
          onClick={() => changeQuery({ coverage: coverage === chosen ? undefined : coverage })}
        >
          <Badges labels={[COVERAGE_LABELS[coverage]]} />{" "}
          <span class="count">{counts ? formatNumber(counts[coverage]) : "–"}</span>
        </button>
      ))}
    </div>
  );
}
