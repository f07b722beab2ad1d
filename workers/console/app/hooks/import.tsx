import type { VNode } from "preact";
import type { HookChange, ImportResult } from "../../../../shared/protocol/import.ts";
import { request, write } from "../lib/api.ts";
import { counted } from "../lib/format.ts";
import { done, idle, type Outcome } from "../lib/outcome.ts";
import { textOf } from "../lib/typed.ts";
import { type Draft, useDraft } from "../lib/use-draft.ts";
import { usePreview } from "../lib/use-preview.ts";
import { useList } from "../lib/use-resource.ts";
import { Badge } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { ChangeBadge, Changes } from "../ui/changes.tsx";
import { Dialog, DialogButton } from "../ui/dialog.tsx";
import { Checkbox, Field, TextField } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Findings, Notice } from "../ui/notice.tsx";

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
    <DialogButton forAdmins icon="upload" dialog={(close) => <ImportDialog onClose={close} />}>
      Import
    </DialogButton>
  );
}

function ImportDialog({ onClose }: { onClose(): void }): VNode {
  const draft = useDraft<ImportDraft>({ pasted: "", source: "", project: "", partial: false });

  const { file, pasted, source, project, partial } = draft.values;
  const body = file ?? pasted;
  const query = { source: source.trim(), project: textOf(project), partial: String(partial) };

  const { preview, refresh, clear } = usePreview(() =>
    request("POST", "/v1/hooks/import", { query: { ...query, dryRun: "true" }, body }),
  );

  async function apply(version: number | undefined): Promise<Outcome> {
    const result = await write("POST", "/v1/hooks/import", { query, body, version });
    return changesAnything(result)
      ? done(`Imported ${counted(result.imported, "hook")} as ${result.source}`)
      : idle("Nothing changed: the file brings nothing new.");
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
          onConflict={refresh}
          onClose={onClose}
          actions={<Button onClick={clear}>Back</Button>}
        >
          <Preview result={preview.data} />
        </Form>
      ) : (
        <Form key="choose" verb="Preview changes" onSubmit={refresh}>
          <ImportFields draft={draft} />
        </Form>
      )}
    </Dialog>
  );
}

function ImportFields({ draft: { values, bind, change } }: { draft: Draft<ImportDraft> }): VNode {
  const { data: hooks = [] } = useList("/v1/hooks", { all: true });
  const inUse = [...new Set(hooks.flatMap(({ origin }) => (origin.kind === "import" ? origin.source : [])))].join(", ");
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
          required
          placeholder="team-policy"
          hint={`It replaces the hooks last imported under this name.${inUse && ` In use: ${inUse}.`}`}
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

function changesAnything({ added, changed, removed, otherChanges = [] }: ImportResult): boolean {
  return [added, changed, removed, otherChanges].some((list) => list.length > 0);
}

/** What is lost comes first, since a long file's other changes fill many screens. */
function Preview({ result }: { result: ImportResult }): VNode {
  const { source, imported, removed, otherChanges, warnings, kept } = result;
  return (
    <>
      <p>
        The source <code>{source}</code> will have {counted(imported, "hook")}.{" "}
        {changesAnything(result) ? "Nothing has changed yet." : "The import would change nothing."}
      </p>
      {removed.length > 0 && (
        <>
          <Notice tone="bad">
            This removes {counted(removed.length, "hook")} that the file does not have. If it is a different file, go
            back and give it a source name of its own.
          </Notice>
          <HookList hooks={removed} badge={<ChangeBadge kind="removed" />} />
        </>
      )}
      {otherChanges && <Changes changes={otherChanges} />}
      {warnings.length > 0 && (
        <Notice tone="warn">
          <p class="strong">{counted(warnings.length, "warning")}</p>
          <Findings findings={warnings} />
        </Notice>
      )}
      <HookList hooks={result.changed} badge={<ChangeBadge kind="changed" />} />
      <HookList hooks={kept} badge={<Badge>Keeps your edit</Badge>} />
      <HookList hooks={result.added} badge={<ChangeBadge kind="added" />} />
    </>
  );
}

function HookList({ hooks, badge }: { hooks: HookChange[]; badge: VNode }): VNode | null {
  if (hooks.length === 0) return null;
  return (
    <ul class="item-list">
      {hooks.map(({ id, name, event, fields }, index) => (
        <li key={id ?? index}>
          <p class="row">
            {badge}
            <span class="strong">{name}</span>
            <span class="muted">{event}</span>
            {fields && <code>{fields.join(", ")}</code>}
          </p>
        </li>
      ))}
    </ul>
  );
}
