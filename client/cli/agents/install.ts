import type { InstallOptions, InstallTarget, Setup } from "../../agents/agent.ts";
import { AGENTS, agentNamed } from "../../agents/index.ts";
import { print, warn } from "../../base/output.ts";
import { senderFor } from "./ingest-key.ts";

export async function install(agent: string, { name, ...options }: InstallOptions & { name?: string }): Promise<void> {
  const setup = await agentNamed(agent).setup();
  const { lines, warnings } = await setup.install(options, (request) => senderFor(request, name));
  print(...lines);
  warn(...warnings.map((warning) => `warning: ${warning}`));
}

export async function uninstall(agent: string | undefined, target: InstallTarget): Promise<void> {
  for (const setup of await setupsOf(agent)) {
    const { files, cleaned } = setup.uninstall(target);
    if (cleaned.length === 0) print(`There are no forwarders in ${files.join(" or ")}.`);
    else print(...cleaned.map((file) => `Removed the forwarders from ${file}.`));
  }
}

export async function pause(): Promise<void> {
  print(
    (await setPaused(true))
      ? "Paused: this machine's forwarders are off, in running sessions too."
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
  const setups = await setupsOf(undefined);
  return (await Promise.all(setups.map((setup) => setup.setPaused(paused)))).includes(true);
}

function setupsOf(agent: string | undefined): Promise<Setup[]> {
  return Promise.all((agent === undefined ? AGENTS : [agentNamed(agent)]).map((each) => each.setup()));
}
