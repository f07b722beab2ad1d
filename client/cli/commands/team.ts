import { type Command, InvalidArgumentError } from "commander";
import { INVITE_LIMITS } from "../../../shared/protocol/limits.ts";
import { ageInMs } from "../../../shared/util/age.ts";
import { JSON_OPTION } from "../../base/output.ts";
import { integerBetween } from "../input.ts";
import { subcommand } from "../options.ts";

const inviter = () => import("../team/invites.ts");

export function register(program: Command): void {
  program
    .command("invite")
    .description("make an invite, and print the command that joins with it")
    .argument("<name>", "whom it is for; their devices are named after it")
    .option("--uses <count>", "how many machines or CI jobs it admits", integerBetween(1, INVITE_LIMITS.uses), 1)
    .option("--expires <age>", "how long it stays open (default: 7d)", lifetimeInSeconds)
    .option("--publisher <fingerprint>", "whose signature its machines trust (default: this machine's publisher key)")
    .option(...JSON_OPTION)
    .action(async (name, options) => (await inviter()).invite(name, options));

  const invites = program.command("invites").description("list and revoke invites");
  subcommand(invites, "list", "list invites").action(async (options) => (await inviter()).list(options));
  subcommand(invites, "revoke", "revoke an invite; the machines that joined with it stay")
    .argument("<invite>", "its id or name")
    .action(async (wanted, options) => (await inviter()).revoke(wanted, options));

  program
    .command("join")
    .summary("join a team with an invite, and connect every agent")
    .description("join a team: get this machine's own keys, and connect every agent")
    .argument("<url>", "the gateway")
    .argument("[token]", "the invite (default: HOOKYARD_INVITE)")
    .option("--yes", "agree without being asked")
    .option("--no-service", "start the device with each session, and not at login")
    .option(...JSON_OPTION)
    .action(async (url, token, options) => (await import("../team/join.ts")).joinTeam(url, token, options));

  program
    .command("run")
    .summary("run a CI job's command under the team's policy")
    .description("run a CI job's command under a device of its own, from the invite in HOOKYARD_INVITE")
    .argument("<command...>", "the program and its arguments, after --")
    .option("--url <url>", "the gateway (default: HOOKYARD_URL)")
    .option("--json", "end with a line of JSON on standard error")
    .showHelpAfterError('Put -- before the command, as in: hookyard run -- claude -p "Fix the test"')
    .action(async (command, options) => (await import("../team/run.ts")).run(command, options));
}

function lifetimeInSeconds(text: string): number {
  const seconds = (ageInMs(text) ?? 0) / 1000;
  if (seconds > 0 && seconds <= INVITE_LIMITS.seconds) return seconds;
  throw new InvalidArgumentError(`Give an age such as 30m, 12h or 7d, up to ${INVITE_LIMITS.seconds / 86_400}d.`);
}
