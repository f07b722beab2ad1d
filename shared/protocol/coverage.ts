// Whether each of a tenant's machines is guarded by its policy, and if not, why.
import * as z from "zod";
import { ellipsize } from "../util/text.ts";
import { LastSeenSchema } from "./activity.ts";
import { COVERAGES, type Coverage } from "./coverage-labels.ts";
import { PageQuerySchema } from "./page.ts";

export const MAX_MACHINE_FAULTS = 5;

const CoverageSchema = z.enum(COVERAGES);

/** Text from a machine is cut, and not refused, or a long path would hide the very trouble that it tells of. */
const textUpTo = (chars: number): z.ZodString => z.string().overwrite((text) => ellipsize(text, chars));

const MachineAgentSchema = z.object({
  name: textUpTo(50),
  version: textUpTo(50).optional(),
  connected: z.boolean().describe("Whether its events go to the machine's device."),
});

/** What a device says of its machine. */
export const MachineReportSchema = z.object({
  paused: z.boolean(),
  hookyardVersion: textUpTo(50).optional(),
  agents: z.array(MachineAgentSchema).max(20).optional(),
  /** What keeps its guards from working, a sentence each. */
  faults: z.array(textUpTo(500)).max(MAX_MACHINE_FAULTS).optional(),
  /** Why it keeps an earlier version of a policy folder. */
  policyFault: textUpTo(1000).optional(),
  /** The names of guards that its owner has yet to approve as they are now. */
  unapproved: z.array(textUpTo(100)).max(MAX_MACHINE_FAULTS).optional(),
});
export type MachineReport = z.infer<typeof MachineReportSchema>;

const JudgingSchema = z.object({
  connected: z.boolean(),
  paused: z.boolean().describe("Its owner has run `hookyard pause`, so its sessions are not guarded."),
  policyVersion: z.int().optional().describe("The version that it enforces, while it is connected."),
});

export const MachineSchema = z.object({
  name: z.string(),
  coverage: CoverageSchema,
  coverageReasons: z.array(z.string()).describe("What it last reported to be wrong, a sentence each."),
  agents: z.array(MachineAgentSchema).describe("The coding agents that it last reported."),
  hookyardVersion: z.string().optional(),
  judging: JudgingSchema.optional().describe("Set once `hookyard install` has started a device under this name."),
  lastEvent: LastSeenSchema.omit({ name: true }).optional().describe("Its last event, while the trace is kept."),
});
export type Machine = z.infer<typeof MachineSchema>;

export const CoverageQuerySchema = PageQuerySchema.extend({
  coverage: CoverageSchema.optional().describe("Only the machines in this state."),
  search: z.string().max(200).optional().describe("Only those with this text in their name."),
});
export type CoverageQuery = z.infer<typeof CoverageQuerySchema>;

export const CoverageCountsSchema = z.record(CoverageSchema, z.int()).describe("Of all machines, whatever the filter.");
export type CoverageCounts = z.infer<typeof CoverageCountsSchema>;

export interface MachineFacts {
  /** The last one. None if no device has judged under this name. */
  report: MachineReport | undefined;
  /** None while it is not connected. Of several that share a name, the lowest. */
  policyVersion: number | undefined;
}

/** The states that raise an alert, worst first. */
export const TROUBLES = ["paused", "failing", "behind"] as const satisfies Coverage[];
export type Trouble = (typeof TROUBLES)[number];

/** The reasons for each trouble. A machine that has gone silent keeps those that it reported. */
export function troublesOf({ report, policyVersion }: MachineFacts, dueVersion: number): Record<Trouble, string[]> {
  const { paused, faults = [], policyFault, unapproved = [] } = report ?? {};
  const lags = policyVersion !== undefined && policyVersion < dueVersion && !policyFault;
  return {
    paused: paused ? ["Its owner has paused it, so its sessions are not guarded."] : [],
    failing: policyFault ? [policyFault, ...faults] : faults,
    behind: [
      ...(lags ? [`It still enforces version ${policyVersion} of the policy.`] : []),
      ...unapproved.map((name) => `The hook "${name}" awaits its owner's approval.`),
    ],
  };
}

export function machineOf(name: string, facts: MachineFacts, latestVersion: number): Machine {
  const { report, policyVersion } = facts;
  const connected = policyVersion !== undefined;
  const troubles = troublesOf(facts, latestVersion);
  const worst = TROUBLES.find((trouble) => troubles[trouble].length > 0);

  return {
    name,
    // A pause lasts until its owner ends it. Any other trouble may be over by the time a machine returns.
    coverage: connected || worst === "paused" ? (worst ?? "covered") : "silent",
    coverageReasons: TROUBLES.flatMap((trouble) => troubles[trouble]),
    agents: report?.agents ?? [],
    hookyardVersion: report?.hookyardVersion,
    judging: report && { connected, paused: report.paused, policyVersion },
  };
}
