import type { CodeHandler } from "../../../protocol/code.ts";
import type { JsonDocument } from "../../../protocol/document.ts";
import type { Finding } from "../../../protocol/errors.ts";
import { MAX_BODY_BYTES } from "../../../protocol/limits.ts";
import { failed } from "../../../protocol/outcome.ts";
import { REDACTED } from "../../../protocol/redacted.ts";
import type { SessionFacts } from "../../../protocol/session.ts";
import { cached } from "../../../util/cached.ts";
import { fnv1a } from "../../../util/fnv.ts";
import type { HandlerResult } from "../../engine/call.ts";
import type { EventRow } from "../../formats/format.ts";
import type { Host, Limits } from "../../sandbox/engine.ts";
import type { Job, Outcome, Sandbox } from "../../sandbox/sandbox.ts";
import { sceneOf } from "../rule/scene.ts";
import { failureOf, refusalOf } from "./faults.ts";
import { withKeyOrderOf } from "./key-order.ts";

/** All that a code hook's result depends on, besides its source. */
export interface CodeEvent {
  tenantId: string;
  payload: JsonDocument;
  row: EventRow;
  facts: SessionFacts;
  receivedAtMs: number;
  /** For an event from a trace. It is called if the hook reads a text in which a secret was masked. */
  onMaskRead?: (() => void) | undefined;
}

const MIB = 1024 * 1024;
/** @limit Hooks: A code hook's fuel, in steps of the engine, plus 100 for each byte of the event */
const BASE_FUEL = 10_000_000;
/** @limit Hooks: A code hook's memory, plus five times the size of the event */
const BASE_MEMORY_BYTES = 16 * MIB;
const BASE_LIMITS: Limits = { fuel: BASE_FUEL, memoryBytes: BASE_MEMORY_BYTES };
/** Enough to read and search the largest event. Text beyond Latin-1 takes two bytes a character, so a copy may not fit. */
const LIMITS_PER_EVENT_BYTE: Limits = { fuel: 100, memoryBytes: 5 };
const COMPILE_FUEL_PER_CHAR = 300;
/** One write can save a thousand hooks. A top level that needs more than this is left to its first event. */
const TRIAL_FUEL = 300_000;

/**
 * The trace shortens each, once it has masked the secrets in it.
 * @limit Hooks: Lines of a code hook's `console.log` that reach the trace
 */
const MAX_LOG_LINES = 20;
const SILENT: Host = { nowMs: 0, ask: () => undefined };

const compiled = new WeakMap<CodeHandler, Outcome<Uint8Array>>();

export function runCode(
  sandbox: Sandbox,
  handler: CodeHandler,
  event: CodeEvent,
): { result: HandlerResult; fuelUsed: number } {
  const { tenantId: owner, payload } = event;
  const wasCompiled = compiled.has(handler);
  const program = compile(sandbox, handler, owner);
  const compileFuel = wasCompiled ? 0 : program.fuelUsed;
  if (program.fault)
    return { result: failed("code_error", refusalOf(program.fault, handler.source)), fuelUsed: compileFuel };

  const logs: string[] = [];
  const limits = limitsFor(payload.bytes.length);
  const outcome = sandbox.run(program.result, payload.text, {
    owner,
    host: hostOf(event, logs),
    limits,
    mask: event.onMaskRead && REDACTED,
  });
  const fuelUsed = compileFuel + outcome.fuelUsed;
  if (!outcome.fault) return { result: { ...replyOf(outcome.result, payload), notes: logs }, fuelUsed };

  const failure = failureOf(outcome.fault, handler.source, limits);
  return { result: { ...failure, notes: [...logs, ...failure.notes] }, fuelUsed };
}

/** What keeps code from being saved: a syntax error, an import, a throw at its top level, or no function to call. */
export function sourceFaults(sandbox: Sandbox, handler: CodeHandler): Finding[] {
  // Nothing but the code itself is at stake here, yet it must not see what a tenant's event left behind.
  const owner = crypto.randomUUID();
  const program = compile(sandbox, handler, owner);
  const trial: Job = { owner, host: { ...SILENT, nowMs: Date.now() }, limits: { ...BASE_LIMITS, fuel: TRIAL_FUEL } };
  const { fault } = program.fault ? program : sandbox.start(program.result, trial);
  const isUndecided = !program.fault && (fault?.kind === "fuel" || fault?.kind === "memory");
  return fault && !isUndecided ? [{ path: "handler.source", message: refusalOf(fault, handler.source) }] : [];
}

function compile(sandbox: Sandbox, handler: CodeHandler, owner: string): Outcome<Uint8Array> {
  return cached(compiled, handler, () => {
    const limits = { ...BASE_LIMITS, fuel: TRIAL_FUEL + COMPILE_FUEL_PER_CHAR * handler.source.length };
    return sandbox.compile(handler.source, { owner, host: SILENT, limits });
  });
}

export function limitsFor(eventBytes: number): Limits {
  // Rewrites can make an event larger than it may arrive.
  const bytes = Math.min(eventBytes, MAX_BODY_BYTES);
  return {
    fuel: BASE_LIMITS.fuel + LIMITS_PER_EVENT_BYTE.fuel * bytes,
    memoryBytes: BASE_LIMITS.memoryBytes + LIMITS_PER_EVENT_BYTE.memoryBytes * bytes,
  };
}

function replyOf(json: string, payload: JsonDocument): HandlerResult {
  if (json.length > MAX_BODY_BYTES) return failed("reply_too_large", `The reply is over ${MAX_BODY_BYTES / MIB} MiB.`);
  return { kind: "body", text: json && withKeyOrderOf(payload.text, json) };
}

/** Answers the questions of prelude.ts. */
function hostOf({ payload, row, facts, receivedAtMs, onMaskRead }: CodeEvent, logs: string[]): Host {
  const ask = (question: string, text: string): unknown => {
    switch (question) {
      case "log":
        if (logs.length < MAX_LOG_LINES) logs.push(`console: ${text}`);
        else logs[MAX_LOG_LINES] = `Only the first ${MAX_LOG_LINES} lines of the console are kept.`;
        return undefined;
      case "readMask":
        return onMaskRead?.();
      case "seed":
        return fnv1a(payload.text);
      case "projectRoot":
        return facts.projectRoot;
      case "unreadable":
        return sceneOf(payload, row, facts).line.unreadable;
      case "paths":
        return sceneOf(payload, row, facts).line.commands.flatMap(({ files }) => files);
      case "commands":
        return sceneOf(payload, row, facts)
          .line.commands.filter(({ program }) => program !== "")
          .map(({ program, args, cwd, files, input }) => ({ program, args, cwd, paths: files, input }));
      default:
        return undefined;
    }
  };
  return { nowMs: receivedAtMs, ask: (question, text) => JSON.stringify(ask(question, text)) };
}
