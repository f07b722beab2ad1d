import { type ComponentChildren, createContext, type VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Finding } from "../../../../shared/protocol/errors.ts";
import type { Version } from "../../../../shared/protocol/version.ts";
import { ApiError, afterOwnSteps, get, isConflict } from "../lib/api.ts";
import { Outcome } from "../lib/outcome.ts";
import { Button } from "./button.tsx";
import { ErrorNotice, Notice } from "./notice.tsx";
import { RelativeTime } from "./time.tsx";
import { toast } from "./toast.tsx";

const MISSED_VERSIONS_SHOWN = 5;

/** What the API had against the form, for each field to pick its own from. */
export const Faults = createContext<Finding[]>([]);

interface FormProps {
  verb?: string;
  danger?: boolean;
  /** There is only something to read, so the keyboard needs the body itself to scroll it. */
  isReview?: boolean;
  /** The version that the form's values were read at. Later values of this prop are ignored, as the form's are. */
  version?: number;
  onSubmit(version: number | undefined): Promise<unknown>;
  /** Called on Cancel, and after a success. */
  onClose?(): void;
  /** More buttons, before the one that submits. */
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Form(props: FormProps): VNode {
  const { verb = "Save", danger, isReview, version, onSubmit, onClose, actions, children } = props;
  const [base, setBase] = useState(version);
  const [{ busy, error, missed, outcome }, setState] = useState<{
    busy?: boolean;
    error?: Error;
    missed?: Version[];
    outcome?: Outcome;
  }>({});

  const element = useRef<HTMLFormElement>(null);
  useEffect(() => {
    const faulty = element.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    faulty?.closest("details")?.setAttribute("open", "");
    faulty?.focus();
  }, [error]);

  async function attempt(): Promise<void> {
    try {
      const outcome = await onSubmit(base);
      if (outcome instanceof Outcome && outcome.kind !== "done") return setState({ outcome });
      if (outcome instanceof Outcome) toast(outcome);
      setState({});
      onClose?.();
    } catch (error) {
      if (!isConflict(error)) throw error;
      // Having seen these, the user may save on top of them.
      const { data } = await get("/v1/versions", { query: { limit: MISSED_VERSIONS_SHOWN } });
      setState({ missed: data.filter((newer) => newer.version > (afterOwnSteps(base) ?? 0)) });
      setBase(data[0]?.version);
    }
  }

  function submit(event: Event): void {
    event.preventDefault();
    event.stopPropagation();
    if (busy) return;
    setState({ busy: true });
    attempt().catch((error) => setState({ error }));
  }

  return (
    <form ref={element} class="form" onSubmit={submit}>
      <Faults value={error instanceof ApiError ? error.details : []}>
        <div class="form-body stack" tabIndex={isReview ? 0 : undefined}>
          {children}
        </div>
      </Faults>
      <div class="form-footer stack">
        {error && <ErrorNotice error={error} />}
        {outcome && <Notice tone="warn">{outcome.text}</Notice>}
        {missed && <Conflict missed={missed} />}
        <div class="row end">
          {onClose && <Button onClick={onClose}>Cancel</Button>}
          {actions}
          <Button type="submit" look={danger ? "danger" : "primary"} busy={busy}>
            {missed ? `${verb} anyway` : verb}
          </Button>
        </div>
      </div>
    </form>
  );
}

function Conflict({ missed }: { missed: Version[] }): VNode {
  return (
    <Notice tone="bad">
      <p class="strong">Someone else changed the configuration after you opened this.</p>
      <ul>
        {missed.map(({ version, summary, keyName, keyId, at }) => (
          <li key={version}>
            Version {version}: {summary}, by {keyName ?? keyId}, <RelativeTime at={at} />
          </li>
        ))}
      </ul>
      <p>Nothing was saved, and what you entered is still here.</p>
    </Notice>
  );
}
