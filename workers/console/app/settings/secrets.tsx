import type { VNode } from "preact";
import type { Secret } from "../../../../shared/protocol/secret.ts";
import { write } from "../lib/api.ts";
import { newNameOf } from "../lib/typed.ts";
import { useList } from "../lib/use-resource.ts";
import { ConfirmButton } from "../ui/dialog.tsx";
import { EditButton } from "../ui/edit-button.tsx";
import { TextField } from "../ui/fields.tsx";
import { Empty, Panel } from "../ui/layout.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { RelativeTime } from "../ui/time.tsx";
import { NeededBy } from "./needed-by.tsx";

const COLUMNS: Column<Secret>[] = [
  { title: "Name", kind: "main", cell: ({ name }) => <code>{name}</code> },
  { title: "Set", labelled: true, cell: ({ updatedAt }) => <RelativeTime at={updatedAt} /> },
  {
    title: "Actions",
    kind: "actions",
    cell: ({ name }) => (
      <>
        <EditButton
          button={{ look: "quiet", icon: "edit", label: `Replace ${name}` }}
          title={`Replace ${name}`}
          initial={{ value: "" }}
          fields={({ bind }) => (
            <TextField label="New value" path="value" type="password" required {...bind("value")} />
          )}
          onSave={(body) => write("PUT", "/v1/secrets/:name", { param: { name }, json: body })}
        />
        <ConfirmButton
          look="quiet"
          icon="trash"
          verb="Delete"
          subject={name}
          consequence="A hook that sends it as a credential will fail, and other headers get empty text. Rolling back does not bring it back."
          details={<NeededBy need={`secret:${name}`} />}
          onConfirm={() => write("DELETE", "/v1/secrets/:name", { param: { name } })}
        />
      </>
    ),
  },
];

export function Secrets(): VNode {
  const list = useList("/v1/secrets", { all: true });

  const add = (
    <EditButton
      button={{ icon: "plus", children: "Add secret" }}
      title="Add secret"
      initial={{ name: "", value: "" }}
      fields={({ bind }) => (
        <>
          <TextField label="Name" path="name" required mono placeholder="POLICY_TOKEN" {...bind("name")} />
          <TextField label="Value" path="value" type="password" required {...bind("value")} />
        </>
      )}
      onSave={({ name, value }) =>
        write("PUT", "/v1/secrets/:name", {
          param: { name: newNameOf(name) },
          json: { value },
          headers: { "if-none-match": "*" },
        })
      }
    />
  );
  const empty = <Empty icon="key" title="No secrets yet" about="Add one, then write $NAME in a hook's header." />;

  return (
    <Panel title="Secrets" about="Stored encrypted, and never shown again." actions={add} flush>
      <ListTable list={list} columns={COLUMNS} keyOf={({ name }) => name} empty={empty} />
    </Panel>
  );
}
