import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ImportResult } from "../../../../shared/protocol/import.ts";
import { request, type Versioned, write } from "../lib/api.ts";
import { counted } from "../lib/format.ts";
import { textOf } from "../lib/typed.ts";
import { type Draft, useDraft } from "../lib/use-draft.ts";
import { Button } from "../ui/button.tsx";
import { ChangeBadge } from "../ui/changes.tsx";
import { Dialog, DialogButton } from "../ui/dialog.tsx";
import { Checkbox, Field, TextField } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Findings, Notice } from "../ui/notice.tsx";
import { toast } from "../ui/toast.tsx";

interface ImportDraft {
  /** Sent as bytes, so that the gateway reads it just as `hookyard import` would have it read. */
  file?: File;
  pasted: string;
  source: string;
  project: string;
  partial: boolean;
}

export function ImportButton(): VNode {
  return (
    <DialogButton icon="upload" dialog={(close) => <ImportDialog onClose={close} />}>
      Import
    </DialogButton>
  );
}

function ImportDialog({ onClose }: { onClose(): void }): VNode {
  const draft = useDraft<ImportDraft>({ pasted: "", source: "default", project: "", partial: false });
  const [preview, setPreview] = useState<Versioned<ImportResult>>();

  const { file, pasted, source, project, partial } = draft.values;
  const body = file ?? pasted;
  const query = { source: textOf(source), project: textOf(project), partial: String(partial) };

  async function apply(version: number | undefined): Promise<void> {
    const { imported } = await write("POST", "/v1/hooks/import", { query, body, version });
    toast(`Imported ${counted(imported, "hook")}`);
  }

  return (
    <Dialog title="Import hooks" sheet onClose={onClose}>
      {preview ? (
        <Form
          key="apply"
          verb="Import"
          isReview
          version={preview.version}
          onSubmit={apply}
          onClose={onClose}
          actions={<Button onClick={() => setPreview(undefined)}>Back</Button>}
        >
          <Preview result={preview.data} />
        </Form>
      ) : (
        <Form
          key="choose"
          verb="Preview changes"
          onSubmit={() =>
            request("POST", "/v1/hooks/import", { query: { ...query, dryRun: "true" }, body }).then(setPreview)
          }
        >
          <ImportFields draft={draft} />
        </Form>
      )}
    </Dialog>
  );
}

function ImportFields({ draft: { values, bind, change } }: { draft: Draft<ImportDraft> }): VNode {
  return (
    <>
      {values.file ? (
        <p class="row">
          <code>{values.file.name}</code>
          <Button onClick={() => change({ file: undefined })}>Choose another file</Button>
        </p>
      ) : (
        <>
          <Field label="File" hint="A Claude Code settings.json, or a plugin's hooks.json.">
            {(control) => (
              <input
                {...control}
                class="input"
                type="file"
                onChange={(event) => change({ file: event.currentTarget.files?.[0] })}
              />
            )}
          </Field>
          <TextField label="Or paste it" required mono rows={12} {...bind("pasted")} />
        </>
      )}
      <div class="columns">
        <TextField
          label="Source name"
          path="source"
          hint="It replaces the hooks last imported under this name."
          {...bind("source")}
        />
        <TextField
          label="Project"
          path="project"
          mono
          hint="A glob of the project roots where these hooks run."
          {...bind("project")}
        />
      </div>
      <Checkbox
        label="Leave out hooks with faults"
        hint="Otherwise one fault stops the whole import."
        {...bind("partial")}
      />
    </>
  );
}

function Preview({ result }: { result: ImportResult }): VNode {
  const changes = (["added", "changed", "removed"] as const).flatMap((kind) =>
    result[kind].map((hook) => ({ kind, ...hook })),
  );
  return (
    <>
      <p>
        The source <code>{result.source}</code> will have {counted(result.imported, "hook")}.{" "}
        {changes.length === 0 ? "None of them changes." : "Nothing has changed yet."}
      </p>
      {result.warnings.length > 0 && (
        <Notice tone="warn">
          <p class="strong">{counted(result.warnings.length, "warning")}</p>
          <Findings findings={result.warnings} />
        </Notice>
      )}
      <ul class="item-list">
        {changes.map(({ kind, id, name, event, fields }, index) => (
          <li key={id ?? index}>
            <p class="row">
              <ChangeBadge kind={kind} />
              <span class="strong">{name}</span>
              <span class="muted">{event}</span>
              {fields && <code>{fields.join(", ")}</code>}
            </p>
          </li>
        ))}
      </ul>
    </>
  );
}
