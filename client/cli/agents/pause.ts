import { AGENT_TITLES } from "../../../shared/protocol/agent-names.ts";
import { AGENTS } from "../../agents/index.ts";
import { endPause, setPaused, tellTenants } from "../../agents/pause.ts";
import { isManaged } from "../../agents/script/managed.ts";
import { type OutputOptions, printResult } from "../../base/output.ts";

export async function pause(output: OutputOptions): Promise<void> {
  const managed = AGENTS.filter(({ wiring }) => isManaged(wiring));
  const paused = await setPaused(
    AGENTS.filter((agent) => !managed.includes(agent)),
    true,
  );
  const isRefused = managed.length > 0 && paused.length === 0;
  if (!isRefused) await tellTenants(true);

  const pausedLines = [
    paused.length > 0
      ? "Paused: this machine's forwarders are off, in running sessions too. The tenant is told."
      : "Paused, though no forwarders are installed for this machine.",
    'Forwarders from "install --cloud" no longer block you in an outage. Undo with "hookyard resume".',
  ];
  printResult(
    { paused: paused.map(({ name }) => name), managed: managed.map(({ name }) => name) },
    output,
    ...(isRefused ? [] : pausedLines),
    ...managed.map(({ name }) => `${AGENT_TITLES[name]} is not paused, because an administrator has connected it.`),
  );
}

export async function resume(output: OutputOptions): Promise<void> {
  const resumed = await endPause();
  printResult({ resumed: resumed.map(({ name }) => name) }, output, "Resumed: events are forwarded again.");
}
