// It imports only types, so that neither the CLI nor the console loads zod for it.
import type { Label } from "./labels.ts";

export const COVERAGES = ["covered", "paused", "failing", "behind", "silent"] as const;
export type Coverage = (typeof COVERAGES)[number];

export const COVERAGE_LABELS: Record<Coverage, Label> = {
  covered: { text: "Covered", tone: "good" },
  paused: { text: "Paused", tone: "warn" },
  failing: { text: "Failing", tone: "bad" },
  behind: { text: "Behind", tone: "info" },
  silent: { text: "Silent", tone: "neutral" },
};

export function agentText(agent: { name: string; version?: string | undefined; connected: boolean }): string {
  const { name, version, connected } = agent;
  return [name, version, !connected && "(not connected)"].filter(Boolean).join(" ");
}
