import type { VNode } from "preact";
import type { HookBacklog, RecoverInput } from "../../../../shared/protocol/delivery.ts";
import { write } from "../lib/api.ts";
import { counted } from "../lib/format.ts";
import { useDraft } from "../lib/use-draft.ts";
import { Dialog, DialogButton } from "../ui/dialog.tsx";
import { Options, SelectField, TextField } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { toast } from "../ui/toast.tsx";

const DAY_MS = 86_400_000;

export function RecoverButton({ hooks }: { hooks: HookBacklog[] }): VNode {
  return (
    <DialogButton icon="history" dialog={(close) => <RecoverDialog hooks={hooks} onClose={close} />}>
      Recover
    </DialogButton>
  );
}

function RecoverDialog({ hooks, onClose }: { hooks: HookBacklog[]; onClose(): void }): VNode {
  const { values, bind } = useDraft({ since: localMinute(new Date(Date.now() - DAY_MS)), until: "", hookId: "" });
  const hookNames = Object.fromEntries(
    hooks.map(({ hookId, hookName, dead }) => [hookId, `${hookName} (${dead} dead)`]),
  );

  async function recover(): Promise<void> {
    const body: RecoverInput = {
      since: new Date(values.since).toISOString(),
      until: values.until ? new Date(values.until).toISOString() : undefined,
      hookId: values.hookId || undefined,
    };
    const { recovered } = await write("POST", "/v1/deliveries/recover", { json: body });
    toast(`Queued ${counted(recovered, "delivery", "deliveries")} again`);
  }

  return (
    <Dialog title="Recover dead deliveries" onClose={onClose}>
      <Form verb="Recover" onSubmit={recover} onClose={onClose}>
        <p class="muted">
          Sends again every dead delivery whose event came in this period. Times are in your time zone.
        </p>
        <div class="columns">
          <TextField label="From" path="since" type="datetime-local" required {...bind("since")} />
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

/** As a `datetime-local` input writes a time. */
function localMinute(date: Date): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, "2026-01-01T00:00".length);
}
