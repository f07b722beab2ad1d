import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { EventRow } from "../../../../shared/core/formats/format.ts";
import type { Trial } from "../../../../shared/protocol/backtest.ts";
import { BacktestResult, Progress, TrialResult } from "../backtest/results.tsx";
import { useBacktest } from "../backtest/use-backtest.ts";
import { ApiError, request } from "../lib/api.ts";
import { formatClock } from "../lib/format.ts";
import { visible } from "../lib/json-text.ts";
import { useResource } from "../lib/use-resource.ts";
import { useAction } from "../ui/action.ts";
import { Button } from "../ui/button.tsx";
import { Options, Section, SelectField, TextField } from "../ui/fields.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { examplePayload } from "./examples.ts";
import { definitionOf, type HookDraft, hookPatch } from "./hook-draft.ts";

interface TryOutProps {
  /** The saved hook's, if there is one. */
  id: string | undefined;
  opened: HookDraft;
  edited: HookDraft;
}

/** Gives the hook as the form has it, in the API's terms. It throws if a field cannot be read. */
type DraftOf = () => Record<string, unknown>;

const PERIODS = { "30d": "The last month", "7d": "The last week", "24h": "The last day", "1h": "The last hour" };
const RECENT_EVENTS = 20;
const TYPED = "typed";

export function canTryOut({ handler }: HookDraft): boolean {
  return handler.type === "rule" || handler.type === "code";
}

/** The part of the hook form that runs a rule or code before it is saved. */
export function TryOut({ id, opened, edited }: TryOutProps): VNode {
  const named = { ...edited, name: edited.name.trim() || "new hook" };
  const draft: DraftOf = () => (id ? { ...hookPatch(opened, named), id } : definitionOf(named));
  return (
    <Section title="Before you save">
      <p class="muted">These run the hook as it stands here. They call nothing, and leave no trace.</p>
      <TryOnEvent row={edited.row} draft={draft} />
      <BacktestRun draft={draft} />
    </Section>
  );
}

function TryOnEvent({ row, draft }: { row: EventRow; draft: DraftOf }): VNode {
  const recent = useResource("/v1/traces", { query: { event: row.name, limit: RECENT_EVENTS } }).data?.data ?? [];
  const [chosen, setChosen] = useState(TYPED);
  const [payload, setPayload] = useState(examplePayload(row));
  const [trial, setTrial] = useState<Trial>();
  const event = chosen === TYPED ? { payload } : { trace: chosen };
  const { run, isPending, notice } = useAttempt(
    () => ({ hook: draft(), ...event }),
    async (json) => {
      setTrial(undefined);
      setTrial((await request("POST", "/v1/try", { json })).data);
    },
  );

  const labels = recent.map(({ id, at, target = "", excerpt = "" }) => [
    id,
    visible(`${formatClock(at)} ${target} ${excerpt.slice(0, 60)}`),
  ]);
  return (
    <>
      <div class="try-row">
        <SelectField label="Event to try" value={chosen} onChange={setChosen}>
          <Options labels={{ [TYPED]: "One that I write", ...Object.fromEntries(labels) }} />
        </SelectField>
        <Button icon="send" busy={isPending} onClick={run}>
          Try on this event
        </Button>
      </div>
      {chosen === TYPED && <TextField label="Payload" mono rows={7} value={payload} onChange={setPayload} />}
      <div class="stack try-result" role="status" aria-label="Result on this event">
        {notice}
        {trial && <TrialResult trial={trial} />}
      </div>
    </>
  );
}

function BacktestRun({ draft }: { draft: DraftOf }): VNode {
  const [since, setSince] = useState("7d");
  const { total, start, stop } = useBacktest();
  const { run, isPending, notice } = useAttempt(() => ({ hooks: [draft()], since }), start);
  const result = total?.data[0];

  return (
    <>
      <div class="try-row">
        <SelectField label="Stored events" value={since} onChange={setSince}>
          <Options labels={PERIODS} />
        </SelectField>
        <Button icon={isPending ? "close" : "history"} onClick={isPending ? stop : run}>
          {isPending ? "Stop" : "Backtest"}
        </Button>
      </div>
      <div class="stack try-result" role="status" aria-label="Result of the backtest" aria-busy={isPending}>
        {isPending && <Progress share={total?.progress} />}
        {notice}
        {!isPending && total?.nextCursor && (
          <Notice tone="warn">It was stopped, so older events are not counted.</Notice>
        )}
        {result && <BacktestResult result={result} />}
      </div>
    </>
  );
}

interface Attempt {
  run(): void;
  isPending: boolean;
  /** Why it failed, or that its result is of an earlier input. */
  notice: VNode | undefined;
}

function useAttempt<Input>(inputOf: () => Input, send: (input: Input) => Promise<void>): Attempt {
  const [{ sent, error }, setState] = useState<{ sent?: string; error?: Error }>({});
  const action = useAction({ onError: (error) => setState((state) => ({ ...state, error: inFormTerms(error) })) });

  const run = (): void =>
    action.run(async () => {
      const input = inputOf();
      setState({ sent: JSON.stringify(input) });
      await send(input);
    });
  const isStale = sent !== undefined && sent !== jsonOf(inputOf);
  const stale = isStale ? <Notice>You have changed something since this ran.</Notice> : undefined;
  return { run, isPending: action.isPending, notice: error ? <ErrorNotice error={error} /> : stale };
}

function jsonOf(inputOf: () => unknown): string | undefined {
  try {
    return JSON.stringify(inputOf());
  } catch {
    return undefined;
  }
}

/** The request has the hook under a member, which means nothing to the form's user. */
function inFormTerms(error: Error): Error {
  if (!(error instanceof ApiError)) return error;
  const details = error.details.map(({ path, message }) => ({ path: path.replace(/^hook(s\[0\])?\.?/, ""), message }));
  return new ApiError(error.code, error.message, details);
}
