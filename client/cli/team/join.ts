import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isLoopbackUrl } from "../../../shared/core/network/address.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import { inviteRefusal } from "../../../shared/protocol/invite-refusal.ts";
import { connectAgents } from "../../agents/connect.ts";
import { AGENTS } from "../../agents/index.ts";
import { isPresent } from "../../agents/presence.ts";
import { Api } from "../../base/api.ts";
import { connectionId, connectionPath, readConnection } from "../../base/connections.ts";
import { awaitFolders, type Sender, setUpDevice } from "../../base/device-control/set-up.ts";
import { installService } from "../../base/device-control/user-service.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import { programsBeside } from "../../base/node-command.ts";
import { type OutputOptions, print, printResult, warn } from "../../base/output.ts";
import { homePath } from "../../base/profile.ts";
import { trustedPublishers, trustPublisher } from "../../base/trusted-publishers.ts";
import { keepMachineLogin } from "../agents/admin-key.ts";
import { disconnectUnused } from "../agents/install.ts";
import { apiOf, type HeldInvite, readInvite, redeem } from "../invite-token.ts";
import { confirm } from "../prompt.ts";

interface JoinOptions extends OutputOptions {
  yes?: boolean;
  service: boolean;
}

export async function joinTeam(address: string, token: string | undefined, options: JoinOptions): Promise<void> {
  if (address.startsWith("hy_")) throw new Error("The gateway's URL comes first: hookyard join URL TOKEN");
  const given = token ?? process.env.HOOKYARD_INVITE;
  if (!given) throw new Error("Give the invite's token after the URL, or set HOOKYARD_INVITE.");
  const invite = readInvite(address, given);

  const id = digestOf(invite.secret);
  // Kept until the end, so that after a failure the same command gets the same device, even from a spent invite.
  const attemptFile = homePath("joining", id);
  const usedFile = join(connectionPath(invite, "invites"), id);
  const [unfinished, wasUsedHere] = [readFileIfPresent(attemptFile), existsSync(usedFile)];
  const member = await existingMember(invite);
  const { tenant, invite: offer } = await apiOf(invite).get("/v1/join");
  if (offer.state !== "open" && !unfinished && !(member && wasUsedHere)) throw new Error(inviteRefusal(offer.state));
  // A setup script that runs an old token again must not bring back a publisher who has since been withdrawn.
  const keepsTrust = wasUsedHere && trustedPublishers(invite.tenantId).fingerprints.length > 0;
  const publisher = keepsTrust ? undefined : invite.publisher;

  (options.json ? warn : print)(...terms(tenant.name, { ...invite, publisher }, options));
  if (!options.yes && !(await confirm("Join?"))) {
    throw new Error("Nothing was changed. To join without being asked, add --yes.");
  }

  const attempt = unfinished ?? randomUUID();
  writePrivateFile(attemptFile, attempt);
  const sender = member ?? (await redeem(invite, { attempt }));
  try {
    if (publisher) trustPublisher(invite.tenantId, publisher);
    await connect(sender, { ...options, isNew: !member });
  } catch (cause) {
    throw new Error(`${messageOf(cause)} Mend that, and run the same command again: the invite still works here.`, {
      cause,
    });
  }
  writePrivateFile(usedFile, "");
  rmSync(attemptFile, { force: true });
}

/** A machine that has joined keeps its name and keys for as long as the gateway takes them, and spends no invite. */
async function existingMember(invite: HeldInvite): Promise<Sender | undefined> {
  const { url } = invite;
  const { name: device, ingestKey, deviceKey } = readConnection(connectionId(invite)) ?? {};
  if (!ingestKey || !deviceKey) return undefined;

  const [me, asDevice] = await Promise.all([ingestKey, deviceKey].map((key) => new Api({ url, key }).whoAmI()));
  return me && asDevice && { url, tenant: { ...me.tenant, id: invite.tenantId }, device, key: ingestKey, deviceKey };
}

function terms(tenantName: string, { url, publisher }: HeldInvite, { service }: JoinOptions): string[] {
  const agents = AGENTS.filter(isPresent).map(({ name }) => name);
  const points = [
    "Your agents' prompts, tool calls and results go to this tenant, whose admins can read them.",
    "Its admins can allow, block and rewrite tool calls, and switch hooks off. That needs no signature.",
    publisher &&
      `Scripts that the publisher ${publisher} signs for this tenant run here as you, with no further question. ` +
        "So do those of the publishers that it adds.",
    "Any other command needs your approval.",
    agents.length > 0 && `Hookyard adds its forwarders to ${agents.join(", ")}, and approves them there in your name.`,
    service && "The device, which judges the events on this machine, starts when you log in.",
    url.startsWith("http:") &&
      !isLoopbackUrl(url) &&
      "The address is not https, so events and keys travel unencrypted.",
  ];
  return [
    `You are about to join "${tenantName}" at ${url}.`,
    ...points.flatMap((point) => (point ? `  - ${point}` : [])),
    '"hookyard uninstall" undoes it.',
  ];
}

async function connect(sender: Sender, options: JoinOptions & { isNew: boolean }): Promise<void> {
  const command = process.argv[1] as string;
  const { url, tenant, device } = sender;
  const { connection } = await setUpDevice(sender, programsBeside(command));
  keepMachineLogin();
  const { agents, failed, warnings } = await connectAgents(async () => sender, { consent: async () => true });
  // The agents may have served another tenant until now.
  const stopped = await disconnectUnused(connection);
  const service = options.service ? installService(command) : undefined;
  // A device that was running may still report a fault that this invite's publisher has just mended.
  const policyFault = options.isNew ? await awaitFolders(connection) : undefined;
  if (policyFault) warnings.push(`${policyFault} Its scripts do not guard this machine yet, so tell an admin.`);

  const { fingerprints: publishers } = trustedPublishers(tenant.id);
  warn(...[...warnings, ...(service?.warnings ?? [])].map((warning) => `warning: ${warning}`));
  printResult(
    { url, tenant, device, agents, failed, publishers, policyFault, service: service?.file },
    options,
    ...stopped,
    `Joined "${tenant.name}" as the device ${device}.`,
    ...(agents.length > 0 ? [`Connected ${agents.join(", ")}. Restart the sessions that are open.`] : []),
    ...(agents.length + failed.length === 0 ? ['No agent was found. Once you have one, run "hookyard install".'] : []),
    ...(service?.file ? [`The service is ${service.file}.`] : []),
  );
  if (failed.length > 0) throw new Error(`Not connected: ${failed.join(", ")}.`);
}
