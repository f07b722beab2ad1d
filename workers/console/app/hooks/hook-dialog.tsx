import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { findEvent } from "../../../../shared/core/formats/events.ts";
import type { EventRow } from "../../../../shared/core/formats/format.ts";
import { HANDLER_TYPES } from "../../../../shared/protocol/handler.ts";
import type { HookView } from "../../../../shared/protocol/hook-input.ts";
import { write } from "../lib/api.ts";
import { draftOf } from "../lib/use-draft.ts";
import { Dialog } from "../ui/dialog.tsx";
import { EventOptions } from "../ui/event-options.tsx";
import { Section, SelectField, TextField } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Notice } from "../ui/notice.tsx";
import { toast } from "../ui/toast.tsx";
import { AdvancedFields, ModeFields } from "./behaviour-fields.tsx";
import { FilterFields } from "./filter-fields.tsx";
import { HandlerFields } from "./handler-fields.tsx";
import { definitionOf, type HookDraft, hookDraftOf, hookPatch, onEvent } from "./hook-draft.ts";

type Subject = Partial<HookView> & Pick<HookView, "event">;

interface HookDialogProps {
  /** A hook to edit, or the event of a new one. Nothing if the address names a hook that is gone. */
  subject: Subject | undefined;
  version?: number;
  onClose(): void;
}

export function HookDialog({ subject, ...props }: HookDialogProps): VNode {
  // The list behind the dialog may load again, and the form must go on from what it opened with.
  const [opened] = useState(subject);
  const row = opened && findEvent(opened.event);

  return (
    <Dialog title={opened?.id ? "Edit hook" : "Add hook"} sheet={row !== undefined} onClose={props.onClose}>
      {row ? (
        <HookForm hook={opened} row={row} {...props} />
      ) : (
        <p class="panel-body">There is no such hook any more. Its history is under Roll-out.</p>
      )}
    </Dialog>
  );
}

function HookForm({
  hook,
  row,
  version,
  onClose,
}: Omit<HookDialogProps, "subject"> & { hook: Subject; row: EventRow }): VNode {
  const opened = hookDraftOf(hook, row);
  const [edited, setEdited] = useState(opened);
  const [event, setEvent] = useState(row.name);
  // The arrow keys pass through every event on the way to one, so a move counts only from the next edit.
  const draft = draftOf<HookDraft>({ value: onEvent(edited, event), onChange: setEdited });
  const { values, bind } = draft;

  async function save(version: number | undefined): Promise<void> {
    const { name } = hook.id
      ? await write("PATCH", "/v1/hooks/:id", { param: { id: hook.id }, json: hookPatch(opened, values), version })
      : await write("POST", "/v1/hooks", { json: definitionOf(values), version });
    toast(`Saved ${name}`);
  }

  return (
    <Form version={version} onSubmit={save} onClose={onClose}>
      {hook.origin?.kind === "import" && (
        <Notice>This hook was imported as {hook.origin.source}. Importing under that name again replaces it.</Notice>
      )}
      <div class="columns">
        <TextField label="Name" path="name" required placeholder="no-force-push" {...bind("name")} />
        <SelectField
          label="Event"
          path="event"
          hint={values.row.summary.replaceAll("`", "")}
          value={event}
          onChange={setEvent}
        >
          <EventOptions />
        </SelectField>
      </div>
      <FilterFields draft={draft} />

      <Section title="What runs">
        <HandlerFields
          draft={draftOf(bind("handler"))}
          path="handler"
          types={HANDLER_TYPES.filter((type) => !values.row.refusesHandlers.includes(type))}
          canBeAsync={values.mode === "non-blocking"}
        />
      </Section>
      <Section title="How it runs">
        <ModeFields draft={draft} />
      </Section>
      <AdvancedFields draft={draft} />
    </Form>
  );
}
