import { once } from "node:events";
import { type Command, Option } from "commander";
import type { TraceFilter } from "../../../shared/protocol/activity.ts";
import { runLabel, runReason } from "../../../shared/protocol/labels.ts";
import type { Trace } from "../../../shared/protocol/trace.ts";
import { Api } from "../../base/api.ts";
import { JSON_OPTION, type OutputOptions, print, printResult, printTable } from "../../base/output.ts";
import {
  blockLines,
  duration,
  fieldLines,
  localTime,
  originText,
  subjectText,
  TRACE_COLUMNS,
  verdictText,
} from "../format.ts";
import { limitOption, moment, withTraceFilters } from "../options.ts";

interface TracesOptions extends TraceFilter, OutputOptions {
  limit: number;
  ndjson?: boolean;
}

type Run = Trace["hooks"][number];

/** This many hooks that did not run for one reason share an entry. */
const MIN_FOLDED = 3;

const EXAMPLES = `
Examples:
  hookyard traces --verdict block --since 1d
  hookyard traces --sender build-7 --since 30d --ndjson > last-month.ndjson`;

export function register(program: Command): void {
  withTraceFilters(program.command("traces"))
    .summary("list or export past events, or show one in full")
    .description("list past events, newest first, or show why each hook did or did not act on one")
    .argument("[id]", "a trace to show in full")
    .option("--since <time>", "from this time or age, such as 2026-04-01T09:30 or 15m", moment)
    .option("--until <time>", "before this time or age", moment)
    .addOption(limitOption())
    .option(...JSON_OPTION)
    .addOption(
      new Option("--ndjson", "export every match, with its payload, as one line of JSON each").conflicts("json"),
    )
    .addHelpText("after", EXAMPLES)
    .action((id: string | undefined, options: TracesOptions, command: Command) => {
      if (id !== undefined && options.ndjson)
        command.error("error: --ndjson exports a list. For one trace, use --json.");
      if (id !== undefined) return show(id, options);
      if (!options.ndjson) return list(options);
      return exportAll(command.getOptionValueSource("limit") === "default" ? { ...options, limit: Infinity } : options);
    });
}

/** It holds one page at a time, however long the export and however slow its reader. */
async function exportAll({ ndjson: _, limit, ...filter }: TracesOptions): Promise<void> {
  for await (const traces of new Api().pages("/v1/traces", { query: { ...filter, include: "payload" }, max: limit })) {
    print(...traces.map((trace) => JSON.stringify(trace)));
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
  }
}

async function list({ json, limit, ...filter }: TracesOptions): Promise<void> {
  const traces = await new Api().list("/v1/traces", { query: filter, max: limit });
  const empty =
    Object.keys(filter).length > 0 ? "No trace matches." : 'No traces yet. "hookyard send FILE" sends an event.';
  printTable(traces, TRACE_COLUMNS, { json, empty });
}

async function show(id: string, options: OutputOptions): Promise<void> {
  const trace = await new Api().get("/v1/traces/:id", { param: { id } });
  // Laying the text out, where parsing it would round big numbers and reorder keys.
  const { applyEdits, format } = await import("jsonc-parser");
  const indented = (json = ""): string => applyEdits(json, format(json, undefined, { insertSpaces: true, tabSize: 2 }));
  const payloadHeading = trace.payloadTruncated ? `Payload (the start of ${trace.payloadBytes} bytes)` : "Payload";

  printResult(
    trace,
    options,
    ...fieldLines({
      Trace: trace.id,
      Time: localTime(trace.at),
      Event: `${trace.event} (${trace.dialect})`,
      Subject: subjectText(trace),
      Agent: trace.nativeEvent ? `${trace.agent}, which sent it as ${trace.nativeEvent}` : trace.agent,
      Session: trace.sessionId,
      Sender: trace.sender,
      "Judged by": trace.judgedBy,
      Config: `version ${trace.configVersion}`,
      Verdict: `${verdictText(trace)}, after ${duration(trace.durationMs)}`,
      Reason: trace.reason,
    }),
    ...trace.notes.map((note) => `Note: ${note}`),
    "",
    trace.hooks.length === 0 ? `No hook is configured on ${trace.event}.` : "Hooks:",
    ...allHookLines(trace),
    "",
    ...blockLines(payloadHeading, indented(trace.payload)),
    ...blockLines("As the agent sent it", indented(trace.nativePayload)),
    ...blockLines("Rewritten", indented(trace.rewrittenPayload)),
    ...blockLines("Answer", indented(trace.answer)),
  );
}

/** Most of a pack's rules do not apply to any one event, and must not bury the hook that did. */
function allHookLines(trace: Trace): string[] {
  const idle = trace.hooks.filter(({ outcome, notes }) => outcome === "skipped" && !notes?.length);
  const groups = [...new Set(idle.map(runReason))]
    .map((reason) => ({ reason, hooks: idle.filter((hook) => runReason(hook) === reason) }))
    .filter(({ hooks }) => hooks.length >= MIN_FOLDED);
  const folded = new Set(groups.flatMap(({ hooks }) => hooks));

  return [
    ...trace.hooks.flatMap((hook) => (folded.has(hook) ? [] : hookLines(hook, trace))),
    ...groups.flatMap(({ reason, hooks }) => [
      `  ${hooks.length} hooks: Did not run`,
      `    ${reason}`,
      `    ${hooks.map(({ name }) => name).join(", ")}`,
    ]),
  ];
}

function hookLines(hook: Run, { verdict }: Trace): string[] {
  const facts = [
    hook.type,
    hook.mode,
    originText(hook.origin),
    duration(hook.durationMs),
    hook.cause,
    hook.deliveryId,
  ].filter(Boolean);
  return [
    `  ${hook.name}: ${runLabel(hook, verdict).text}  [${facts.join(", ")}]`,
    ...[runReason(hook), ...(hook.notes ?? [])].flatMap((line) => (line ? `    ${line}` : [])),
    ...blockLines("Reply", hook.reply, "    "),
    ...blockLines("Stderr", hook.stderr, "    "),
  ];
}
