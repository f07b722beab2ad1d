import * as z from "zod";
import { findingsOf, jsonPath } from "../../../protocol/errors.ts";
import { ConfigurableHandlerSchemas, unknownTypeMessage } from "../../../protocol/handler.ts";
import { type HookDefinition, HookDefinitionSchema } from "../../../protocol/hook.ts";
import { MAX_HOOK_TIMEOUT_MS } from "../../../protocol/limits.ts";
import { isObject } from "../../../util/json/raw.ts";
import { clip } from "../../../util/text.ts";
import type { ClaudeCodeRow } from "../../formats/claude-code/events.ts";
import { isInstalled, postsToGateway } from "../../formats/claude-code/forwarder.ts";
import { checkHook } from "../../policy/hooks.ts";
import type { Entry } from "./entry.ts";
import { probableMistakes } from "./mistakes.ts";
import { nameOf } from "./names.ts";
import type { Owner } from "./owner.ts";
import type { Path, Report } from "./report.ts";

/** A hook, and where its handler stands in the file. */
export interface Place {
  owner: Owner;
  row: ClaudeCodeRow;
  matcher?: string;
  path: Path;
}

/** A file keeps these in the handler. Hookyard keeps them on the hook. */
const CommonFieldsSchema = HookDefinitionSchema.pick({ name: true, if: true, onFailure: true, once: true })
  .partial()
  .extend({
    timeout: z.number("Expected a number of seconds").positive("Expected more than 0 seconds").optional(),
    statusMessage: z.string().optional(),
  })
  .strip();

const MAX_STATUS_MESSAGE_CHARS = 500;
const MAX_TIMEOUT_SECONDS = MAX_HOOK_TIMEOUT_MS / 1000;
const SUSPECT_TIMEOUT_SECONDS = 1000;

/** Returns nothing for a handler that has a fault, that Claude Code would never run, or that is a forwarder. */
export function readHandler(written: unknown, place: Place, report: Report): Entry | undefined {
  const { row, path } = place;
  // Every connected agent's file has these, and there is nothing to mend.
  if (isInstalled(written)) return undefined;
  if (postsToGateway(written)) {
    report.warn(path, "Skipped. This handler forwards events to a gateway, and as a hook it would loop.");
    return undefined;
  }

  const definition = parseHandler(written, place, report);
  if (!definition) return undefined;

  const skip = skipOf(definition, row);
  if (skip) {
    report.warn([...path, skip.field], `Skipped. ${skip.message}`);
    return undefined;
  }

  const findings = checkHook(definition);
  for (const { path: field, message } of findings) {
    // A rule that never matches makes the client pass over its handler and run the rest.
    if (field === "if") report.warn([...path, "if"], `Skipped. ${message}`);
    else report.faultOnce({ path: pathInFile(jsonPath(path), field), message });
  }
  if (findings.length > 0) return undefined;

  for (const { field, message } of probableMistakes(definition, row)) report.warn([...path, ...field], message);
  return { path, definition };
}

/** Where a hook's field, such as `handler.url` or `matcher`, is written, given the path of its handler. */
export function pathInFile(handlerPath: string, field: string): string {
  if (field === "matcher") return handlerPath.replace(/hooks\[\d+\]$/, "matcher");
  if (field === "timeoutMs") return `${handlerPath}.timeout`;
  return field.startsWith("handler.") ? handlerPath + field.slice("handler".length) : handlerPath;
}

function parseHandler(
  written: unknown,
  { owner, row, matcher, path }: Place,
  report: Report,
): HookDefinition | undefined {
  if (!isObject(written)) {
    report.fault(path, 'Expected a handler, such as {"type": "command", "command": "..."}.');
    return undefined;
  }
  const schema = ConfigurableHandlerSchemas.find(({ shape }) => shape.type.value === written.type);
  if (!schema) {
    const advice = written.type === "callback" ? " A callback is a function: register it with hookyard/device." : "";
    report.fault([...path, "type"], unknownTypeMessage(written) + advice);
    return undefined;
  }

  const fields = report.known(written, Object.keys({ ...schema.shape, ...CommonFieldsSchema.shape }), path);
  const handler = schema.strip().safeParse(fields);
  const common = CommonFieldsSchema.safeParse(fields);
  for (const { error } of [handler, common]) if (error) report.faults.push(...findingsOf(error, path));
  if (!handler.success || !common.success) return undefined;

  const { name, if: rule, timeout, onFailure, once, statusMessage } = common.data;
  if (once && owner.kind !== "skill") {
    report.warn([...path, "once"], "Ignored, as Claude Code ignores it outside a skill: the hook keeps running.");
  }
  // What ends for an agent is not the session's turn, and Claude Code makes the same change.
  const event = owner.kind === "agent" && row.name === "Stop" ? "SubagentStop" : row.name;
  return {
    name: name ?? nameOf(event, handler.data),
    event,
    ...(owner.kind === "agent" && { subagent: owner.name }),
    ...(owner.kind === "skill" && once && { once }),
    ...(matcher && { matcher }),
    ...(rule && { if: rule }),
    ...(timeout && { timeoutMs: timeoutMsOf(timeout, [...path, "timeout"], report) }),
    ...(onFailure && { onFailure }),
    ...(statusMessage && { statusMessage: clip(statusMessage, MAX_STATUS_MESSAGE_CHARS) }),
    handler: handler.data,
  };
}

function timeoutMsOf(seconds: number, path: Path, report: Report): number {
  if (seconds >= SUSPECT_TIMEOUT_SECONDS) {
    const clamped = seconds > MAX_TIMEOUT_SECONDS ? ` It is lowered to the limit of ${MAX_TIMEOUT_SECONDS} s.` : "";
    report.warn(path, `A timeout is in seconds. If you meant ${seconds} ms, write ${seconds / 1000}.${clamped}`);
  }
  return Math.max(1, Math.round(Math.min(seconds, MAX_TIMEOUT_SECONDS) * 1000));
}

function skipOf(hook: HookDefinition, row: ClaudeCodeRow): { field: string; message: string } | undefined {
  const { type } = hook.handler;
  if (row.refusesHandlers.includes(type) || (type === "http" && row.clientSkipsHttp)) {
    return { field: "type", message: `Claude Code runs no ${type} handler on ${row.name}. Use a command.` };
  }
  if (hook.if !== undefined && !row.filters.includes("if")) {
    return { field: "if", message: `Only tool events read "if", and on ${row.name} a handler with one never runs.` };
  }
  return undefined;
}
