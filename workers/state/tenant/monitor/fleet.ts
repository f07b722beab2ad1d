import {
  type CoverageCounts,
  type CoverageQuery,
  type Machine,
  type MachineFacts,
  type MachineReport,
  machineOf,
} from "../../../../shared/protocol/coverage.ts";
import { COVERAGES } from "../../../../shared/protocol/coverage-labels.ts";
import type { Links } from "../links.ts";

/**
 * What each machine last said of itself. Its policy version is kept beside its socket and not here, so that a change
 * which thousands of machines confirm writes no row.
 */
export class Fleet {
  constructor(
    private readonly sql: SqlStorage,
    private readonly links: Links,
  ) {}

  save(name: string, report: MachineReport): void {
    const json = JSON.stringify(report);
    if (json !== this.#stored(name)) this.sql.exec("REPLACE INTO machines VALUES (?, ?)", name, json);
  }

  remove(name: string): void {
    this.sql.exec("DELETE FROM machines WHERE name = ?", name);
  }

  factsOf(name: string): MachineFacts {
    const json = this.#stored(name);
    return { report: json && JSON.parse(json), policyVersion: this.links.policyVersions(name).get(name) };
  }

  coverage(
    names: string[],
    latestVersion: number,
    query: CoverageQuery,
  ): { counts: CoverageCounts; machines: Machine[] } {
    const { cursor = "", limit, coverage, search = "" } = query;
    const reports = new Map(this.sql.exec("SELECT name, report FROM machines").raw<[string, string]>());
    const versions = this.links.policyVersions();
    const text = search.toLowerCase();

    const counts = Object.fromEntries(COVERAGES.map((state) => [state, 0])) as CoverageCounts;
    const machines: Machine[] = [];
    for (const name of names) {
      const json = reports.get(name);
      const machine = machineOf(
        name,
        { report: json && JSON.parse(json), policyVersion: versions.get(name) },
        latestVersion,
      );
      counts[machine.coverage]++;
      const isWanted = name > cursor && (coverage ?? machine.coverage) === machine.coverage;
      if (isWanted && machines.length < limit && name.toLowerCase().includes(text)) machines.push(machine);
    }
    return { counts, machines };
  }

  #stored(name: string): string | undefined {
    return this.sql.exec<{ report: string }>("SELECT report FROM machines WHERE name = ?", name).toArray()[0]?.report;
  }
}
