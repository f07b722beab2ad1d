import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Key, KeyInput, NewKey, Scope } from "../../../../shared/protocol/key.ts";
import { hasExpired } from "../../../../shared/protocol/key-format.ts";
import { write } from "../lib/api.ts";
import { counted } from "../lib/format.ts";
import { done, idle, type Outcome } from "../lib/outcome.ts";
import { changeQuery, pageUrl, useRoute } from "../lib/router.ts";
import { textOf } from "../lib/typed.ts";
import type { Draft } from "../lib/use-draft.ts";
import { useList, useResource } from "../lib/use-resource.ts";
import { Badge } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { Command } from "../ui/code.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { EditButton } from "../ui/edit-button.tsx";
import { Choice, Options, SelectField, TextField } from "../ui/fields.tsx";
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

const DAY_MS = 86_400_000;
const LIFETIMES = {
  1: "In a day",
  7: "In a week",
  30: "In 30 days",
  90: "In 90 days",
  365: "In a year",
  never: "Never",
};

type KeyDraft = Required<Omit<KeyInput, "expiresAt">> & { days: string };

export function Keys(): VNode {
  const { madeBy } = useRoute().query;
  const list = useList("/v1/keys", { query: { createdBy: madeBy } });
  const ownId = useResource("/v1/whoami").data?.key.id;
  const [made, setMade] = useState<NewKey>();

  async function create(
    { name, scope, device, days }: KeyDraft,
    { idempotencyKey }: { idempotencyKey: string },
  ): Promise<void> {
    const body: KeyInput = {
      name: textOf(name),
      scope,
      device: namesDevice(scope) ? textOf(device) : undefined,
      expiresAt: days === "never" ? undefined : new Date(Date.now() + Number(days) * DAY_MS).toISOString(),
    };
    setMade(await write("POST", "/v1/keys", { json: body, headers: { "idempotency-key": idempotencyKey } }));
  }

  const labelOf = (keyId: string): string => list.data?.find(({ id }) => id === keyId)?.name ?? keyId;
  const columns: Column<Key>[] = [
    {
      title: "Key",
      kind: "main",
      cell: ({ id, name, createdBy }) => (
        <>
          <div class="row">
            {name && <span class="strong">{name}</span>}
            <code class="muted">{id}</code>
            {id === ownId && <Badge tone="accent">Signed in</Badge>}
          </div>
          {createdBy && (
            <p class="hint">
              Made by <a href={pageUrl("/settings/keys", { madeBy: createdBy })}>{labelOf(createdBy)}</a>
            </p>
          )}
        </>
      ),
    },
    { title: "Scope", cell: ({ scope }) => <Badge>{SCOPE_NAMES[scope]}</Badge> },
    { title: "Device", cell: ({ device }) => device },
    { title: "Created", kind: "extra", cell: ({ createdAt }) => <RelativeTime at={createdAt} /> },
    {
      title: "Last used",
      labelled: true,
      cell: ({ lastUsedAt }) => (lastUsedAt ? <RelativeTime at={lastUsedAt} /> : "Never"),
    },
    { title: "Expires", labelled: true, cell: (key) => <Expiry {...key} /> },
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
      initial={{ name: "", scope: "ingest", device: "", days: "never" }}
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
      {madeBy && <MadeBy id={madeBy} />}
      <Panel title="Keys" about="Agents, devices and people each use a key of their own." actions={add} flush>
        <ListTable list={list} columns={columns} keyOf={({ id }) => id} />
      </Panel>
    </>
  );
}

function Expiry(key: Key): VNode {
  if (hasExpired(key, Date.now())) return <Badge tone="warn">Expired</Badge>;
  return key.expiresAt ? <RelativeTime at={key.expiresAt} /> : <>Never</>;
}

function MadeBy({ id }: { id: string }): VNode {
  async function revokeAll(): Promise<Outcome> {
    const { revoked } = await write("POST", "/v1/keys/:id/revoke-made", { param: { id } });
    return revoked.length > 0 ? done(`Revoked ${counted(revoked.length, "key")}`) : idle("There was none to revoke.");
  }

  return (
    <Notice>
      <p>
        These are the keys that <code>{id}</code> made, and those that they made in turn.
      </p>
      <div class="row">
        <Button onClick={() => changeQuery({ madeBy: undefined })}>Show all keys</Button>
        <ConfirmButton
          verb="Revoke"
          subject="all of them"
          consequence="Whatever uses them is refused at once. Your own key stays, with what it made. This cannot be undone."
          onConfirm={revokeAll}
        >
          Revoke all of them
        </ConfirmButton>
      </div>
    </Notice>
  );
}

function namesDevice(scope: Scope): boolean {
  return scope === "ingest" || scope === "device";
}

function keyFields({ values: { scope }, bind }: Draft<KeyDraft>): VNode {
  return (
    <>
      <TextField label="Name" path="name" hint="Shown beside each change that the key makes." {...bind("name")} />
      <Choice
        label="Scope"
        options={["ingest", "device", "viewer", "admin"]}
        names={SCOPE_NAMES}
        hint={SCOPE_HINTS[scope]}
        {...bind("scope")}
      />
      {namesDevice(scope) && (
        <TextField
          label="Device"
          path="device"
          required={scope === "device"}
          hint="Events sent with an ingest key belong to the device whose key has the same name."
          {...bind("device")}
        />
      )}
      <SelectField label="Expires" path="expiresAt" {...bind("days")}>
        <Options labels={LIFETIMES} />
      </SelectField>
    </>
  );
}
