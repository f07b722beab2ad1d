import type { VNode } from "preact";
import { FEED_VERDICTS, type FeedFormatName, type FeedVerdict } from "../../../../shared/protocol/feed.ts";
import { type Draft, draftOf } from "../lib/use-draft.ts";
import { Checkbox, Options, Section, SelectField, TextField } from "../ui/fields.tsx";
import type { HookDraft } from "./hook-draft.ts";

const FORMAT_NAMES: Record<FeedFormatName, string> = {
  raw: "As the agent sent it",
  cloudevents: "CloudEvents",
  otlp: "OpenTelemetry logs (OTLP)",
  splunk: "Splunk (HEC)",
  slack: "A Slack message",
};

const VERDICT_NAMES: Record<FeedVerdict, string> = {
  allow: "Allowed",
  ask: "Asked the user",
  defer: "Deferred",
  block: "Blocked",
  none: "No opinion",
};

/** What only a non-blocking http hook has. */
export function FeedFields({ draft }: { draft: Draft<HookDraft> }): VNode {
  const { values, bind, change } = draftOf(draft.bind("feed"));
  const toggle = (verdict: FeedVerdict, isOn: boolean): void =>
    change({ verdicts: FEED_VERDICTS.filter((each) => (each === verdict ? isOn : values.verdicts.includes(each))) });

  return (
    <Section title="What it is sent">
      <div class="columns">
        <SelectField label="Format" path="format" {...bind("format")}>
          <Options labels={FORMAT_NAMES} />
        </SelectField>
        {!draft.values.isOnEveryEvent && (
          <TextField
            label="Also on"
            mono
            placeholder="PostToolUse, Stop"
            hint="Other events, with commas between them."
            {...draft.bind("otherEvents")}
          />
        )}
      </div>
      <fieldset class="field">
        <legend>Only these verdicts</legend>
        <div class="columns">
          {FEED_VERDICTS.map((verdict) => (
            <Checkbox
              key={verdict}
              label={VERDICT_NAMES[verdict]}
              value={values.verdicts.includes(verdict)}
              onChange={(isOn) => toggle(verdict, isOn)}
            />
          ))}
        </div>
      </fieldset>
      <Checkbox label="Mask credentials" hint="In payloads, as traces do." {...bind("maskSecrets")} />
      <Checkbox label="Send in batches" hint="Several events share one request." {...bind("isBatched")} />
      {values.isBatched && (
        <div class="columns">
          <TextField label="Most in a batch" path="batch.maxEvents" placeholder="100" {...bind("maxEvents")} />
          <TextField label="Longest wait (ms)" path="batch.maxWaitMs" placeholder="1000" {...bind("maxWaitMs")} />
        </div>
      )}
    </Section>
  );
}
