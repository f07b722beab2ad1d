import { type Command, Option } from "commander";
import type { Attempt, DeliverySummary } from "../../../shared/protocol/delivery.ts";
import {
  ATTEMPT_LABELS,
  accountOfRecovery,
  accountOfResend,
  accountOfRetry,
  deliveryLabels,
  holdReason,
} from "../../../shared/protocol/delivery-labels.ts";
import { HEALTH_LABELS } from "../../../shared/protocol/health-labels.ts";
import { Api } from "../../base/api.ts";
import { count, type OutputOptions, printResult, printTable, tableLines, warn } from "../../base/output.ts";
import { healthLines, labelsText, localTime } from "../format.ts";
import { integerBetween } from "../input.ts";
import { agentOption, moment, pick, subcommand } from "../options.ts";

interface Range extends OutputOptions {
  hook?: string;
  since?: string;
  until?: string;
}

interface ListOptions extends Range {
  status?: DeliverySummary["status"];
  event?: string;
  sender?: string;
  agent?: DeliverySummary["agent"];
  session?: string;
  sessionPrefix?: string;
  trace?: string;
  limit: number;
  cursor?: string;
}

export function register(program: Command): void {
  const deliveries = program.command("deliveries").description("inspect and repair non-blocking deliveries");

  subcommand(deliveries, "list", "list deliveries, newest first")
    .addOption(new Option("--status <status>", "only this status").choices(["pending", "succeeded", "skipped", "dead"]))
    .option("--hook <hook>", "only this hook's, by name or id")
    .option("--event <name>", "only this event")
    .option("--sender <name>", "only events from this device, or from key/KEY_ID")
    .addOption(agentOption())
    .option("--session <id>", "only this session")
    .option("--session-prefix <text>", "only sessions whose id starts so")
    .option("--trace <id>", "only the deliveries of this event")
    .option("--since <time>", "from this time or age, such as 2026-04-01T09:30 or 15m", moment)
    .option("--until <time>", "before this time or age", moment)
    .option("--limit <count>", "how many at most", integerBetween(1, 1000), 50)
    .option("--cursor <id>", "continue after this delivery")
    .action(list);
  subcommand(deliveries, "show <id>", "show a delivery and its attempts").action(show);
  subcommand(deliveries, "status", "show each hook's backlog, and gaps in the feed").action(status);
  subcommand(deliveries, "resend <id>", "send a delivery again, with the same id and body").action(resend);
  subcommand(deliveries, "recover", "resend every dead delivery, or those of one period or hook")
    .option("--since <time>", "from this time or age, such as 2026-04-01T09:30 or 15m", moment)
    .option("--until <time>", "before this time or age", moment)
    .option("--hook <hook>", "only this hook's, by name or id")
    .action(recover);
  subcommand(deliveries, "retry <hook>", "try a hook's pending deliveries now").action(retry);
  subcommand(deliveries, "pause <hook>", "keep a hook's events without sending them").action(
    switchHook("pause", "Paused"),
  );
  subcommand(deliveries, "resume <hook>", "send what a paused hook has kept").action(switchHook("resume", "Resumed"));
}

async function list({ json, hook, ...filters }: ListOptions): Promise<void> {
  const query = { ...filters, hook: hook && (await hookIdOf(hook)) };
  const { data, nextCursor } = await new Api().get("/v1/deliveries", { query });

  printTable(
    data,
    {
      id: ({ id }) => id,
      accepted: ({ acceptedAt }) => localTime(acceptedAt),
      hook: ({ hookName }) => hookName,
      event: ({ event }) => event,
      agent: ({ agent }) => agent,
      sender: ({ sender }) => sender,
      status: (delivery) => labelsText(deliveryLabels(delivery)),
      attempts: ({ attemptCount }) => attemptCount,
      last: ({ lastAttempt }) => lastAttempt && resultOf(lastAttempt),
    },
    { json, empty: "No deliveries." },
  );
  if (nextCursor) warn(`There are more: add --cursor ${nextCursor}`);
}

