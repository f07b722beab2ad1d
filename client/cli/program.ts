import { Command } from "commander";
import { description, version } from "../../package.json";
import * as agents from "./commands/agents.ts";
import * as alerts from "./commands/alerts.ts";
import * as backtest from "./commands/backtest.ts";
import * as consoleLink from "./commands/console.ts";
import * as deliveries from "./commands/deliveries.ts";
import * as device from "./commands/device.ts";
import * as except from "./commands/except.ts";
import * as explain from "./commands/explain.ts";
import * as hooks from "./commands/hooks.ts";
import * as importHooks from "./commands/import.ts";
import * as keys from "./commands/keys.ts";
import * as messages from "./commands/messages.ts";
import * as packs from "./commands/packs.ts";
import * as publish from "./commands/publish.ts";
import * as secrets from "./commands/secrets.ts";
import * as send from "./commands/send.ts";
import * as serve from "./commands/serve.ts";
import * as sessions from "./commands/sessions.ts";
import * as settings from "./commands/settings.ts";
import * as shadow from "./commands/shadow.ts";
import * as stats from "./commands/stats.ts";
import * as tail from "./commands/tail.ts";
import * as team from "./commands/team.ts";
import * as tenants from "./commands/tenants.ts";
import * as traces from "./commands/traces.ts";
import * as versions from "./commands/versions.ts";
import { refuseUnknownSubcommands } from "./options.ts";

// Every command pays for what these files import, so each loads its libraries inside its action.
const COMMANDS_BY_JOB = {
  "Protect this machine:": [agents, device],
  "Write policy:": [packs, hooks, importHooks, except, secrets, settings],
  "Test a hook:": [send, explain, backtest, shadow],
  "Roll out to a team:": [publish, team, keys, versions],
  "See what happened:": [consoleLink, tail, traces, stats, alerts, deliveries, messages, sessions],
  "Host a gateway:": [serve, tenants],
};

const HELP = `
To begin, leave "hookyard serve" running, and in another terminal run:
  hookyard packs add starter
  hookyard install
With an invite from your team, run only the "hookyard join" line that you got.

Environment:
  HOOKYARD_URL, HOOKYARD_KEY  the gateway and the key, in place of what serve or
                              login saved; a saved key goes only to its own URL
  HOOKYARD_HOME               where Hookyard keeps files (default: ~/.hookyard)
  HTTPS_PROXY, HTTP_PROXY     an outbound proxy, which must allow CONNECT
  NO_PROXY                    hosts, host:port or ranges to reach directly, as
                              loopback always is

A command exits with 1 on an error. A denial and an empty list are not errors.
Tables give local time, and --json gives UTC.`;

/** Every command, under the heading that `--help` and the manual list it by. */
export function createProgram(): Command {
  const program = new Command("hookyard").description(description).version(version).addHelpText("after", HELP);

  for (const [job, modules] of Object.entries(COMMANDS_BY_JOB)) {
    program.commandsGroup(job);
    for (const { register } of modules) register(program);
  }
  program.commandsGroup("More:").helpCommand("help [command]", "show a command's arguments and options");
  for (const group of program.commands) if (group.commands.length > 0) refuseUnknownSubcommands(group);

  // Last, or the subcommands would inherit it, and their help would not show their arguments.
  return program.configureHelp({ subcommandTerm: (command) => command.name() });
}
