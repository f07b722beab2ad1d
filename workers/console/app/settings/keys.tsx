import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Key, KeyInput, NewKey, Scope } from "../../../../shared/protocol/key.ts";
import { write } from "../lib/api.ts";
import { textOf } from "../lib/typed.ts";
import type { Draft } from "../lib/use-draft.ts";
import { useList, useResource } from "../lib/use-resource.ts";
import { Badge } from "../ui/badge.tsx";
import { Command } from "../ui/code.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { EditButton } from "../ui/edit-button.tsx";
import { Choice, TextField } from "../ui/fields.tsx";
import { Panel } from "../ui/layout.tsx";
import { Notice } from "../ui/notice.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { RelativeTime } from "../ui/time.tsx";

const SCOPE_NAMES: Record<Scope, string> = { ingest: "Ingest", device: "Device", viewer: "Viewer", admin: "Admin" };
const SCOPE_HINTS: Record<Scope, string> = {
  ingest: "Sends events. Give one to each agent.",
  device: "Connects one device, to run command hooks.",
  viewer: "Reads traces, deliveries, hooks and devices, here too. Changes nothing.",
  admin: "Does everything, and signs in to this console.",
};

type KeyDraft = Required<Omit<KeyInput, "expiresAt">>;

export function Keys(): VNode {
  const list = useList("/v1/keys");
  const ownId = useResource("/v1/whoami").data?.key.id;
  const [made, setMade] = useState<NewKey>();

  async function create(
    { name, scope, device }: KeyDraft,
    { idempotencyKey }: { idempotencyKey: string },
  ): Promise<void> {
    const body: KeyInput = { name: textOf(name), scope, device: scope === "admin" ? undefined : textOf(device) };
    setMade(await write("POST", "/v1/keys", { json: body, headers: { "idempotency-key": idempotencyKey } }));
  }

  const columns: Column<Key>[] = [
    {
      title: "Key",
      kind: "main",
      cell: ({ id, name }) => (
        <div class="row">
          {name && <span class="strong">{name}</span>}
          <code class="muted">{id}</code>
          {id === ownId && <Badge tone="accent">Signed in</Badge>}
        </div>
      ),
    },
    { title: "Scope", cell: ({ scope }) => <Badge>{SCOPE_NAMES[scope]}</Badge> },
    { title: "Device", cell: ({ device }) => device },
    { title: "Created", cell: ({ createdAt }) => <RelativeTime at={createdAt} /> },
    {
      title: "Revoke",
      kind: "actions",
      cell: ({ id, name }) => (
        <ConfirmButton
          look="quiet"
          icon="trash"
          verb="Revoke"
          subject={name ?? id}
          consequence={`${id === ownId ? "You will be signed out." : "Whatever uses it is refused at once."} This cannot be undone.`}
          onConfirm={() => write("DELETE", "/v1/keys/:id", { param: { id } })}
        />
      ),
    },
  ];
  const add = (
    <EditButton<KeyDraft>
      button={{ icon: "plus", children: "Create key" }}
      title="Create key"
      initial={{ name: "", scope: "ingest", device: "" }}
      fields={keyFields}
      onSave={create}
    />
  );

  return (
    <>
      {made && (
        <Notice tone="good">
          <p class="strong">Copy the new key now. It is never shown again.</p>
          <Command text={made.key} what="the new key" />
        </Notice>
      )}
      <Panel title="Keys" about="Agents, devices and people each use a key of their own." actions={add} flush>
        <ListTable list={list} columns={columns} keyOf={({ id }) => id} />
      </Panel>
    </>
  );
}

function keyFields({ values: { scope }, bind }: Draft<KeyDraft>): VNode {
  return (
    <>
      <TextField label="Name" path="name" hint="Shown beside each change that the key makes." {...bind("name")} />
      <Choice
        label="Scope"
        options={["ingest", "device", "admin"]}
        names={SCOPE_NAMES}
        hint={SCOPE_HINTS[scope]}
        {...bind("scope")}
      />
      {scope !== "admin" && (
        <TextField
          label="Device"
          path="device"
          required={scope === "device"}
          hint="Events sent with an ingest key belong to the device whose key has the same name."
          {...bind("device")}
        />
      )}
    </>
  );
}
