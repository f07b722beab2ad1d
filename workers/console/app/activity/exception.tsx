import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Backtest } from "../../../../shared/protocol/backtest.ts";
import type { ExceptionPlan, ExceptionScope } from "../../../../shared/protocol/exception.ts";
import { describeException } from "../../../../shared/protocol/exception-words.ts";
import type { Trace } from "../../../../shared/protocol/trace.ts";
import { Examples, Progress } from "../backtest/results.tsx";
import { useBacktest } from "../backtest/use-backtest.ts";
import { request, write } from "../lib/api.ts";
import { counted } from "../lib/format.ts";
import { visible } from "../lib/json-text.ts";
import { done, type Outcome, warned } from "../lib/outcome.ts";
import type { Resource } from "../lib/use-resource.ts";
import { Dialog, DialogButton } from "../ui/dialog.tsx";
import { Choice, Section } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Notes } from "../ui/notice.tsx";

const SCOPE_NAMES: Record<ExceptionScope, string> = { exact: "Exactly this", wide: "This and the like" };

/** Nothing unless a rule stopped the event. */
export function ExceptionButton({ trace }: { trace: Trace }): VNode | null {
  const byRule = trace.hooks.some(
    ({ type, decision }) => type === "rule" && (decision === "block" || decision === "ask"),
  );
  if (!byRule) return null;

  const dialog = (close: () => void): VNode => (
    <Dialog title="Make an exception" sheet onClose={close}>
      <ExceptionForm id={trace.id} onClose={close} />
    </Dialog>
  );
  return (
    <DialogButton forAdmins icon="check" dialog={dialog}>
      Make an exception
    </DialogButton>
  );
}

function ExceptionForm({ id, onClose }: { id: string; onClose(): void }): VNode {
  const [scope, setScope] = useState<ExceptionScope>("exact");
  const [preview, setPreview] = useState<Resource<ExceptionPlan>>({});
  const { total, start, stop } = useBacktest();

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    async function load(): Promise<void> {
      const json = { scope, dryRun: true };
      const { data } = await request("POST", "/v1/traces/:id/exceptions", { param: { id }, json, signal });
      setPreview({ data });
      const hooks = data.rules.map(({ hookId, except }) => ({ id: hookId, handler: { except } }));
      if (hooks.length > 0) await start({ hooks });
    }

    setPreview({});
    load().catch((error: Error) => signal.aborted || setPreview((shown) => ({ ...shown, error })));
    return () => {
      controller.abort();
      stop();
    };
  }, [scope]);

  async function save(): Promise<Outcome> {
    const { rules, notes } = await write("POST", "/v1/traces/:id/exceptions", { param: { id }, json: { scope } });
    const added = `Added an exception to ${rules.map(({ name }) => name).join(", ")}`;
    return notes.length === 0 ? done(added) : warned(`${added}. ${notes.join(" ")}`);
  }

  const isCounting = !preview.error && (!total || total.nextCursor !== undefined);
  return (
    <Form verb="Add exception" isReview onSubmit={save} onClose={onClose}>
      <Choice
        label="Let through"
        options={["exact", "wide"]}
        names={SCOPE_NAMES}
        hint="It holds for every session, and stays when a pack is updated. Edit the rule to take it out."
        value={scope}
        onChange={setScope}
      />
      <Loaded from={preview}>
        {({ rules, notes }) => (
          <>
            <Notes tone="warn" notes={notes} />
            {rules.length > 0 && isCounting && <Progress share={total?.progress} />}
            {rules.map((rule, index) => (
              <RulePreview key={rule.hookId} rule={rule} result={total?.data[index]} />
            ))}
          </>
        )}
      </Loaded>
    </Form>
  );
}

function RulePreview({ rule, result }: { rule: ExceptionPlan["rules"][number]; result?: Backtest }): VNode {
  const letThrough = result?.letThrough;
  return (
    <Section title={`${rule.name} will let through`}>
      {rule.added.map(describeException).map((sentence) => (
        <p key={sentence} class="exception">
          {visible(sentence)}
        </p>
      ))}
      {letThrough && (
        <>
          <p class="muted">That is {counted(letThrough.events, "stored event")} which the rule stops now.</p>
          <Examples label={`Events that ${rule.name} would let through`} examples={letThrough.examples} arePassed />
        </>
      )}
    </Section>
  );
}
