import { rmSync } from "node:fs";
import * as z from "zod/mini";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { tryParseJson } from "../../../shared/util/text.ts";
import { type Connection, type ConnectionRef, connectionId, readConnection } from "../../base/connections.ts";
import { namesIn, readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import { homePath, type Profile } from "../../base/profile.ts";
import { OriginalSchema } from "../original.ts";
import { StoredPlanSchema } from "../plan.ts";

const FOLDER = "claude-code";

/** One settings file that holds forwarders, and all that it takes to write them again with the gateway down. */
const InstallationSchema = z.object({
  file: z.string(),
  gatewayUrl: z.string(),
  tenantId: z.string(),
  /** Where the forwarders send: to the device with its token, or to the gateway with an ingest key. */
  url: z.string(),
  key: z.string(),
  plan: StoredPlanSchema,
  /** The words that start a command forwarder. */
  program: z.array(z.string()),
  cloud: z.boolean(),
  failClosed: z.boolean(),
  paused: z.boolean(),
  restore: z.optional(OriginalSchema),
});
export type Installation = z.infer<typeof InstallationSchema>;

export function installations(): Installation[] {
  const names = namesIn(homePath(FOLDER));
  return names.filter((name) => name.endsWith(".json")).flatMap((name) => read(homePath(FOLDER, name)) ?? []);
}

/** Those that follow the hooks and can be paused. A repository's file is changed only when its user asks. */
export function localInstallations(): Installation[] {
  return installations().filter(({ cloud }) => !cloud);
}

export function installationsOf({ url, tenantId }: ConnectionRef): Installation[] {
  return localInstallations().filter((each) => each.gatewayUrl === url && each.tenantId === tenantId);
}

export function connectionRefOf({ gatewayUrl, tenantId }: Installation): ConnectionRef {
  return { url: gatewayUrl, tenantId };
}

export function connectionOf(installation: Installation): Connection | undefined {
  return callsDevice(installation) ? readConnection(connectionId(connectionRefOf(installation))) : undefined;
}

/** The key with which the events of these forwarders reach the gateway. */
export function ingestKeyOf(installation: Installation): (Profile & ConnectionRef) | undefined {
  const key = callsDevice(installation) ? connectionOf(installation)?.ingestKey : installation.key;
  return key === undefined ? undefined : { ...connectionRefOf(installation), key };
}

/** False for a repository's forwarders, and for those of the first release until their next session. */
export function callsDevice({ url, gatewayUrl }: Installation): boolean {
  return url !== gatewayUrl;
}

export function installationIn(file: string): Installation | undefined {
  return read(recordPath(file));
}

export function saveInstallation(installation: Installation): void {
  writePrivateFile(recordPath(installation.file), JSON.stringify(installation));
}

export function forgetInstallation(file: string): void {
  rmSync(recordPath(file), { force: true });
}

/** Tells a repository's forwarders, which `pause` must not rewrite, to stand aside. Their shell looks for it. */
export const PAUSE_MARK = `${FOLDER}/paused`;

export function markPaused(paused: boolean): void {
  if (paused) writePrivateFile(homePath(PAUSE_MARK), "");
  else rmSync(homePath(PAUSE_MARK), { force: true });
}

/** With a client's process id after it, the file that names the session which that client shows. */
export function waiterFilePrefix({ tenantId }: Installation): string {
  return homePath(FOLDER, `waiter-${tenantId}-`);
}

function recordPath(file: string): string {
  return homePath(FOLDER, `${digestOf(file).slice(0, 16)}.json`);
}

/** A damaged record counts as none, so that `install` and `uninstall` can still mend the settings. */
function read(path: string): Installation | undefined {
  const stored = Object(tryParseJson(readFileIfPresent(path) ?? ""));
  // The first release knew only forwarders that call the gateway.
  return InstallationSchema.safeParse({ gatewayUrl: stored.url, ...stored }).data;
}
