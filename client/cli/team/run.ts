import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { AGENT_TITLES } from "../../../shared/protocol/agent-names.ts";
import { messageOf } from "../../../shared/protocol/errors.ts";
import { connectAgents } from "../../agents/connect.ts";
import { AGENTS } from "../../agents/index.ts";
import { usePrivateFolder } from "../../agents/private-folder.ts";
import { connections } from "../../base/connections.ts";
import { beginJob, endJob, noteJobProcesses } from "../../base/device-control/job.ts";
import { awaitFolders, drainAndRemoveDevice, type Sender } from "../../base/device-control/set-up.ts";
import { hasCode } from "../../base/files.ts";
import { programsBeside } from "../../base/node-command.ts";
import { type OutputOptions, warn } from "../../base/output.ts";
import { trustPublisher } from "../../base/trusted-publishers.ts";
import { type HeldInvite, readInvite, redeem } from "../invite-token.ts";

const SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR2"] as const;
/** How long the gateway keeps the device of a job whose machine has vanished. */
const GRACE_SECONDS = 30 * 60;
const DRAIN_MS = 60_000;
/** The exit codes that a shell gives in these cases. */
const EXIT = { cannotRun: 126, notFound: 127, signalled: 128 };

/** The command starts only once it is guarded, and has the standard streams to itself. */
export async function run(words: string[], { url, json }: OutputOptions & { url?: string }): Promise<void> {
  const invite = takeInvite(url);
  const command = new JobCommand(words);
  const folder = beginJob();
  const handBacks: (() => void)[] = [];
  let sender: Sender | undefined;

  try {
    sender = await redeem(invite, { graceSeconds: GRACE_SECONDS });
    if (invite.publisher) trustPublisher(invite.tenantId, invite.publisher);
    // Those that are not here too, since a job may fetch its agent as it runs.
    for (const agent of AGENTS) handBacks.push(usePrivateFolder(agent, folder));
    await connect(sender);
    await requireFolders();
    // For the agent SDK. It also keeps a stronger key of the job's from the agent.
    process.exitCode = await command.run({ ...process.env, HOOKYARD_URL: sender.url, HOOKYARD_KEY: sender.key });
  } finally {
    for (const handBack of handBacks) orWarn(handBack);
    const delivered = await drain();
    if (delivered) await endJob(sender && { ...sender, name: sender.device });
    else warn("warning: The gateway does not have all of this job's events. Its device stays, and goes on trying.");
    if (json) warn(JSON.stringify({ device: sender?.device, exitCode: process.exitCode, delivered }));
  }
}

/** Neither the command nor a hook gets the invite, with which it could make more devices. */
function takeInvite(url = process.env.HOOKYARD_URL): HeldInvite {
  const token = process.env.HOOKYARD_INVITE;
  delete process.env.HOOKYARD_INVITE;
  if (url && token) return readInvite(url, token);
  throw new Error('Set HOOKYARD_URL to the gateway, and HOOKYARD_INVITE to a token from "hookyard invite --uses N".');
}

async function connect(sender: Sender): Promise<void> {
  const { failed, warnings } = await connectAgents(async () => sender, { agents: AGENTS, consent: async () => true });
  warn(...warnings.map((warning) => `warning: ${warning}`));
  if (failed.length === 0) return;
  throw new Error(
    `The command was not run, since ${failed.map((name) => AGENT_TITLES[name]).join(" and ")} would be unguarded.`,
  );
}

async function requireFolders(): Promise<void> {
  for (const connection of connections()) {
    const fault = await awaitFolders(connection);
    if (fault) throw new Error(`The command was not run, since the policy's scripts would not guard it. ${fault}`);
  }
}

function orWarn(handBack: () => void): void {
  try {
    handBack();
  } catch (error) {
    warn(`warning: Some of the agent's own files are not kept. ${messageOf(error)}`);
  }
}

async function drain(): Promise<boolean> {
  const [connection] = connections();
  if (!connection) return true;
  return drainAndRemoveDevice(connection, programsBeside(process.argv[1] as string), DRAIN_MS).catch((error) => {
    warn(`warning: ${messageOf(error)}`);
    return false;
  });
}

/** From its creation on, signals are the command's, and none ends this process before it has cleaned up. */
class JobCommand {
  #child: ChildProcess | undefined;
  #early: NodeJS.Signals | undefined;

  constructor(private readonly words: string[]) {
    for (const signal of SIGNALS) process.on(signal, () => this.#pass(signal));
  }

  /** Returns the exit code. */
  async run(env: NodeJS.ProcessEnv): Promise<number> {
    if (this.#early) return exitCodeOf(this.#early);
    const [program = "", ...args] = this.words;
    this.#child = spawn(program, args, { env, stdio: "inherit" });
    if (this.#child.pid) noteJobProcesses(process.pid, this.#child.pid);

    try {
      const [code, signal] = await once(this.#child, "exit");
      return code ?? exitCodeOf(signal);
    } catch (error) {
      const isMissing = hasCode(error, "ENOENT");
      warn(
        isMissing ? `error: There is no program ${program}.` : `error: Cannot run ${program} (${messageOf(error)}).`,
      );
      return isMissing ? EXIT.notFound : EXIT.cannotRun;
    }
  }

  #pass(signal: NodeJS.Signals): void {
    // A terminal sends these to the command too, and agents take a second one as an order to quit at once.
    const isFromKeyboard = isatty(0) && (signal === "SIGINT" || signal === "SIGQUIT");
    if (!this.#child) this.#early = signal;
    else if (!isFromKeyboard) this.#child.kill(signal);
  }
}

function exitCodeOf(signal: NodeJS.Signals): number {
  return EXIT.signalled + constants.signals[signal];
}
