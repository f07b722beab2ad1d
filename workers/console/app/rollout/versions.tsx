import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Version } from "../../../../shared/protocol/version.ts";
import { request, write } from "../lib/api.ts";
import { formatMoment } from "../lib/format.ts";
import { done, idle, type Outcome } from "../lib/outcome.ts";
import { changeQuery, pageUrl, useRoute } from "../lib/router.ts";
import { usePreview } from "../lib/use-preview.ts";
import { useList, useResource } from "../lib/use-resource.ts";
import { Badge } from "../ui/badge.tsx";
import { Changes } from "../ui/changes.tsx";
import { DetailSheet, Dialog, DialogButton } from "../ui/dialog.tsx";
import { Form } from "../ui/form.tsx";
import { Empty, Facts } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { RelativeTime } from "../ui/time.tsx";

export function Versions(): VNode {
  const opened = useRoute().query.version;
  const list = useList("/v1/versions");
  const current = list.data?.[0]?.version;

  const columns: Column<Version>[] = [
    { title: "Version", labelled: true, cell: ({ version }) => version },
    {
      title: "Change",
      kind: "main",
      cell: ({ version, summary }) => (
        <a class="row-link" href={pageUrl("/rollout/versions", { version })}>
          {summary}
        </a>
      ),
    },
    {
      title: "Key",
      kind: "extra",
      cell: ({ keyName, keyId }) => <span class="muted truncate">{keyName ?? keyId}</span>,
    },
    { title: "When", cell: ({ at }) => <RelativeTime at={at} /> },
    {
      title: "Roll back",
      kind: "actions",
      cell: ({ version }) =>
        version === current ? (
          <Badge tone="accent">In force</Badge>
        ) : (
          <DialogButton
            forAdmins
            label={`Roll back to version ${version}`}
            dialog={(close) => <RollbackDialog to={version} onClose={close} />}
          >
            Roll back
          </DialogButton>
        ),
    },
  ];
  const empty = <Empty icon="history" title="No changes yet" about="Add a hook, and the change is listed here." />;

  return (
    <div class="panel">
      <ListTable list={list} columns={columns} keyOf={({ version }) => version} empty={empty} />
      {opened && <VersionDialog version={Number(opened)} />}
    </div>
  );
}

function VersionDialog({ version }: { version: number }): VNode {
  const diff = useResource("/v1/versions/:version", { param: { version: String(version) } });
  return (
    <DetailSheet title={`Version ${version}`} onClose={() => changeQuery({ version: undefined })}>
      <Loaded from={diff}>
        {({ summary, at, keyName, keyId, changes }) => (
          <>
            <Facts facts={{ Change: summary, When: formatMoment(at), Key: keyName ?? keyId }} />
            <Changes changes={changes} />
          </>
        )}
      </Loaded>
    </DetailSheet>
  );
}

function RollbackDialog({ to, onClose }: { to: number; onClose(): void }): VNode {
  const param = { version: String(to) };
  const [error, setError] = useState<Error>();
  const { preview, refresh } = usePreview(() =>
    request("POST", "/v1/versions/:version/rollback", { param, query: { dryRun: "true" } }),
  );
  useEffect(() => void refresh().catch(setError), [to]);

  async function rollBack(version: number | undefined): Promise<Outcome> {
    const { changes } = await write("POST", "/v1/versions/:version/rollback", { param, version });
    return changes.length > 0
      ? done(`Rolled back to version ${to}`)
      : idle(`Nothing changed: the configuration is already as at version ${to}.`);
  }

  return (
    <Dialog title={`Roll back to version ${to}?`} sheet onClose={onClose}>
      <Loaded from={{ ...preview, error }}>
        {({ changes }) => (
          <Form
            verb="Roll back"
            isReview
            version={preview?.version}
            onSubmit={rollBack}
            onConflict={refresh}
            onClose={onClose}
          >
            <p>This makes the changes below, as a new version. Keys, secrets and devices stay as they are.</p>
            <Changes changes={changes} />
          </Form>
        )}
      </Loaded>
    </Dialog>
  );
}
