import type { VNode } from "preact";
import type { HookBacklogView, RecoverInput } from "../../../../shared/protocol/delivery.ts";
import { accountOfRecovery } from "../../../../shared/protocol/delivery-labels.ts";
import { write } from "../lib/api.ts";
import type { Outcome } from "../lib/outcome.ts";
import { useDraft } from "../lib/use-draft.ts";
import { Dialog, DialogButton } from "../ui/dialog.tsx";
import { Options, SelectField, TextField } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { outcomeOf } from "./status.tsx";

export function RecoverButton({ hooks }: { hooks: HookBacklogView[] }): VNode {
  return (
    <DialogButton forAdmins icon="history" dialog={(close) => <RecoverDialog hooks={hooks} onClose={close} />}>
      Recover
    </DialogButton>
  );
}

function RecoverDialog({ hooks, onClose }: { hooks: HookBacklogView[]; onClose(): void }): VNode {
  const { values, bind } = useDraft({ since: "", until: "", hookId: "" });
  const hookNames = Object.fromEntries(
    hooks
      .filter(({ hold }) => hold !== "deleted")
      .map(({ hookId, hookName, dead }) => [hookId, `${hookName} (${dead} dead)`]),
  );

  async function recover(): Promise<Outcome> {
    const body: RecoverInput = {
      since: values.since ? new Date(values.since).toISOString() : undefined,
      until: values.until ? new Date(values.until).toISOString() : undefined,
      hookId: values.hookId || undefined,
    };
    return outcomeOf(accountOfRecovery(await write("POST", "/v1/deliveries/recover", { json: body })));
  }

  return (
    <Dialog title="Recover dead deliveries" onClose={onClose}>
      <Form verb="Recover" onSubmit={recover} onClose={onClose}>
        <p class="muted">
          Sends every dead delivery again, or only those whose event came in a period. Times are in your time zone.
        </p>
        <div class="columns">
          <TextField
            label="From"
            path="since"
            type="datetime-local"
            hint="Empty means however long ago."
            {...bind("since")}
          />
          <TextField
            label="Until"
            path="until"
            type="datetime-local"
            hint="Empty means up to now."
            {...bind("until")}
          />
        </div>
        <SelectField label="Hook" {...bind("hookId")}>
          <Options labels={{ "": "Every hook", ...hookNames }} />
        </SelectField>
      </Form>
    </Dialog>
  );
}
