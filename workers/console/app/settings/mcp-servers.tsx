import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { McpServerView } from "../../../../shared/protocol/model.ts";
import { get, ignoreNotFound, write } from "../lib/api.ts";
import { mergeAs } from "../lib/merge.ts";
import { headersOf, newNameOf, numberOf, type Pair } from "../lib/typed.ts";
import type { Draft } from "../lib/use-draft.ts";
import { useList } from "../lib/use-resource.ts";
import { Button } from "../ui/button.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { EditButton, EditDialog } from "../ui/edit-button.tsx";
import { TextField } from "../ui/fields.tsx";
import { HeadersField } from "../ui/headers-field.tsx";
import { Empty, Panel } from "../ui/layout.tsx";
import { type Column, ListTable } from "../ui/table.tsx";
import { NeededBy } from "./needed-by.tsx";

interface ServerDraft {
  name: string;
  url: string;
  headers: Pair[];
  connectTimeoutMs: string;
}

interface ServerProps {
  server: McpServerView;
  version?: number;
}

export function McpServers(): VNode {
  const list = useList("/v1/mcp-servers", { all: true });
  const { version } = list;
  const [edited, setEdited] = useState<McpServerView>();

  const columns: Column<McpServerView>[] = [
    { title: "Name", cell: ({ name }) => <span class="strong truncate">{name}</span> },
    { title: "URL", kind: "main", cell: ({ url }) => <code>{url}</code> },
    {
      title: "Actions",
      kind: "actions",
      cell: (server) => <ServerActions server={server} version={version} onEdit={() => setEdited(server)} />,
    },
  ];
  const add = (
    <EditButton
      button={{ icon: "plus", children: "Add server" }}
      title="Add MCP server"
      initial={serverDraftOf({ name: "", url: "" })}
      version={version}
      fields={(draft) => (
        <>
          <TextField
            label="Name"
            path="name"
            required
            hint="Hooks refer to the server by this name."
            {...draft.bind("name")}
          />
          {serverFields(draft)}
        </>
      )}
      onSave={(values, { version }) => save({ ...values, name: newNameOf(values.name, list.data) }, version)}
    />
  );
  const empty = (
    <Empty icon="hook" title="No MCP servers yet" about="Add one, and an MCP tool hook can call its tools." />
  );

  return (
    <Panel title="MCP servers" about="What MCP tool hooks call, over Streamable HTTP." actions={add} flush>
      <ListTable list={list} columns={columns} keyOf={({ name }) => name} empty={empty} />
      {edited && <ServerDialog server={edited} version={version} onClose={() => setEdited(undefined)} />}
    </Panel>
  );
}

/** It stands outside the table, so that it stays open if someone else deletes its row. */
function ServerDialog({ server, version, onClose }: ServerProps & { onClose(): void }): VNode {
  async function read(): Promise<ServerDraft | undefined> {
    const latest = await get("/v1/mcp-servers/:name", { param: { name: server.name } }).catch(ignoreNotFound);
    return latest && serverDraftOf(latest);
  }

  return (
    <EditDialog
      title={`Edit ${server.name}`}
      initial={serverDraftOf(server)}
      version={version}
      latest={{ read, merge: mergeAs(serverOf, serverDraftOf) }}
      fields={serverFields}
      onSave={(values, { version }) => save(values, version)}
      onClose={onClose}
    />
  );
}

function ServerActions({ server: { name }, version, onEdit }: ServerProps & { onEdit(): void }): VNode {
  return (
    <>
      <Button look="quiet" icon="edit" label={`Edit ${name}`} onClick={onEdit} />
      <ConfirmButton
        look="quiet"
        icon="trash"
        verb="Delete"
        subject={name}
        consequence="Hooks that call it will fail."
        details={<NeededBy need={`mcp_server:${name}`} />}
        version={version}
        onConfirm={(version) => write("DELETE", "/v1/mcp-servers/:name", { param: { name }, version })}
      />
    </>
  );
}

function serverFields({ bind }: Draft<ServerDraft>): VNode {
  return (
    <>
      <TextField label="URL" path="url" required mono placeholder="https://mcp.example.com/mcp" {...bind("url")} />
      <HeadersField path="headers" {...bind("headers")} />
      <TextField
        label="Time to connect (ms)"
        path="connectTimeoutMs"
        hint="Leave it empty for the default."
        {...bind("connectTimeoutMs")}
      />
    </>
  );
}

function serverDraftOf({ name, url, headers = {}, connectTimeoutMs }: McpServerView): ServerDraft {
  return { name, url, headers: Object.entries(headers), connectTimeoutMs: connectTimeoutMs?.toString() ?? "" };
}

function serverOf({ name, url, headers, connectTimeoutMs }: ServerDraft): McpServerView {
  return {
    name,
    url: url.trim(),
    headers: headersOf(headers, "headers"),
    connectTimeoutMs: numberOf(connectTimeoutMs, "connectTimeoutMs"),
  };
}

function save(draft: ServerDraft, version: number | undefined): Promise<unknown> {
  return write("PUT", "/v1/mcp-servers/:name", { param: { name: draft.name }, json: serverOf(draft), version });
}
