import type { ComponentChildren, ComponentProps, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "./button.tsx";
import { Form, MayDiscard } from "./form.tsx";
import { useDiscardGuard } from "./use-discard-guard.ts";

interface DialogProps {
  title: string;
  /** A sheet fills the side of the window, for a long form. */
  sheet?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, sheet, onClose, children }: DialogProps): VNode {
  const element = useRef<HTMLDialogElement>(null);
  const { noteEdit, mayDiscard } = useDiscardGuard();
  const titleId = useId();

  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input, select, textarea")?.focus();
    // Closing it, unlike removing it, gives the focus back to whatever opened it.
    return () => dialog?.close();
  }, []);

  // A browser lets a page refuse `cancel` only once in a row, so Escape is dealt with before it becomes one.
  function closeOnEscape(event: KeyboardEvent): void {
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault();
    if (mayDiscard()) onClose();
  }

  function askBeforeDiscarding(event: Event): void {
    // A file picker's `cancel` bubbles up to here.
    if (event.target === element.current && !mayDiscard()) event.preventDefault();
  }

  return (
    <dialog
      ref={element}
      onInput={noteEdit}
      onClickCapture={noteEdit}
      onKeyDown={closeOnEscape}
      onCancel={askBeforeDiscarding}
      class={sheet ? "dialog sheet" : "dialog"}
      aria-labelledby={titleId}
      onClose={onClose}
    >
      <header class="dialog-header">
        <h2 id={titleId}>{title}</h2>
        <Button look="quiet" icon="close" label="Close" onClick={() => mayDiscard() && onClose()} />
      </header>
      <MayDiscard value={mayDiscard}>{children}</MayDiscard>
    </dialog>
  );
}

/** A sheet with something to read, and no form. */
export function DetailSheet({ children, ...dialog }: Omit<DialogProps, "sheet">): VNode {
  return (
    <Dialog sheet {...dialog}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <div class="form-body stack" tabIndex={0}>
        {children}
      </div>
    </Dialog>
  );
}

export type ButtonFace = Omit<ComponentProps<typeof Button>, "onClick">;

/** A button and the dialog that it opens. */
export function DialogButton({ dialog, ...button }: ButtonFace & { dialog(close: () => void): VNode }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {open && dialog(() => setOpen(false))}
    </>
  );
}

interface ConfirmProps extends ButtonFace {
  /** The name of the action, such as "Delete". */
  verb: string;
  subject: string;
  consequence: string;
  /** Shown below the consequence. */
  details?: ComponentChildren;
  version?: number;
  onConfirm(version: number | undefined): Promise<unknown>;
}

/** Asks before it does something that is hard to undo. */
export function ConfirmButton(props: ConfirmProps): VNode {
  const { verb, subject, consequence, details, version, onConfirm, ...button } = props;
  const dialog = (close: () => void): VNode => (
    <Dialog title={`${verb} ${subject}?`} onClose={close}>
      <Form verb={verb} danger version={version} onSubmit={onConfirm} onClose={close}>
        <p>{consequence}</p>
        {details}
      </Form>
    </Dialog>
  );
  return <DialogButton forAdmins label={`${verb} ${subject}`} {...button} dialog={dialog} />;
}
