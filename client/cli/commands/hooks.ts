import type { Command } from "commander";
import { eventText } from "../../../shared/protocol/feed.ts";
import { HEALTH_LABELS } from "../../../shared/protocol/health-labels.ts";
import type { HookView, SavedHook } from "../../../shared/protocol/hook-input.ts";
import { Api } from "../../base/api.ts";
import { type Columns, type OutputOptions, printJson, printResult, printTable, warn } from "../../base/output.ts";
import { approvalLines } from "../approvals.ts";
import { withBundledSource, withBundledSources } from "../code/source-files.ts";
import { healthLines, originText, shorten } from "../format.ts";
import { readInput } from "../input.ts";
import { namesakeWarnings, patchOf, pick, subcommand } from "../options.ts";

const COLUMNS: Columns<HookView> = {
  id: ({ id }) => id,
  name: ({ name }) => shorten(name, 40),
  on: ({ enabled }) => (enabled ? "yes" : "no"),
  event: ({ event }) => shorten(eventText(event), 30),
  matcher: ({ matcher }) => (matcher ? shorten(matcher, 30) : undefined),
  mode: ({ mode }) => mode,
  type: ({ handler }) => handler.type,
  health: ({ health }) => HEALTH_LABELS[health.state],
  origin: ({ origin }) => originText(origin),
};

const HOOK = ["<hook>", "the hook's name or id"] as const;

const EXAMPLES = `
In FIELD=VALUE a dotted field nests, null removes a field, and a value that is
not JSON is text. Quote text that looks like JSON: name='"42"'.

Examples:
  hookyard hooks add name=guard event=PreToolUse matcher=Bash mode=shadow \\
    handler.type=http handler.url=https://policy.example.com/check
  hookyard hooks add name=check event=PreToolUse handler.type=code handler.source=@check.ts
  hookyard hooks add name=denials 'event=*' verdicts=block format=slack \\
    handler.type=http handler.url=https://hooks.slack.com/services/...
  hookyard hooks set guard mode=blocking timeoutMs=2000 matcher=null
  hookyard hooks order redact guard`;

export function register(program: Command): void {
  const hooks = program.command("hooks").description("list and change hooks").addHelpText("after", EXAMPLES);

  subcommand(hooks, "list", "list hooks in configured order")
    .option("--event <name>", "only the hooks on this event")
    .option("--source <name>", "only the hooks of this import")
    .option("--needs <what>", "only the hooks that use this: model, secret:NAME or mcp_server:NAME")
    .action(list);
  subcommand(hooks, "show", "print a hook as JSON")
    .argument(...HOOK)
    .action(async (wanted: string) => printJson(await find(new Api(), wanted)));
  subcommand(hooks, "add", "add a hook after the others")
    .argument("[field=value...]", "the hook's fields")
    .option("--file <file>", "read the hook as JSON from a file, or - for standard input")
    .option("--idempotency-key <key>", "make the command safe to repeat: the same key adds no second hook")
    .action(add);
  subcommand(hooks, "set", "change fields of a hook")
    .argument(...HOOK)
    .argument("<field=value...>", "null removes a field")
    .action(async (wanted: string, fields: string[], options: OutputOptions) =>
      change(wanted, await withBundledSource(hookFieldsOf(fields)), "Changed", options),
    );
  subcommand(hooks, "enable", "switch a hook on")
    .argument(...HOOK)
    .action((wanted: string, options: OutputOptions) => change(wanted, { enabled: true }, "Enabled", options));
  subcommand(hooks, "disable", "switch a hook off")
    .argument(...HOOK)
    .action((wanted: string, options: OutputOptions) => change(wanted, { enabled: false }, "Disabled", options));
  subcommand(hooks, "order", "put these hooks in this order, leaving the others where they are")
    .argument("<hook...>", "names or ids")
    .action(order);
  subcommand(hooks, "delete", "delete a hook")
    .argument(...HOOK)
    .action(remove);
}

async function list({
  json,
  ...query
}: OutputOptions & { event?: string; source?: string; needs?: string }): Promise<void> {
  const hooks = await new Api().list("/v1/hooks", { query });
  printTable(hooks, COLUMNS, {
    json,
    empty: 'No hooks. Add some with "hookyard import FILE" or "hookyard hooks add".',
  });
  if (json) return;
  for (const hook of hooks) warn(...warningsOf(hook).map((warning) => `Warning for "${hook.name}": ${warning}`));
}

async function add(
  fields: string[],
  options: OutputOptions & { file?: string; idempotencyKey?: string },
): Promise<void> {
  const { file, idempotencyKey } = options;
  if ((file === undefined) === (fields.length === 0))
    throw new Error("Give the hook either as FIELD=VALUE or with --file.");
  const body =
    file === undefined
      ? JSON.stringify(await withBundledSource(hookFieldsOf(fields)))
      : await withBundledSources(await readInput(file), file);
  const api = new Api();
  const earlier = options.json ? [] : await api.list("/v1/hooks");
  const hook = await api.post("/v1/hooks", {
    body,
    headers: idempotencyKey ? { "idempotency-key": idempotencyKey } : {},
  });
  report("Added", hook, options);
  warn(...namesakeWarnings(earlier, hook, "hook"));
}

/** A list of events, agents or verdicts can be written with commas, which spares the quotes of JSON. */
function hookFieldsOf(fields: string[]): Record<string, unknown> {
  const patch = patchOf(fields);
  const items = (list: string): string[] => list.split(",").map((item) => item.trim());
  if (typeof patch.agents === "string") patch.agents = items(patch.agents);
  if (typeof patch.verdicts === "string") patch.verdicts = items(patch.verdicts);
  if (typeof patch.event === "string" && patch.event.includes(",")) patch.event = items(patch.event);
  return patch;
}

async function change(
  wanted: string,
  patch: Record<string, unknown>,
  done: string,
  options: OutputOptions,
): Promise<void> {
  const api = new Api();
  const { id } = await find(api, wanted);
  report(done, await api.patch("/v1/hooks/:id", { param: { id }, json: patch }), options);
}

async function order(wanted: string[], options: OutputOptions): Promise<void> {
  const api = new Api();
  const hooks = await api.list("/v1/hooks");
  const ids = wanted.map((name) => pick(hooks, name, "hook").id);
  printTable((await api.post("/v1/hooks/reorder", { json: { ids } })).data, COLUMNS, options);
}

async function remove(wanted: string, options: OutputOptions): Promise<void> {
  const api = new Api();
  const { id, name } = await find(api, wanted);
  await api.delete("/v1/hooks/:id", { param: { id } });
  printResult({ id, deleted: true }, options, `Deleted the hook "${name}" (${id}).`);
}

async function find(api: Api, wanted: string): Promise<HookView> {
  return pick(await api.list("/v1/hooks"), wanted, "hook");
}

function report(done: string, hook: SavedHook, options: OutputOptions): void {
  const warnings = warningsOf(hook).map((warning) => `Warning: ${warning}`);
  printResult(
    hook,
    options,
    `${done} the hook "${hook.name}" (${hook.id}).`,
    ...warnings,
    ...approvalLines(hook.awaitingApproval),
  );
}

/** A hook's own switch is no cause for a warning, and a saved hook's approvals have lines of their own. */
function warningsOf({ enabled, health, warnings = [], awaitingApproval }: SavedHook): string[] {
  const problems = health.problems.filter(
    ({ state }) => !(state === "off" && !enabled) && !(state === "unapproved" && awaitingApproval),
  );
  return [...healthLines({ ...health, problems }), ...warnings];
}
