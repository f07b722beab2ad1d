import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { findEvent } from "../../../../shared/core/formats/events.ts";
import { HEADER } from "../../../../shared/protocol/headers.ts";
import { REDACTED } from "../../../../shared/protocol/redacted.ts";
import { exchange, request } from "../lib/api.ts";
import { prettyJson } from "../lib/json-text.ts";
import { pageUrl } from "../lib/router.ts";
import { textOf } from "../lib/typed.ts";
import { useDraft } from "../lib/use-draft.ts";
import { Code } from "../ui/code.tsx";
import { Dialog, DialogButton } from "../ui/dialog.tsx";
import { EventOptions } from "../ui/event-options.tsx";
import { Section, SelectField, TextField } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Notice } from "../ui/notice.tsx";
import { examplePayload } from "./examples.ts";
import { ExplainedHooks } from "./explanation.tsx";

/** An event to start from, in place of the example. */
interface Starter {
  event?: string;
  payload?: string;
  sender?: string;
}

interface Answer {
  status: number;
  body: string;
  traceId: string | null;
}

const PURPOSES = {
  send: {
    verb: "Send",
    about: "The event is real: its hooks run, and non-blocking hooks get a delivery.",
    deviceHint: "Command hooks then run on that device.",
  },
  explain: {
    verb: "Explain",
    about: "Shows which hooks an event would run, and why not the others. Nothing is called.",
    deviceHint: "Includes the device's own hooks.",
  },
};

export function TestEventButton({ label = "Send test event", ...starter }: Starter & { label?: string }): VNode {
  const dialog = (close: () => void): VNode => (
    <Dialog title="Send test event" sheet onClose={close}>
      <EventForm purpose="send" {...starter} />
    </Dialog>
  );
  return (
    <DialogButton forAdmins icon="send" dialog={dialog}>
      {label}
    </DialogButton>
  );
}

export function EventForm({
  purpose,
  event = "PreToolUse",
  payload,
  sender,
}: Starter & { purpose: keyof typeof PURPOSES }): VNode {
  const { values, bind, change } = useDraft({
    event,
    payload: payload === undefined ? exampleFor(event) : prettyJson(payload),
    device: sender?.startsWith("key/") ? "" : (sender ?? ""),
    projectRoot: "",
  });
  const [result, setResult] = useState<VNode>();
  // An explanation holds only for the event that it was asked about.
  const [explained, setExplained] = useState<typeof values>();
  const resultElement = useRef<HTMLDivElement>(null);
  useEffect(() => void (result && resultElement.current?.scrollIntoView({ block: "nearest" })), [result]);
  const device = textOf(values.device);
  const sendsMasks = purpose === "send" && values.payload.includes(REDACTED);

  async function submit(): Promise<void> {
    const param = { dialect: findEvent(values.event)?.dialect ?? "", event: values.event };
    const body = values.payload;
    setResult(undefined);

    if (purpose === "explain") {
      const query = { device, projectRoot: textOf(values.projectRoot) };
      const { data } = await request("POST", "/v1/explain/:dialect/:event", { param, query, body });
      setExplained(values);
      return setResult(<ExplainedHooks explanation={data} />);
    }
    const headers = device === undefined ? undefined : { [HEADER.device]: device };
    const response = await exchange("POST", "/v1/events/:dialect/:event", { param, body, headers });
    const traceId = response.headers.get(HEADER.traceId);
    setResult(<AnswerView status={response.status} body={await response.text()} traceId={traceId} />);
  }

  return (
    <Form verb={sendsMasks ? `Send with ${REDACTED}` : PURPOSES[purpose].verb} onSubmit={submit}>
      <p class="muted">{PURPOSES[purpose].about}</p>
      {sender && (
        <p class="muted">
          The original came from {sender}. This one is sent{" "}
          {device ? `as the device ${device}` : "under the console's key"}, and gets a trace of its own.
        </p>
      )}
      {sendsMasks && (
        <Notice tone="warn">
          Secrets were masked before this payload was stored. Hooks will get the text {REDACTED} in their place, and may
          judge it differently.
        </Notice>
      )}
      <div class="columns">
        <SelectField
          label="Event"
          value={values.event}
          onChange={(event) => change({ event, payload: exampleFor(event) })}
        >
          <EventOptions />
        </SelectField>
        <TextField label="From device" path="device" hint={PURPOSES[purpose].deviceHint} {...bind("device")} />
        {purpose === "explain" && (
          <TextField
            label="Project root"
            path="projectRoot"
            mono
            hint="For path rules and project filters."
            {...bind("projectRoot")}
          />
        )}
      </div>
      <TextField label="Payload" required mono rows={12} {...bind("payload")} />
      <div ref={resultElement} aria-live="polite">
        {(purpose === "send" || explained === values) && result}
      </div>
    </Form>
  );
}

function AnswerView({ status, body, traceId }: Answer): VNode {
  return (
    <Section title="Answer">
      {body ? <Code title={`Status ${status}`} text={body} /> : <p>Status {status} with an empty body: no opinion.</p>}
      {traceId && <a href={pageUrl(`/activity/${traceId}`)}>See why, in the trace</a>}
    </Section>
  );
}

function exampleFor(event: string): string {
  const row = findEvent(event);
  return row ? examplePayload(row) : "{}";
}
