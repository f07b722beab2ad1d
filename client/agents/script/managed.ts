import { existsSync } from "node:fs";
import { join } from "node:path";
import { type ConnectionRef, connectionId } from "../../base/connections.ts";
import { readFileIfPresent } from "../../base/files.ts";
import type { Wiring } from "../wiring.ts";
import { SCRIPT_NAME } from "./text.ts";

// Managed forwarders are in an agent's system-level settings, and call a script beside those that only root can change.

/** Holds the script, and the record from which `uninstall --managed` restores the agent's files. */
export function ownFolder({ managedFolder }: Wiring): string {
  return join(managedFolder, "hookyard");
}

export function managedScript(wiring: Wiring): string {
  return join(ownFolder(wiring), SCRIPT_NAME);
}

/** Where the script looks for a device, below a user's Hookyard folder. With no connection, any will do. */
export function devicePattern(connection: ConnectionRef | undefined): string {
  return `/connections/${connection ? connectionId(connection) : "*"}`;
}

/** Whether an administrator has made the agent call a device: any, or that of this connection. */
export function isManaged(wiring: Wiring, connection?: ConnectionRef): boolean {
  if (!existsSync(managedScript(wiring))) return false;
  const script = readFileIfPresent(managedScript(wiring)) ?? "";
  return !connection || [connection, undefined].some((each) => script.includes(devicePattern(each)));
}
