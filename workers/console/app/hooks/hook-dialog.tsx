import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { findEvent, rowOf } from "../../../../shared/core/formats/events.ts";
import type { EventRow } from "../../../../shared/core/formats/format.ts";
import { EVERY_EVENT, isSeveralEvents } from "../../../../shared/protocol/feed.ts";
import type { HookView, SavedHook } from "../../../../shared/protocol/hook-input.ts";
import { get, ignoreNotFound, write } from "../lib/api.ts";
import { done, type Outcome, warned } from "../lib/outcome.ts";
import { draftOf } from "../lib/use-draft.ts";
import { useEditor } from "../lib/use-editor.ts";
import { Dialog } from "../ui/dialog.tsx";
import { EventOptions } from "../ui/event-options.tsx";
import { Section, SelectField, TextField } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Notice } from "../ui/notice.tsx";
import { AdvancedFields, ModeFields } from "./behaviour-fields.tsx";
import { FeedFields } from "./feed-fields.tsx";
import { FilterFields } from "./filter-fields.tsx";
import { FORM_HANDLER_TYPES } from "./handler-draft.ts";
import { HandlerFields } from "./handler-fields.tsx";
import {
  definitionOf,
  type HookDraft,
  hookDraftOf,
  hookPatch,
  isFeed,
  mergeHookDrafts,
  onEvent,
  withoutHiddenEdits,
} from "./hook-draft.ts";
import { canTryOut, TryOut } from "./try-out.tsx";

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
  const row = opened && (isSeveralEvents(opened.event) ? rowOf(opened) : findEvent(String(opened.event)));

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
  const {
    opened,
    draft: edited,
    isDeleted,
    noteTry,
    catchUp,
  } = useEditor(hookDraftOf(hook, row), { read, merge: mergeHookDrafts });
  // The arrow keys pass through every event on the way to one, so a move counts only from the next edit or a save.
  const [movedTo, moveTo] = useState<string>();
  const draft = draftOf<HookDraft>({
    value: movedTo ? onEvent(edited.values, movedTo) : edited.values,
    onChange: edit,
  });
  const { values, bind } = draft;

  function edit(next: HookDraft): void {
    edited.change(next);
    moveTo(undefined);
  }

  async function read(): Promise<HookDraft | undefined> {
    const latest = await get("/v1/hooks/:id", { param: { id: hook.id ?? "" } }).catch(ignoreNotFound);
    return latest && hookDraftOf(latest, rowOf(latest));
  }

  async function save(version: number | undefined, idempotencyKey: string): Promise<Outcome> {
    edit(values);
    noteTry(values);
    const shown = withoutHiddenEdits(opened, values);
    return outcomeOf(
      hook.id && !isDeleted
        ? await write("PATCH", "/v1/hooks/:id", { param: { id: hook.id }, json: hookPatch(opened, shown), version })
        : await write("POST", "/v1/hooks", {
            json: definitionOf(shown),
            headers: { "idempotency-key": idempotencyKey },
          }),
    );
  }

  return (
    <Form version={version} onSubmit={save} onConflict={catchUp} onClose={onClose}>
      {isDeleted && <Notice tone="warn">This hook has been deleted. Saving adds it again.</Notice>}
      {hook.origin?.kind === "import" && hook.origin.folder && (
        <Notice>
          This hook comes from the policy folder {hook.origin.source}. The next apply undoes your edits, and only an
          apply can change what it runs on machines.
        </Notice>
      )}
      {hook.origin?.kind === "import" && !hook.origin.folder && (
        <Notice>
          This hook was imported as {hook.origin.source}. The next import keeps your edits, unless the file changes the
          same field.
        </Notice>
      )}
      <div class="columns">
        <TextField label="Name" path="name" required placeholder="no-force-push" {...bind("name")} />
        <SelectField
          label="Event"
          path="event"
          hint={
            values.isOnEveryEvent
              ? "Every event that the filters below apply to"
              : values.row.summary.replaceAll("`", "")
          }
          value={values.isOnEveryEvent ? EVERY_EVENT : values.row.name}
          onChange={moveTo}
        >
          <EventOptions />
          <option value={EVERY_EVENT}>Every event (a feed)</option>
        </SelectField>
      </div>
      <FilterFields draft={draft} />

      <Section title="What runs">
        <HandlerFields
          draft={draftOf(bind("handler"))}
          path="handler"
          types={FORM_HANDLER_TYPES.filter((type) => !values.row.refusesHandlers.includes(type))}
          canBeAsync={values.mode === "non-blocking"}
        />
      </Section>
      {canTryOut(values) && (
        <TryOut key={values.row.name} id={isDeleted ? undefined : hook.id} opened={opened} edited={values} />
      )}
      <Section title="How it runs">
        <ModeFields draft={draft} />
      </Section>
      {isFeed(values) && <FeedFields draft={draft} />}
      <AdvancedFields draft={draft} />
    </Form>
  );
}

function outcomeOf({ name, health, warnings = [] }: SavedHook): Outcome {
  const notes = [...warnings, ...health.problems.map(({ message }) => message)];
  return notes.length === 0 ? done(`Saved ${name}`) : warned(`Saved ${name}. ${notes.join(" ")}`);
}
