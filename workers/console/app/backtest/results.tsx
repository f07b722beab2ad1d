import type { VNode } from "preact";
import type { Backtest, BacktestExample, Trial } from "../../../../shared/protocol/backtest.ts";
import { counted, formatNumber } from "../lib/format.ts";
import { visible } from "../lib/json-text.ts";
import { pageUrl } from "../lib/router.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Code } from "../ui/code.tsx";
import { Facts } from "../ui/layout.tsx";
import { Notes, Notice } from "../ui/notice.tsx";
import { Clock } from "../ui/time.tsx";

const OUTCOMES: Record<Trial["outcome"], [label: string, tone: Tone]> = {
  block: ["Would block", "bad"],
  ask: ["Would ask", "info"],
  redact: ["Would redact", "info"],
  rewrite: ["Would rewrite", "info"],
  allow: ["Would allow", "good"],
  none: ["No opinion", "neutral"],
  skipped: ["Does not apply", "neutral"],
  unreadable: ["Unreadable", "warn"],
};

export function TrialResult({ trial }: { trial: Trial }): VNode {
  const { message, notes, rewrittenPayload } = trial;
  return (
    <>
      <p>
        <OutcomeBadge {...trial} /> {visible(message ?? "")}
      </p>
      <Notes notes={notes?.map(visible)} />
      {rewrittenPayload && <Code title="The event as the hook leaves it" text={rewrittenPayload} />}
    </>
  );
}

export function BacktestResult({ result }: { result: Backtest }): VNode {
  const { events, wouldBlock, unreadable, examples, letThrough } = result;
  const ifAny = (count: number): string | false => count > 0 && formatNumber(count);
  const facts = {
    Events: formatNumber(events),
    "Would block": formatNumber(wouldBlock),
    "Would ask": ifAny(result.wouldAsk),
    "Would redact": ifAny(result.wouldRedact),
    "Would rewrite": ifAny(result.wouldRewrite),
    Failures: ifAny(result.failures),
    Unreadable: formatNumber(unreadable),
  };
  return (
    <>
      <Facts facts={facts} />
      {unreadable > 0 && <p class="muted">An unreadable event was cut, not kept, or masked where the hook looks.</p>}
      <Examples label="The newest that it would act on" examples={examples} />
      {letThrough && letThrough.events > 0 && (
        <>
          <Notice tone="warn">
            Your changes let through {counted(letThrough.events, "event")} that the saved hook stops.
          </Notice>
          <Examples label="The newest that it would let through" examples={letThrough.examples} arePassed />
        </>
      )}
    </>
  );
}

interface ExamplesProps {
  label: string;
  examples: BacktestExample[];
  /** Their outcomes are the saved hook's, and would no longer hold. */
  arePassed?: boolean;
}

export function Examples({ label, examples, arePassed }: ExamplesProps): VNode | null {
  if (examples.length === 0) return null;
  return (
    <ul class="item-list" aria-label={label}>
      {examples.map((example) => (
        <li key={example.traceId}>
          <div class="row">
            {arePassed ? <Badge tone="warn">Would pass</Badge> : <OutcomeBadge {...example} />}
            {/* In this tab, the link would close the form. */}
            <a href={location.origin + pageUrl(`/activity/${example.traceId}`)} target="_blank" rel="noreferrer">
              <Clock at={example.at} />
            </a>
          </div>
          <code>
            <span class="muted">{visible(example.target ?? "")}</span> {visible(example.excerpt ?? "")}
          </code>
          {example.cause && <p class="muted">{visible(example.message ?? "")}</p>}
        </li>
      ))}
    </ul>
  );
}

/** Without a share, nothing is known yet. */
export function Progress({ share }: { share: number | undefined }): VNode {
  return <progress aria-label="Progress of the backtest" max={1} value={share} />;
}

function OutcomeBadge({ outcome, cause }: Pick<Trial, "outcome" | "cause">): VNode {
  if (cause) return <Badge tone="warn">{outcome === "block" ? "Failed, would block" : "Failed"}</Badge>;
  const [label, tone] = OUTCOMES[outcome];
  return <Badge tone={tone}>{label}</Badge>;
}