async function show(id: string, options: OutputOptions): Promise<void> {
  const delivery = await new Api().get("/v1/deliveries/:id", { param: { id } });
  const { attempts, nextAttemptAt, hold, result } = delivery;
  const next = nextAttemptAt ? `, next attempt at ${localTime(nextAttemptAt)}` : "";
  const columns = {
    at: ({ at }: Attempt) => localTime(at),
    ms: ({ durationMs }: Attempt) => durationMs,
    result: resultOf,
    response: ({ response }: Attempt) => response,
  };

  printResult(
    delivery,
    options,
    `Status:   ${labelsText(deliveryLabels(delivery))}${hold ? `. ${holdReason(hold)}` : next}`,
    `Hook:     ${delivery.hookName} (${delivery.hookId})`,
    `Event:    ${delivery.event} from ${delivery.agent}, ${count(delivery.payloadBytes, "byte")}, accepted at ${localTime(delivery.acceptedAt)}`,
    `Session:  ${delivery.sessionId} of ${delivery.sender}, sequence ${delivery.sequence}`,
    `Trace:    ${delivery.traceId}`,
    ...(result ? [`Command:  ${result.message ?? `exited with ${result.exitCode}`} ${result.stderr ?? ""}`] : []),
    "",
    ...(attempts.length > 0 ? tableLines(attempts, columns) : ["No attempt yet."]),
  );
}

function resultOf({ outcome, httpStatus, message }: Attempt): string {
  return message ?? (httpStatus === undefined ? ATTEMPT_LABELS[outcome].text : String(httpStatus));
}

async function status(options: OutputOptions): Promise<void> {
  const backlog = await new Api().get("/v1/backlog");
  const { pending, pendingBytes, dead, refused, hooks, gaps } = backlog;
  const table = tableLines(hooks, {
    id: ({ hookId }) => hookId,
    hook: ({ hookName }) => hookName,
    pending: (hook) => hook.pending,
    delivered: (hook) => hook.succeeded,
    dead: (hook) => hook.dead,
    health: ({ health }) => HEALTH_LABELS[health.state],
    "paused since": ({ paused }) => paused && localTime(paused.at),
    "rests until": ({ hold, backoffUntil }) =>
      hold === "backoff" && backoffUntil ? localTime(backoffUntil) : undefined,
  });

  printResult(
    backlog,
    options,
    `${pending} pending (${count(pendingBytes, "byte")}), ${dead} dead, ${refused} refused`,
    ...(hooks.length > 0 ? ["", ...table] : []),
    ...hooks.flatMap(({ hookName, health }) => healthLines(health).map((line) => `"${hookName}": ${line}`)),
    ...gaps.map(
      ({ from, to, events }) => `Gap: ${count(events, "event")} refused from ${localTime(from)} to ${localTime(to)}`,
    ),
  );
}

async function resend(id: string, options: OutputOptions): Promise<void> {
  const delivery = await new Api().post("/v1/deliveries/:id/resend", { param: { id } });
  printResult(delivery, options, accountOfResend(delivery).text);
}

async function recover({ since, until, hook, json }: Range): Promise<void> {
  const result = await new Api().post("/v1/deliveries/recover", {
    json: { since, until, hookId: hook && (await hookIdOf(hook)) },
  });
  printResult(result, { json }, accountOfRecovery(result).text);
}

async function retry(hook: string, options: OutputOptions): Promise<void> {
  const result = await new Api().post("/v1/hooks/:id/retry", { param: { id: await hookIdOf(hook) } });
  printResult(result, options, accountOfRetry(result).text);
}

function switchHook(action: "pause" | "resume", done: string): (id: string, options: OutputOptions) => Promise<void> {
  return async (id, options) => {
    const hook = await new Api().post(`/v1/hooks/:id/${action}`, { param: { id: await hookIdOf(id) } });
    const stillHeld = action === "resume" && hook.hold ? [holdReason(hook.hold)] : [];
    printResult(hook, options, `${done} "${hook.hookName}", with ${hook.pending} pending.`, ...stillHeld);
  };
}

/** An id is taken as it is, since a deleted hook and a device's hook have deliveries too. */
async function hookIdOf(wanted: string): Promise<string> {
  const hooks = await new Api().list("/v1/hooks");
  return hooks.some(({ name }) => name === wanted) ? pick(hooks, wanted, "hook").id : wanted;
}
