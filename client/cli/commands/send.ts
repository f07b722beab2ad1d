import { type Command, Option } from "commander";
import type { AgentName } from "../../../shared/protocol/agent.ts";
import { AGENT_NAMES } from "../../../shared/protocol/agent-names.ts";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { MAX_HOOK_TIMEOUT_MS } from "../../../shared/protocol/limits.ts";
import { Api } from "../../base/api.ts";
import { count, JSON_OPTION, type OutputOptions, printResult } from "../../base/output.ts";
import { readInput } from "../input.ts";
import { verdictOf } from "../verdict.ts";

interface SendOptions extends OutputOptions {
  event?: string;
  agent?: AgentName;
  device?: string;
}

export function register(program: Command): void {
  program
    .command("send")
    .description("send one event and print the verdict")
    .argument("<file>", "the event's JSON, or - for standard input")
    .option("--event <name>", "the event's name, if the file does not give it")
    .addOption(new Option("--agent <name>", "whose event it is (default: told from the file)").choices(AGENT_NAMES))
    .option("--device <name>", "with an admin key, send as this device (default: this machine's, if it has one)")
    .option(...JSON_OPTION)
    .action(send);
}

async function send(file: string, options: SendOptions): Promise<void> {
  const { readEventFile } = await import("../event-file.ts");
  const { agent, event, body } = readEventFile(file, await readInput(file), options);
  const api = new Api();
  const device = options.device ?? (await (await import("../../base/device-key.ts")).ownDeviceName(api));
  const reply = await api.request("POST", `/v1/events/${agent}/${encodeURIComponent(event)}`, {
    body,
    headers: device === undefined ? {} : { [HEADER.device]: device },
    timeoutMs: MAX_HOOK_TIMEOUT_MS,
  });

  const traceId = reply.headers[HEADER.traceId];
  const answer = reply.text === "" ? null : JSON.parse(reply.text);
  const { verdict, reason } = verdictOf(answer ?? {});
  const failedHooks = Number(reply.headers[HEADER.failedHooks] ?? 0);
  printResult(
    { agent, event, verdict, reason, answer, failedHooks, traceId },
    options,
    `Verdict:  ${verdict}`,
    ...(reason ? reason.split("\n").map((line, index) => (index === 0 ? "Reason:" : "").padEnd(10) + line) : []),
    ...(answer ? [`Answer:   ${reply.text}`] : []),
    ...(failedHooks > 0 ? [`Failed:   ${count(failedHooks, "hook")}. "hookyard traces ${traceId}" says why.`] : []),
    `Trace:    ${traceId ?? "none, since no hook is shown such an event"}`,
  );
}
