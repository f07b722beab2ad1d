import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Finding } from "../../../../shared/protocol/errors.ts";
import { ApiError, Conflict, newIdempotencyKey } from "../lib/api.ts";
import { done, Outcome } from "../lib/outcome.ts";
import type { CaughtUp } from "../lib/use-editor.ts";
import { useAction } from "./action.ts";
import { Button } from "./button.tsx";
import { MissedChanges } from "./conflict.tsx";
import { ErrorNotice, Findings, Notice } from "./notice.tsx";
import { toast } from "./toast.tsx";

/** What the API had against the form, for each field to pick its own from. */
export const Faults = createContext<Finding[]>([]);

/** Whether the form may close unsaved. A dialog asks the user, if they have entered something. */
export const MayDiscard = createContext((): boolean => true);

interface FormProps {
  verb?: string;
  danger?: boolean;
  /** There is only something to read, so the keyboard needs the body itself to scroll it. */
  isReview?: boolean;
  /** The version that the form's values were read at. Later values of this prop are ignored, as the form's are. */
  version?: number;
  /** It may give an `Outcome`. The key is the same for each try, so that a form cannot add its item twice. */
  onSubmit(version: number | undefined, idempotencyKey: string): Promise<unknown>;
  /** Someone else changed the item. This brings the fields or the preview up to date, before the user tries again. */
  onConflict?(): Promise<CaughtUp | undefined>;
  /** Called on Cancel, and after a success. */
  onClose?(): void;
  /** More buttons, before the one that submits. */
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** Why the form is still open. */
interface Setback {
  error?: Error;
  outcome?: Outcome;
  conflict?: Conflict;
  caughtUp?: CaughtUp;
}

export function Form(props: FormProps): VNode {
  const { verb = "Save", danger, isReview, onSubmit, onConflict, onClose, actions, children } = props;
  const [version, setVersion] = useState(props.version);
  const [idempotencyKey] = useState(newIdempotencyKey);
  const [{ error, outcome, conflict, caughtUp }, setSetback] = useState<Setback>({});
  const { isPending, run } = useAction({ onError: (error) => setSetback({ error }) });
  const mayDiscard = useContext(MayDiscard);
  const element = useRef<HTMLFormElement>(null);

  function finish(result: unknown): void {
    if (result instanceof Outcome && result.kind === "idle") {
      setSetback({ outcome: result });
      return;
    }
    if (result instanceof Outcome) toast(result);
    onClose?.();
  }

  async function showConflict(conflict: unknown): Promise<void> {
    if (!(conflict instanceof Conflict)) throw conflict;
    const caughtUp = await onConflict?.();
    if (caughtUp?.isSaved) return finish(done("That is saved already"));
    setVersion(conflict.missed.version);
    setSetback({ conflict, caughtUp });
  }

  function submit(event: Event): void {
    event.preventDefault();
    event.stopPropagation();
    run(async () => {
      setSetback({});
      await onSubmit(version, idempotencyKey).then(finish, showConflict);
    });
  }

  return (
    <form ref={element} class="form" onSubmit={submit}>
      <Faults value={error instanceof ApiError ? error.details : []}>
        <div class="form-body stack" tabIndex={isReview ? 0 : undefined}>
          {children}
        </div>
      </Faults>
      <div class="form-footer stack">
        {error && <FormError error={error} form={element.current} />}
        {outcome && <Notice tone="warn">{outcome.text}</Notice>}
        {conflict && (
          <Notice tone="bad">
            <MissedChanges missed={conflict.missed} />
            {caughtUp && <MergeNote {...caughtUp} />}
            {isReview && <p>The preview above now allows for that. Read it again before you go on.</p>}
          </Notice>
        )}
        <div class="row end">
          {onClose && <Button onClick={() => mayDiscard() && onClose()}>Cancel</Button>}
          {actions}
          <Button type="submit" look={danger ? "danger" : "primary"} busy={isPending}>
            {conflict ? `${verb} anyway` : verb}
          </Button>
        </div>
      </div>
    </form>
  );
}

function MergeNote({ collisions }: CaughtUp): VNode {
  if (collisions.length === 0) return <p>Your edits are not saved yet. The form has them on top of that change.</p>;
  return (
    <p>
      Your edits are not saved yet. They clash with that change in <code>{collisions.join(", ")}</code>, where saving
      keeps what the form now shows.
    </p>
  );
}

/** Takes the user to the first field at fault, and lists only the faults that no field shows. */
function FormError({ error, form }: { error: Error; form: HTMLFormElement | null }): VNode | null {
  const [atFields, setAtFields] = useState<(string | null)[]>();
  useEffect(() => {
    setAtFields(Array.from(form?.querySelectorAll(".hint.fault") ?? [], (hint) => hint.textContent));
    const faulty = form?.querySelector<HTMLElement>("[aria-invalid=true]");
    faulty?.closest("details")?.setAttribute("open", "");
    faulty?.focus();
    // The notice is about to take room from the fields.
    faulty?.scrollIntoView({ block: "center" });
  }, [error]);

  if (!atFields) return null;
  if (!(error instanceof ApiError) || atFields.length === 0) return <ErrorNotice error={error} />;
  const others = error.details.filter(({ message }) => !atFields.includes(message));
  return (
    <Notice tone="bad">
      <p>Correct what is marked above.</p>
      {others.length > 0 && <Findings findings={others} />}
    </Notice>
  );
}
