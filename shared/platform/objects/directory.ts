import { type Erasable, type Namespace, objectName, type Stub } from "./object.ts";

export type ObjectKind = "TENANT" | "SESSION" | "LOG" | "OUTBOX" | "DEVICE" | "INBOX" | "FILES";

export interface DirectoryBinding {
  DIRECTORY: Namespace<DirectoryApi>;
}

/** Cloudflare cannot list a namespace from inside a Worker, so objects enrol here when they first store something. */
export interface DirectoryApi extends Erasable {
  enrol(kind: ObjectKind, name: string): Promise<void>;
  withdraw(kind: ObjectKind, name: string): Promise<void>;
  /** Object names in order, starting after `after`. */
  list(kind: ObjectKind, page: { after?: string | undefined; limit: number }): Promise<string[]>;
  has(kind: ObjectKind, name: string): Promise<boolean>;
  /** The names of the Session objects with this session id, whoever the sender. */
  sessionsCalled(sessionId: string): Promise<string[]>;

  /** Records which sessions have, and which no longer have, background commands on a device. */
  setDeviceSessions(device: string, added: string[], removed: string[]): Promise<void>;
  devicesWithSession(sessionId: string): Promise<string[]>;

  /**
   * Erases the tenant and some of its objects. An alarm erases the rest, and any that enrol later.
   * `waiting` means that all are gone but those whose erasure failed, which the alarm tries again.
   */
  eraseTenant(): Promise<"done" | "unfinished" | "waiting">;
}

/** Lists one tenant's objects. */
export function directoryOf(env: DirectoryBinding, tenantId: string): Stub<DirectoryApi> {
  return env.DIRECTORY.getByName(objectName(tenantId));
}

/** Lists the tenants. */
export function rootDirectory(env: DirectoryBinding): Stub<DirectoryApi> {
  return env.DIRECTORY.getByName(objectName("root"));
}
