import type { Command } from "commander";
import { Api } from "../../base/api.ts";
import { JSON_OPTION, type OutputOptions, printResult } from "../../base/output.ts";

export function register(program: Command): void {
  program
    .command("console")
    .summary("print a link that signs in to the console")
    .description("print a link that signs in to the console, once, within ten minutes")
    .option(...JSON_OPTION)
    .action(printLink);
}

/** The ticket is in the fragment, which a browser sends to no server. */
export async function signInLink(api: Api): Promise<string> {
  const { ticket } = await api.post("/v1/tickets");
  return `${api.profile.url}/console/#ticket=${ticket}`;
}

async function printLink(options: OutputOptions): Promise<void> {
  const url = await signInLink(new Api());
  printResult({ url }, options, url);
}
