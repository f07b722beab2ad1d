import type { Command } from "commander";
import { JSON_OPTION } from "../../base/output.ts";
import { collect } from "../input.ts";
import { moment, subcommand } from "../options.ts";

const FOLDER = ["<dir>", "a folder with hooks.json or hooks/hooks.json, such as a Claude Code plugin"] as const;
const OPTION = ["--option <key=value>", "a value for one of a plugin's options; can be repeated"] as const;
const YES = ["--yes", "do not ask"] as const;

const publisherCommands = () => import("../publish/publisher-commands.ts");

export function register(program: Command): void {
  program
    .command("apply")
    .description("test a policy folder, sign it and publish it as one version")
    .argument(...FOLDER)
    .option("--name <name>", "what to publish it as (default: the plugin's name, or the folder's)")
    .option(...OPTION, collect)
    .option("--dry-run", "show the difference and a backtest, and change nothing")
    .option("--since <time>", "how far back the backtest looks, such as 2d", moment)
    .option(...JSON_OPTION)
    .action(async (directory, options) => (await import("../publish/apply.ts")).applyCommand(directory, options));

  program
    .command("test")
    .description("run a policy folder's tests against its hooks, with no gateway")
    .argument(...FOLDER)
    .option(...OPTION, collect)
    .option(...JSON_OPTION)
    .action(async (directory, options) => (await import("../publish/test.ts")).testCommand(directory, options));

  const group = program.command("publishers").description("manage whose signature lets commands run on machines");
  subcommand(group, "list", "list the tenant's publishers").action(async (options) =>
    (await publisherCommands()).list(options),
  );
  subcommand(group, "key", "print the fingerprint of your key, which is made on first use")
    .option("--new", "make a key for CI instead, and print it")
    .action(async (options) => (await publisherCommands()).showKey(options));
  subcommand(group, "add", "let another key publish")
    .argument("<fingerprint>", 'from "hookyard publishers key"')
    .argument("<name>", "whose it is")
    .option(...YES)
    .action(async (fingerprint, name, options) => (await publisherCommands()).add(fingerprint, name, options));
  subcommand(group, "withdraw", "stop a key from publishing")
    .argument("<publisher>", "its name or fingerprint")
    .option(...YES)
    .action(async (publisher, options) => (await publisherCommands()).withdraw(publisher, options));
  subcommand(group, "confirm", "sign the list as it is, so that the machines which you invite trust all on it")
    .option(...YES)
    .action(async (options) => (await publisherCommands()).confirmList(options));
  subcommand(group, "trust", "let this machine run what a publisher signs, without joining")
    .argument("<fingerprint>", 'from "hookyard publishers key"')
    .option("--tenant <id>", "the tenant, if this machine is not connected to just one")
    .action(async (fingerprint, options) => (await publisherCommands()).trust(fingerprint, options));
  subcommand(group, "reset", "make your key the only publisher, after every publisher's key was lost")
    .option(...YES)
    .action(async (options) => (await publisherCommands()).reset(options));
}
