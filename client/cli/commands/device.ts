import { type Command, Option } from "commander";
import { COVERAGES } from "../../../shared/protocol/coverage-labels.ts";
import { JSON_OPTION } from "../../base/output.ts";
import { collect } from "../input.ts";

const NAME_OPTION = ["--name <name>", "the device's name, when an admin key is to make or find its key"] as const;

export function register(program: Command): void {
  const device = program
    .command("device")
    .description("run hooks on this machine for a gateway")
    .option("--settings <file>", "a further settings file whose hooks to run (repeatable)", collect)
    .option("--root <dir>", "where the hooks of remote sessions run (default: the current directory)")
    .option("--lease <seconds>", "how long the hooks apply without a renewal: 60 to 3600 (default: 600)", Number)
    .option("--partial", "run the sound hooks of settings files that have faults")
    .option("--project-tools", "let the tenant's prompt and agent hooks read the project and the transcript")
    .option(...NAME_OPTION)
    .action(async (options) => (await import("../device/run.ts")).run(options));

  device
    .command("trust")
    .description("review the tenant's hooks that would run on this machine, and approve them")
    .option("--digest <digest...>", "approve these definitions without asking")
    .option("--plugin-root <dir>", "the plugin's directory, for the hooks that are approved now")
    .option("--option <key=value...>", "values for the plugin's options; a bare KEY takes that variable")
    .option("--list", "show the hooks and their digests, and approve nothing")
    .option(...JSON_OPTION)
    .action(async (_, command) => (await import("../device/trust.ts")).trust(command.optsWithGlobals()));

  device
    .command("untrust")
    .description("withdraw approvals")
    .argument("<digest...>")
    .action(async (digests) => (await import("../device/trust.ts")).untrust(digests));

  device
    .command("list")
    .description("list the tenant's machines and how each is covered, or with a machine's key its own")
    .addOption(new Option("--coverage <state>", "only the machines in this state").choices(COVERAGES))
    .option(...JSON_OPTION)
    .action(async (options) => (await import("../device/manage.ts")).list(options));

  device
    .command("release")
    .description("end a device's lease, so that its hooks stop applying")
    .argument("[name]", "the device (default: this machine's)")
    .action(async (name) => (await import("../device/manage.ts")).release(name));

  device
    .command("remove")
    .description("remove a machine from the team: revoke all of its keys, and end its lease")
    .argument("<name>", "the device")
    .option(...JSON_OPTION)
    .action(async (name, options) => (await import("../team/devices.ts")).remove(name, options));

  device
    .command("start")
    .description("start this machine's installed devices in the background, as the service does at login")
    .option(...JSON_OPTION)
    .action(async (options) => (await import("../team/devices.ts")).start(options));
}
