import type { Command } from "commander";
import type { StoredMessageSummary } from "../../../shared/protocol/inbound.ts";
import { Api } from "../../base/api.ts";
import { type Columns, JSON_OPTION, type OutputOptions, printTable } from "../../base/output.ts";
import { localTime } from "../format.ts";
import { limitOption } from "../options.ts";

interface MessagesOptions extends OutputOptions {
  source?: string;
  text?: string;
  limit: number;
}

const COLUMNS: Columns<StoredMessageSummary> = {
  id: ({ id }) => id,
  time: ({ at }) => localTime(at),
  source: ({ source }) => source,
  message: ({ excerpt }) => excerpt,
};

export function register(program: Command): void {
  program
    .command("messages")
    .summary("list the inbound messages that were stored")
    .description("list the inbound messages that the pre-processor stored, newest first")
    .option("--source <name>", "only messages from this channel")
    .option("--text <text>", "only messages that hold this text")
    .addOption(limitOption())
    .option(...JSON_OPTION)
    .action(list);
}

async function list({ json, limit, ...query }: MessagesOptions): Promise<void> {
  const messages = await new Api().list("/v1/inbound/messages", { query, max: limit });
  printTable(messages, COLUMNS, { json, empty: "No stored messages." });
}
