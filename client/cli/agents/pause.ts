import { AGENT_TITLES } from "../../../shared/protocol/agent-names.ts";
import type { Agent } from "../../agents/agent.ts";
import { AGENTS } from "../../agents/index.ts";
import { isManaged } from "../../agents/script/managed.ts";
import { connections } from "../../base/connections.ts";
import { reportPause } from "../../base/device-control/set-up.ts";
import { programsBeside } from "../../base/node-command.ts";
import { type OutputOptions, printResult } from "../../base/output.ts";

export async function pause(output: OutputOptions): Promise<void> {
  const managed = AGENTS.filter(({ wiring }) => isManaged(wiring));
  const paused = await setPaused(
    AGENTS.filter((agent) => !managed.includes(agent)),
    true,
  );
  const isRefused = managed.length > 0 && paused.length === 0;
  if (!isRefused) await report(true);

  const pausedLines = [
    paused.length > 0
      ? "Paused: this machine's forwarders are off, in running sessions too. The tenant is told."
      : "Paused, though no forwarders are installed for this machine.",
    'Those in a repository no longer block you in an outage. Undo with "hookyard resume".',
  ];
  printResult(
    { paused: paused.map(({ name }) => name), managed: managed.map(({ name }) => name) },
    output,
    ...(isRefused ? [] : pausedLines),
    ...managed.map(({ name }) => `${AGENT_TITLES[name]} is not paused, because an administrator has connected it.`),
  );
}

export async function resume(output: OutputOptions): Promise<void> {
  const resumed = await setPaused(AGENTS, false);
  await report(false);
  printResult({ resumed: resumed.map(({ name }) => name) }, output, "Resumed: events are forwarded again.");
}

/** Returns those that have forwarders on this machine. */
async function setPaused(agents: readonly Agent[], paused: boolean): Promise<Agent[]> {
  const setups = await Promise.all(agents.map((agent) => agent.setup()));
  return agents.filter((_, index) => setups[index]?.setPaused(paused));
}

/** Pausing is the way out when the device is broken, so it must not fail for that. */
async function report(paused: boolean): Promise<void> {
  const programs = programsBeside(process.argv[1] as string);
  await Promise.allSettled(connections().map((connection) => reportPause(connection, paused, programs)));
}
