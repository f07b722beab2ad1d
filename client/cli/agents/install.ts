import { messageOf } from "../../../shared/protocol/errors.ts";
import type { Agent, InstallOptions, InstallTarget, Uninstalled } from "../../agents/agent.ts";
import { connectAgents } from "../../agents/connect.ts";
import { AGENTS, agentNamed } from "../../agents/index.ts";
import { isPresent } from "../../agents/presence.ts";
import { isManaged } from "../../agents/script/managed.ts";
import { uninstallManaged } from "../../agents/script/managed-setup.ts";
import { removeRecords } from "../../agents/session-records.ts";
import { type Connection, type ConnectionRef, connectionId, connections } from "../../base/connections.ts";
import { tearDownDevice } from "../../base/device-control/set-up.ts";
import { removeService } from "../../base/device-control/user-service.ts";
import { programsBeside } from "../../base/node-command.ts";
import { type OutputOptions, printResult, warn } from "../../base/output.ts";
import { confirm } from "../prompt.ts";
import { keepMachineLogin, savedAdminKey } from "./admin-key.ts";
import { type KeyOptions, senderFor } from "./ingest-key.ts";
import { manage } from "./managed.ts";

type Target = InstallTarget & OutputOptions & { managed?: boolean };

export async function install(
  agent: string | undefined,
  { name, url, yes = false, ...options }: Omit<InstallOptions, "consent"> & Target & KeyOptions & { yes?: boolean },
): Promise<void> {
  const named = namedBy(agent, options);
  if (options.managed) return manage(named ?? AGENTS, { ...options, url });
  if (!named && !AGENTS.some(isPresent)) {
    throw new Error(`No agent was found on this machine. Name one of ${AGENTS.map((each) => each.name).join(", ")}.`);
  }

  const { lines, ...result } = await connectAgents((request) => senderFor(request, { name, url }), {
    ...options,
    agents: named,
    consent: async (question) => yes || (process.stdin.isTTY === true && confirm(question)),
  });
  if (!options.cloud) {
    // The agents may have served another tenant until now.
    lines.push(...(await disconnectUnused()));
    keepMachineLogin();
    const exposed = await savedAdminKey();
    if (exposed) lines.push(`${exposed.what} ${exposed.fix}`);
  }
  printResult(result, options, ...lines);
  warn(...result.warnings.map((warning) => `warning: ${warning}`));
  if (result.failed.length > 0) process.exitCode = 1;
}

export async function uninstall(agent: string | undefined, options: Target & { discard?: boolean }): Promise<void> {
  const named = namedBy(agent, options);
  const results: Uninstalled[] = [];
  const faults: string[] = [];
  for (const { wiring, setup } of named ?? AGENTS) {
    try {
      results.push(options.managed ? uninstallManaged(wiring) : (await setup()).uninstall(options));
    } catch (error) {
      faults.push(messageOf(error));
    }
  }

  const cleaned = results.flatMap((result) => result.cleaned);
  const lines = cleaned.map((file) => `Removed the forwarders from ${file}.`);
  if (cleaned.length === 0 && faults.length === 0) {
    lines.push(`There are no forwarders in ${results.flatMap(({ files }) => files).join(" or ")}.`);
  }
  if (!options.managed) {
    // With no agent named, the user is leaving the tenant, so even a device that managed forwarders call is stopped.
    lines.push(...(await disconnect(named ? isNeeded : isUsed, options.discard)));
    if (!connections().some(isNeeded)) removeRecords();
  }
  if (!named && AGENTS.some(({ wiring }) => isManaged(wiring))) {
    lines.push("The forwarders that an administrator installed stay, and block you until you join again.");
  }
  printResult(
    { cleaned, devicesLeft: connections().map(({ url, leaving = false }) => ({ url, leaving })) },
    options,
    ...lines,
  );
  if (faults.length > 0) throw new Error(faults.join(" "));
}

/** Stops each device that no agent calls, and the service with the last of them. Returns lines for the user. */
export function disconnectUnused(spared?: ConnectionRef): Promise<string[]> {
  return disconnect((each) => (spared !== undefined && connectionId(each) === connectionId(spared)) || isNeeded(each));
}

async function disconnect(stays: (connection: Connection) => boolean, discard = false): Promise<string[]> {
  const lines: string[] = [];
  for (const connection of connections().filter((each) => !stays(each))) {
    const isEmpty = await tearDownDevice(connection, programsBeside(process.argv[1] as string), discard);
    const device = `device for ${connection.url}`;
    if (isEmpty) lines.push(`Stopped the ${device}.`);
    else if (discard) lines.push(`Stopped the ${device}, and discarded the events that it had not sent.`);
    else {
      lines.push(
        `The ${device} still holds events. It stops once it has sent them, and deletes its keys.`,
        'After a restart, run "hookyard uninstall" again. To give the events up, add --discard.',
      );
    }
  }
  const service = connections().some(stays) ? undefined : removeService();
  return service ? [...lines, `Removed the service ${service}.`] : lines;
}

function isUsed(connection: Connection): boolean {
  return AGENTS.some((agent) => agent.uses(connection));
}

function isNeeded(connection: Connection): boolean {
  return isUsed(connection) || (!connection.leaving && AGENTS.some(({ wiring }) => isManaged(wiring, connection)));
}

/**
 * The agents that the arguments select, or nothing for all. `--settings` and `--cloud` imply the agent that takes them.
 */
function namedBy(name: string | undefined, { settings, cloud, managed }: Target): Agent[] | undefined {
  const named = name === undefined ? undefined : [agentNamed(name)];
  if (settings === undefined && !cloud) return named;
  if (managed) throw new Error("--managed writes each agent's system-level file. Leave out --settings and --cloud.");

  const able = (named ?? AGENTS).filter(({ hasChoiceOfFile }) => hasChoiceOfFile);
  if (able.length === 0) throw new Error(`${name} has one place for forwarders. Leave out --settings and --cloud.`);
  return able;
}
