import type { ComponentChildren, VNode } from "preact";
import { done, Outcome } from "../lib/outcome.ts";
import type { Draft } from "../lib/use-draft.ts";
import { type Latest, useEditor } from "../lib/use-editor.ts";
import { type ButtonFace, Dialog, DialogButton } from "./dialog.tsx";
import { Form } from "./form.tsx";

interface Editing<T> {
  title: string;
  sheet?: boolean;
  /** What the form starts with, each time that it opens. */
  initial: T;
  version?: number;
  latest?: Latest<T>;
  fields(draft: Draft<T>): ComponentChildren;
  onSave(values: T, from: { opened: T; version: number | undefined; idempotencyKey: string }): Promise<unknown>;
}

/** A button that opens a form in a dialog. */
export function EditButton<T extends object>({ button, ...editing }: Editing<T> & { button: ButtonFace }): VNode {
  return <DialogButton forAdmins {...button} dialog={(close) => <EditDialog {...editing} onClose={close} />} />;
}

export function EditDialog<T extends object>(props: Editing<T> & { onClose(): void }): VNode {
  const { title, sheet, initial, version, latest, fields, onSave, onClose } = props;
  const { opened, draft, noteTry, catchUp } = useEditor(initial, latest);

  async function save(version: number | undefined, idempotencyKey: string): Promise<Outcome> {
    noteTry(draft.values);
    const result = await onSave(draft.values, { opened, version, idempotencyKey });
    return result instanceof Outcome ? result : done("Saved");
  }

  return (
    <Dialog title={title} sheet={sheet} onClose={onClose}>
      <Form version={version} onSubmit={save} onConflict={catchUp} onClose={onClose}>
        {fields(draft)}
      </Form>
    </Dialog>
  );
}
