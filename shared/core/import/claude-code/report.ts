import { type Finding, jsonPath } from "../../../protocol/errors.ts";

export type Path = readonly PropertyKey[];

/** What reading a file turned up. A warning is about something skipped or suspect; a fault has to be mended. */
export class Report {
  readonly warnings: Finding[] = [];
  readonly faults: Finding[] = [];

  warn(path: Path, message: string): void {
    this.warnings.push({ path: jsonPath(path), message });
  }

  fault(path: Path, message: string): void {
    this.faults.push({ path: jsonPath(path), message });
  }

  /** For a fault in a group's matcher, which each of its handlers finds anew. */
  faultOnce(fault: Finding): void {
    if (this.faults.at(-1)?.path !== fault.path) this.faults.push(fault);
  }

  /** Returns the members that are known, and warns of each other one. */
  known(object: Record<string, unknown>, keys: readonly string[], path: Path): Record<string, unknown> {
    for (const key of Object.keys(object).filter((key) => !keys.includes(key))) {
      this.warn([...path, key], `This key is ignored. The keys that count here are ${keys.join(", ")}.`);
    }
    return Object.fromEntries(Object.entries(object).filter(([key]) => keys.includes(key)));
  }
}

/** Ends the reading of a file of which no part can be trusted. */
export class UnusableFile extends Error {
  constructor(
    readonly path: Path,
    message: string,
  ) {
    super(message);
  }
}
