import type { Command } from "commander";
import { JSON_OPTION } from "../../base/output.ts";
import { collect } from "../input.ts";

const installer = () => import("../agents/install.ts");

export function register(program: Command): void {
  program
    .command("login")
    .description("save a gateway's address and your key, read from HOOKYARD_KEY or standard input")
    .argument("[url]", "the gateway (default: HOOKYARD_URL)")
    .action(async (url) => (await import("./login.ts")).login(url));

  program
    .command("logout")
    .description("forget the key that login saved; connected agents keep theirs")
    .action(async () => (await import("../agents/admin-key.ts")).logout());

  program
    .command("install")
    .description("connect an agent to the tenant's hooks, through a device on this machine")
    .argument("<agent>", "the agent to connect, such as claude-code")
    .option("--url <url>", "the gateway, if you are not logged in; the key is asked for, and not saved")
    .option("--settings <file>", "the file to write (default: your user settings, or with --cloud the project's)")
    .option("--cloud", "write forwarders to commit, which need no hookyard and read HOOKYARD_KEY")
    .option(
      "--fail-closed",
      "block every gate whose event cannot be judged, not only those with a hook that fails closed",
    )
    .option("--no-fail-closed", "undo --fail-closed")
    .option("--name <name>", "this machine's device name, when an admin key is to make its keys")
    .action(async (agent, options) => (await installer()).install(agent, options));

  program
    .command("uninstall")
    .description("take the forwarders out again, and stop the device")
    .argument("[agent]", "the agent to disconnect (default: all)")
    .option("--settings <file>", "only from this file (default: from all but those written with --cloud)")
    .option("--cloud", "from the project's settings")
    .action(async (agent, options) => (await installer()).uninstall(agent, options));

  program
    .command("pause")
    .description("stop forwarding this machine's events; needs no gateway")
    .action(async () => (await installer()).pause());

  program
    .command("resume")
    .description("forward this machine's events again; needs no gateway")
    .action(async () => (await installer()).resume());

  program
    .command("doctor")
    .description("check the path from the agent to the hooks, for the project in this directory")
    .option("--settings <file>", "a further settings file that you start the agent with (repeatable)", collect)
    .option(...JSON_OPTION)
    .action(async (options) => (await import("../agents/doctor.ts")).doctor(options));
}
