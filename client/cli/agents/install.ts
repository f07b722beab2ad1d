import type { InstallOptions, InstallTarget, Setup } from "../../agents/agent.ts";
import { connectAgents } from "../../agents/connect.ts";
import { AGENTS, agentNamed } from "../../agents/index.ts";
import { type ConnectionRef, connectionId, connections } from "../../base/connections.ts";
import { reportPause, tearDownDevice } from "../../base/device-control/set-up.ts";
import { removeService } from "../../base/device-control/user-service.ts";
import { programsBeside } from "../../base/node-command.ts";
import { print, warn } from "../../base/output.ts";
import { keepMachineLogin, savedAdminKey } from "./admin-key.ts";
import { type KeyOptions, senderFor } from "./ingest-key.ts";

type Options = Omit<InstallOptions, "consent"> & KeyOptions;

export async function install(agent: string, { name, url, ...options }: Options): Promise<void> {
  const { lines, warnings } = await connectAgents((request) => senderFor(request, { name, url }), {
    ...options,
    agents: [agentNamed(agent)],
    consent: async () => true,
  });
  print(...lines);
  warn(...warnings.map((warning) => `warning: ${warning}`));
  if (options.cloud) return;

  // The file may have held another tenant's forwarders.
  print(...(await disconnectUnused()));
  keepMachineLogin();
  const exposed = await savedAdminKey();
  if (exposed) print(`${exposed.what} ${exposed.fix}`);
}

export async function uninstall(agent: string | undefined, target: InstallTarget): Promise<void> {
  for (const setup of await setupsOf(agent)) {
    const { files, cleaned } = setup.uninstall(target);
    if (cleaned.length === 0) print(`There are no forwarders in ${files.join(" or ")}.`);
    else print(...cleaned.map((file) => `Removed the forwarders from ${file}.`));
  }
  print(...(await disconnectUnused()));
}

export async function pause(): Promise<void> {
  print(
    (await setPaused(true))
      ? "Paused: this machine's forwarders are off, in running sessions too. The tenant is told."
      : "Paused, though no forwarders are installed for this machine.",
    'Those in a repository no longer block you in an outage. Undo with "hookyard resume".',
  );
}

export async function resume(): Promise<void> {
  await setPaused(false);
  print("Resumed: events are forwarded again.");
}

/** Returns whether any agent has forwarders on this machine. */
async function setPaused(paused: boolean): Promise<boolean> {
  const hasForwarders = (await setupsOf(undefined)).map((setup) => setup.setPaused(paused)).includes(true);
  // Pausing is the way out when the device is broken, so it must not fail for that.
  await Promise.allSettled(connections().map((connection) => reportPause(connection, paused, programs())));
  return hasForwarders;
}

/** Stops each device that no agent calls, and the service with the last of them. Returns lines for the user. */
export async function disconnectUnused(spared?: ConnectionRef): Promise<string[]> {
  const isNeeded = (each: ConnectionRef): boolean =>
    (spared && connectionId(each) === connectionId(spared)) || AGENTS.some((agent) => agent.uses(each));
  const lines: string[] = [];
  for (const connection of connections().filter((each) => !isNeeded(each))) {
    lines.push(
      (await tearDownDevice(connection, programs()))
        ? `Stopped the device for ${connection.url}.`
        : `The device for ${connection.url} still holds events. It stops once it has sent them.`,
    );
  }
  const service = connections().some(isNeeded) ? undefined : removeService();
  return service ? [...lines, `Removed the service ${service}.`] : lines;
}

function programs(): string {
  return programsBeside(process.argv[1] as string);
}

function setupsOf(agent: string | undefined): Promise<Setup[]> {
  return Promise.all((agent === undefined ? AGENTS : [agentNamed(agent)]).map((each) => each.setup()));
}
