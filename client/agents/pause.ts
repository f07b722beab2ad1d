import { connections } from "../base/connections.ts";
import { reportPause } from "../base/device-control/set-up.ts";
import { programsBeside } from "../base/node-command.ts";
import type { Agent } from "./agent.ts";
import { AGENTS } from "./index.ts";

/** Returns those that have forwarders on this machine. */
export async function setPaused(agents: readonly Agent[], paused: boolean): Promise<Agent[]> {
  const setups = await Promise.all(agents.map((agent) => agent.setup()));
  return agents.filter((_, index) => setups[index]?.setPaused(paused));
}

/** Pausing is the way out when the device is broken, so it must not fail for that. */
export async function tellTenants(paused: boolean): Promise<void> {
  const programs = programsBeside(process.argv[1] as string);
  await Promise.allSettled(connections().map((connection) => reportPause(connection, paused, programs)));
}

export async function endPause(): Promise<Agent[]> {
  const resumed = await setPaused(AGENTS, false);
  await tellTenants(false);
  return resumed;
}
