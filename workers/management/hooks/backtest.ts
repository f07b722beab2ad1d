import type { Candidate } from "../../../shared/core/backtest/backtester.ts";
import { type PastEvent, pastEventOf } from "../../../shared/core/backtest/past-event.ts";
import { canReplay, Replay } from "../../../shared/core/backtest/replay.ts";
import { rowOf } from "../../../shared/core/formats/events.ts";
import { FORMATS } from "../../../shared/core/formats/index.ts";
import { callObject } from "../../../shared/platform/call-object.ts";
import { logOf, retentionOf } from "../../../shared/platform/objects/log.ts";
import { replayPorts } from "../../../shared/platform/replay-ports.ts";
import type { BacktestPage, BacktestQuery, Trial, TrialRequest } from "../../../shared/protocol/backtest.ts";
import { backtestTotals } from "../../../shared/protocol/backtest-pages.ts";
import { JsonDocument, JsonError } from "../../../shared/protocol/document.ts";
import { GatewayError, parseInput } from "../../../shared/protocol/errors.ts";
import type { StoredHook } from "../../../shared/protocol/hook.ts";
import { HookInputSchema } from "../../../shared/protocol/hook-input.ts";
import { ageInMs } from "../../../shared/util/age.ts";
import { getTrace } from "../activity.ts";
import type { Call } from "../call.ts";
import { found } from "../edit.ts";
import { newHook, patchedHook } from "./changes.ts";

/** Nobody is still waiting after this long. */
const WHOLE_MS = 600_000;
/** Cloudflare allows a request 10,000 calls to objects. */
const MAX_PAGES = 9000;
const PAGE_TIMEOUT_MS = 60_000;

/** A new hook, or with an `id` a saved one with these changes. Faults are reported `under` this path. */
export function candidateOf({ tenant, env }: Call, draft: Record<string, unknown>, under = ""): Candidate {
  try {
    const { id, ...changes } = draft;
    const saved = id === undefined ? undefined : found(tenant.config.hooks, String(id), "hook");
    const isChanged = saved !== undefined && Object.keys(changes).length > 0;
    const hook = isChanged
      ? patchedHook(saved, changes, env)
      : (saved ?? newHook(parseInput(HookInputSchema, draft), env));
    if (!canReplay(hook)) {
      const message = `Only rule and code hooks can be tried, as they call nothing. Put "${hook.name}" in shadow mode instead`;
      throw GatewayError.invalid([{ path: "handler.type", message }]);
    }
    return { hook, saved: isChanged && canReplay(saved) && rowOf(saved) === rowOf(hook) ? saved : undefined };
  } catch (error) {
    if (!(error instanceof GatewayError) || !error.extra.details) throw error;
    const within = (path: string): string => [under, path].filter(Boolean).join(".");
    throw GatewayError.invalid(error.extra.details.map(({ path, message }) => ({ path: within(path), message })));
  }
}

/** The log does the work, a page to a call, so that no request nears its CPU limit and no trace leaves the log. */
export async function backtest(
  { env, tenant }: Call,
  candidates: Candidate[],
  { since, paged, cursor: firstCursor }: BacktestQuery,
): Promise<BacktestPage> {
  const nowMs = Date.now();
  const ageMs = since === undefined ? Infinity : (ageInMs(since) ?? nowMs - Date.parse(since));
  const sinceMs = nowMs - Math.min(ageMs, retentionOf(tenant.config).keepMs);

  const readPage = (cursor = firstCursor): Promise<BacktestPage> =>
    callObject(() => logOf(env, tenant.id).backtest({ tenantId: tenant.id, candidates, sinceMs, cursor }), {
      deadlineAtMs: Date.now() + PAGE_TIMEOUT_MS,
    });
  if (paged) return readPage();

  let total!: BacktestPage;
  let pages = 0;
  for await (total of backtestTotals(readPage)) if (++pages >= MAX_PAGES || Date.now() >= nowMs + WHOLE_MS) break;
  return total;
}

/** What one hook would make of one event. */
export async function tryHook(call: Call, request: TrialRequest): Promise<Trial> {
  const { hook } = candidateOf(call, request.hook, "hook");
  const { projectRoot, home } = request;
  const event = request.trace === undefined ? typedEvent(hook, request) : await storedEvent(call, hook, request);
  const facts = { ...event.facts, ...(projectRoot && { projectRoot }), ...(home && { home }) };
  return new Replay(hook, replayPorts(call.tenant.id)).run({ ...event, facts });
}

function typedEvent(hook: StoredHook, { payload: text }: TrialRequest): PastEvent {
  if (text === undefined) throw GatewayError.invalid([{ path: "payload", message: 'Give "payload" or "trace"' }]);
  const row = rowOf(hook);
  const atMs = Date.now();
  try {
    const payload = FORMATS[row.dialect].accept(JsonDocument.parse(text.replace(/^\uFEFF/, "")), row, atMs);
    return { agent: row.dialect, atMs, target: undefined, payload, facts: {}, isMasked: false };
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    throw GatewayError.invalid([{ path: "payload", message: `The event ${error.message}` }]);
  }
}

async function storedEvent({ env, tenant }: Call, hook: StoredHook, request: TrialRequest): Promise<PastEvent> {
  const fault = (message: string): GatewayError => GatewayError.invalid([{ path: "trace", message }]);
  if (request.payload !== undefined) throw fault('Give "payload" or "trace", not both');
  const trace = await getTrace(env, tenant.config, request.trace ?? "");
  if (rowOf(trace) !== rowOf(hook)) throw fault(`It is of ${trace.event}, and the hook is on ${hook.event}`);
  return pastEventOf(trace, await logOf(env, tenant.id).factsOf(trace.id));
}
