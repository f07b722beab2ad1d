import type { Command } from "commander";
import { Api } from "../../base/api.ts";
import { type OutputOptions, printResult } from "../../base/output.ts";
import { subcommand } from "../options.ts";

export function register(program: Command): void {
  const sessions = program
    .command("sessions")
    .description("erase what the gateway keeps of an agent's session")
    .addHelpText("after", "\nTo see a session first:\n  hookyard traces --session ID");

  subcommand(sessions, "delete", "erase a session's traces, deliveries, stored messages and state, for good")
    .argument("<id>", "the session_id of its events")
    .option("--sender <name>", "only the session of this device, or of key/KEY_ID")
    .option("--yes", "confirm it")
    .action(remove);
}

async function remove(id: string, options: OutputOptions & { sender?: string; yes?: boolean }): Promise<void> {
  const { sender } = options;
  const session = `the session "${id}"${sender === undefined ? "" : ` from ${sender}`}`;
  if (!options.yes) {
    throw new Error(`This would erase ${session}, with its pending deliveries. Add --yes to go ahead.`);
  }

  await new Api().delete("/v1/sessions/:sessionId", { param: { sessionId: id }, query: { sender } });
  printResult({ id, sender, deleted: true }, options, `Nothing of ${session} is kept any longer.`);
}
