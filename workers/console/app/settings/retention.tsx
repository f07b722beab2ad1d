import type { VNode } from "preact";
import { DEFAULT_RETENTION_DAYS, MAX_RETENTION_DAYS } from "../../../../shared/protocol/limits.ts";
import { counted } from "../lib/format.ts";
import { numberOf } from "../lib/typed.ts";
import { Checkbox, TextField } from "../ui/fields.tsx";
import { Notice } from "../ui/notice.tsx";
import { SettingsPanel } from "./settings-panel.tsx";

export function Retention(): VNode {
  return (
    <SettingsPanel
      title="Retention"
      about="How long traces and finished deliveries are kept."
      factsOf={({ retention }) => ({
        "Kept for": counted(retention?.days ?? DEFAULT_RETENTION_DAYS, "day"),
        "What is kept": retention?.payloads === false ? "Metadata only" : "Metadata, payloads and replies",
      })}
      draftOf={({ retention }) => ({ days: retention?.days?.toString() ?? "", payloads: retention?.payloads ?? true })}
      settingsOf={({ days, payloads }) => ({ retention: { days: numberOf(days, "retention.days"), payloads } })}
      fields={({ bind, values }) => (
        <>
          <TextField
            label="Days"
            path="retention.days"
            placeholder={String(DEFAULT_RETENTION_DAYS)}
            hint={`Up to ${MAX_RETENTION_DAYS} for traces, within the storage quota, and ${DEFAULT_RETENTION_DAYS} for deliveries. A shorter period deletes what is older at once, and for good.`}
            {...bind("days")}
          />
          <Checkbox label="Keep payloads and replies" hint="Otherwise only metadata is kept." {...bind("payloads")} />
          {!values.payloads && (
            <Notice tone="warn">
              Saving also erases the payloads and replies that are already stored, for good. A delivery that has arrived
              can then no longer be resent. Pending and dead ones keep their body, and so do stored messages.
            </Notice>
          )}
        </>
      )}
    />
  );
}
