import { existsSync, readdirSync } from "node:fs";
import * as z from "zod/mini";
import { digestOf } from "../../shared/protocol/device-digest.ts";
import { tryParseJson } from "../../shared/util/text.ts";
import { readFileIfPresent, writePrivateFile } from "./files.ts";
import { homePath } from "./profile.ts";

const FOLDER = "connections";
/** Short, because the path of a Unix socket is limited to about 100 bytes. */
const ID_CHARS = 12;

/** This machine's tie to one tenant of one gateway. Each has a device, a port and a folder of its own. */
const ConnectionSchema = z.object({
  url: z.string(),
  tenantId: z.string(),
  /** The device's name, which both keys carry. An ingest key need not have one. */
  name: z.optional(z.string()),
  ingestKey: z.string(),
  /** Without it the device only relays. */
  deviceKey: z.optional(z.string()),
  /** What forwarders show to the device. It is worth nothing to the gateway. */
  token: z.string(),
  /** On 127.0.0.1. */
  port: z.number(),
  paused: z.boolean(),
  /** Set by `uninstall`. The device ends once its spool is empty. */
  leaving: z.optional(z.boolean()),
});
export type Connection = z.infer<typeof ConnectionSchema>;

export type ConnectionRef = Pick<Connection, "url" | "tenantId">;

/** What a connection's folder holds. The link to the gateway names its own files, for the policy and the spool. */
export const CONNECTION_FILES = {
  record: "connection.json",
  socket: "device.sock",
  /** A script that hands an event to the device, which it starts if need be. */
  relay: "relay.sh",
  log: "device.log",
  sessions: "sessions",
  folders: "folders.json",
  versions: "approved-versions.json",
  link: "link",
  /** A file for each invite that `join` has used here. */
  invites: "invites",
} as const;

export function connectionId({ url, tenantId }: ConnectionRef): string {
  return digestOf([url, tenantId]).slice(0, ID_CHARS);
}

export function connectionFolder(connection: ConnectionRef): string {
  return homePath(FOLDER, connectionId(connection));
}

export function connectionPath(connection: ConnectionRef, file: keyof typeof CONNECTION_FILES): string {
  return homePath(FOLDER, connectionId(connection), CONNECTION_FILES[file]);
}

/** A damaged record counts as none, so that `install` can write it again. */
export function readConnection(id: string): Connection | undefined {
  return ConnectionSchema.safeParse(
    tryParseJson(readFileIfPresent(homePath(FOLDER, id, CONNECTION_FILES.record)) ?? ""),
  ).data;
}

export function connections(): Connection[] {
  const entries = existsSync(homePath(FOLDER)) ? readdirSync(homePath(FOLDER), { withFileTypes: true }) : [];
  return entries.flatMap((entry) => (entry.isDirectory() && readConnection(entry.name)) || []);
}

/** A running device keeps the keys, token and port that it started with. */
export function saveConnection(connection: Connection): void {
  writePrivateFile(connectionPath(connection, "record"), `${JSON.stringify(connection, null, 2)}\n`);
}
