import type { Command } from "commander";
import { JSON_OPTION } from "../../base/output.ts";
import { collect } from "../input.ts";

const installer = () => import("../agents/install.ts");
const pauser = () => import("../agents/pause.ts");

export function register(program: Command): void {
  program
    .command("install")
    .summary("put this machine's agents under the tenant's hooks")
    .description("connect this machine's agents to the tenant's hooks, through a device")
    .argument("[agent]", "claude-code, codex, gemini or copilot (default: each that is found; with --managed, all)")
    .option("--yes", "let Hookyard trust its own forwarders in Codex, without asking")
    .option("--managed", "as root: write the system-level files, which bind every user of the machine")
    .option("--url <url>", "the gateway, if you are not logged in; the key is asked for, and not saved")
    .option(
      "--settings <file>",
      "Claude Code's file to write (default: your user settings, or with --cloud the project's)",
    )
    .option("--cloud", "write Claude Code forwarders to commit, which need no hookyard and read HOOKYARD_KEY")
    .option(
      "--fail-closed",
      "block every gate whose event cannot be judged, not only those with a hook that fails closed",
    )
    .option("--no-fail-closed", "undo --fail-closed")
    .option("--name <name>", "this machine's device name, when an admin key is to make its keys")
    .option(...JSON_OPTION)
    .action(async (agent, options) => (await installer()).install(agent, options));

  program
    .command("uninstall")
    .description("take the forwarders out again, and stop the device")
    .argument("[agent]", "the agent to disconnect (default: all)")
    .option("--settings <file>", "only from this file (default: from all but those written with --cloud)")
    .option("--cloud", "from the project's settings")
    .option("--managed", "as root: from the system-level files")
    .option("--discard", "give up the events that the device cannot send now, and delete its keys at once")
    .option(...JSON_OPTION)
    .action(async (agent, options) => (await installer()).uninstall(agent, options));

  program
    .command("pause")
    .description("stop forwarding this machine's events; needs no gateway")
    .option(...JSON_OPTION)
    .action(async (options) => (await pauser()).pause(options));

  program
    .command("resume")
    .description("forward this machine's events again; needs no gateway")
    .option(...JSON_OPTION)
    .action(async (options) => (await pauser()).resume(options));

  program
    .command("doctor")
    .summary("check the path from each agent to the hooks")
    .description("check the path from each agent to the hooks, for the project in this directory")
    .option("--settings <file>", "a further settings file that you start Claude Code with (repeatable)", collect)
    .option(...JSON_OPTION)
    .action(async (options) => (await import("../agents/doctor.ts")).doctor(options));

  program
    .command("login")
    .summary("save a gateway's address and your key")
    .description("save a gateway's address and your key, read from HOOKYARD_KEY or standard input")
    .argument("[url]", "the gateway (default: HOOKYARD_URL)")
    .action(async (url) => (await import("./login.ts")).login(url));

  program
    .command("logout")
    .description("forget the key that login saved; connected agents keep theirs")
    .action(async () => (await import("../agents/admin-key.ts")).logout());
}
