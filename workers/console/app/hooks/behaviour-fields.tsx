import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { GUIDES } from "../../../../shared/core/formats/guides.ts";
import type { Mode } from "../../../../shared/protocol/hook.ts";
import type { Draft } from "../lib/use-draft.ts";
import { MODE_NAMES } from "../lib/words.ts";
import { Checkbox, Choice, Options, SelectField, TextField } from "../ui/fields.tsx";
import { canRunOnDevice, type HookDraft, NO_RETRIES } from "./hook-draft.ts";

const MODE_HINTS: Record<Mode | "", string> = {
  blocking: "The agent waits for the reply, and the reply counts.",
  "non-blocking": "The event is stored and delivered in the background, with retries. The agent never waits.",
  shadow: "It runs and is recorded, but neither changes nor delays the answer. Try a new guard this way first.",
  "": "Choose one. Blocking holds back a result that is ready, so this event has no default.",
};

const FAILURE_NAMES = {
  "": "Use the event's default",
  block: "Block the action (fail closed)",
  continue: "Let it through (fail open)",
};

const ADVANCED_FIELDS = [
  "stage",
  "project",
  "device",
  "statusMessage",
  "once",
  "ordered",
  "afterVerdict",
  "retryScheduleMs",
] as const;

export function ModeFields({ draft: { values, bind } }: { draft: Draft<HookDraft> }): VNode {
  const { row, mode } = values;
  const failsClosed = GUIDES[row.dialect].defaultOnFailure === "block";
  const failureHint =
    row.failureBlocks === "never"
      ? `A failure never blocks ${row.name}.`
      : `A timeout, an error or a bad reply. By default it ${failsClosed ? "blocks" : "is let through"}.`;

  return (
    <>
      <Choice
        label="Mode"
        path="mode"
        options={row.modes}
        names={{ ...MODE_NAMES, "": "" }}
        hint={MODE_HINTS[mode]}
        {...bind("mode")}
      />
      <div class="columns">
        <TextField
          label="Timeout (ms)"
          path="timeoutMs"
          placeholder={failsClosed ? "5000" : "As in Claude Code"}
          hint={failsClosed && "From 500 to 60000."}
          {...bind("timeoutMs")}
        />
        {mode !== "non-blocking" && (
          <SelectField label="If the hook fails" path="onFailure" hint={failureHint} {...bind("onFailure")}>
            <Options labels={FAILURE_NAMES} />
          </SelectField>
        )}
      </div>
    </>
  );
}

export function AdvancedFields({ draft }: { draft: Draft<HookDraft> }): VNode {
  const { values, bind } = draft;
  const [startsOpen] = useState(ADVANCED_FIELDS.some((name) => values[name]));
  return (
    <details class="form-section" open={startsOpen}>
      <summary>Advanced</summary>
      <div class="stack">
        <div class="columns">
          <TextField
            label="Stage"
            path="stage"
            placeholder="0"
            hint="A higher stage sees the rewrites of lower ones."
            {...bind("stage")}
          />
          <TextField
            label="Project"
            path="project"
            mono
            hint="A glob that the project's root must match."
            {...bind("project")}
          />
          {canRunOnDevice(values.handler) && (
            <TextField
              label="Device"
              path="device"
              hint="Runs it on this device, whoever sent the event."
              {...bind("device")}
            />
          )}
          <TextField label="Status message" path="statusMessage" hint="Shown in traces." {...bind("statusMessage")} />
        </div>
        <Checkbox label="Once a session" hint="It stops after its first success in each session." {...bind("once")} />
        {values.mode === "non-blocking" && <DeliveryFields draft={draft} />}
      </div>
    </details>
  );
}

function DeliveryFields({ draft: { bind } }: { draft: Draft<HookDraft> }): VNode {
  return (
    <>
      <Checkbox
        label="Keep order"
        hint="A failed delivery holds back the later ones of its session."
        {...bind("ordered")}
      />
      <Checkbox
        label="Deliver after the verdict"
        hint="Sends the rewritten event, with the verdict."
        {...bind("afterVerdict")}
      />
      <TextField
        label="Retry schedule (ms)"
        path="retryScheduleMs"
        mono
        placeholder="5000, 60000, 600000"
        hint={`The wait before each retry, or "${NO_RETRIES}". Leave it empty for the standard schedule.`}
        {...bind("retryScheduleMs")}
      />
    </>
  );
}
