import { rmSync } from "node:fs";
import * as z from "zod/mini";
import { KEPT_UP_TO_DATE } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { tryParseJson } from "../../../shared/util/text.ts";
import { connectionFolder } from "../../base/connections.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import { homePath } from "../../base/profile.ts";
import { quote } from "../../base/quote.ts";
import { type FileEdit, isInPlace } from "../file-edit.ts";
import { OriginalSchema } from "../original.ts";
import { PAUSED_NOTICE, StoredPlanSchema } from "../plan.ts";
import type { UserWiring, WiredEvent } from "../wiring.ts";
import { answerAll, blockOn, entriesOf, forwardAll, type Handling, noticeOn, SCRIPT_NAME, scriptOf } from "./text.ts";

const CLOSED = 'The device does not answer. Run "hookyard doctor", or "hookyard pause" to work without hooks.';
const OPEN = 'Hookyard\'s device does not answer, so its hooks are not running. Run "hookyard doctor".';

/** One agent's tie to a device, and all that it takes to write its script again with the gateway down. */
const InstallationSchema = z.object({
  connection: z.object({ url: z.string(), tenantId: z.string() }),
  /** The agent's folders that hold forwarders. A variable such as CODEX_HOME lets a user have several. */
  folders: z.array(z.string()),
  originals: z.record(z.string(), OriginalSchema),
  plan: StoredPlanSchema,
  failClosed: z.boolean(),
  paused: z.boolean(),
});
export type Installation = z.infer<typeof InstallationSchema>;

/** A damaged record counts as none, so that `install` and `uninstall` can still mend the settings. */
export function readInstallation(wiring: UserWiring): Installation | undefined {
  return InstallationSchema.safeParse(tryParseJson(readFileIfPresent(recordPath(wiring)) ?? "")).data;
}

/** The next event, of any session, meets the new script. */
export function saveInstallation(wiring: UserWiring, installation: Installation): void {
  writePrivateFile(scriptPath(wiring), scriptFor(wiring, installation));
  writePrivateFile(recordPath(wiring), JSON.stringify(installation));
}

/** Sessions that are open go on calling the script, so one stays that does nothing. */
export function forgetInstallation(wiring: UserWiring): void {
  if (readFileIfPresent(scriptPath(wiring))) writePrivateFile(scriptPath(wiring), scriptOf(answerAll([], () => "")));
  rmSync(recordPath(wiring), { force: true });
}

export function hasCurrentScript(wiring: UserWiring, installation: Installation): boolean {
  return readFileIfPresent(scriptPath(wiring)) === scriptFor(wiring, installation);
}

/** The agent's shell reads the script itself, which saves starting another. */
export function editsIn(wiring: UserWiring, folder: string): FileEdit[] {
  // Gemini fills in `$NAME` even inside single quotes.
  const call = `. ${quote(scriptPath(wiring)).replaceAll("$", () => "$''")}`;
  const ifGone = `Its files are gone. Run "hookyard install ${wiring.name}", or "hookyard uninstall".`;
  return wiring.edits(folder, entriesOf(wiring, call, ifGone));
}

export function holdsForwarders(wiring: UserWiring, folder: string): boolean {
  return editsIn(wiring, folder).every(isInPlace);
}

export function closedGates({ events }: UserWiring, installation: Installation): string[] {
  return events.filter((event) => isClosed(event, installation)).map(({ name }) => name);
}

function isClosed({ isGate, row }: WiredEvent, { plan, failClosed }: Installation): boolean {
  return isGate && (failClosed || plan.events.some(({ event, closed }) => closed && event === row.name));
}

function scriptFor(wiring: UserWiring, installation: Installation): string {
  const { events } = wiring;
  if (installation.paused) {
    return scriptOf(answerAll(events, (event) => (event.isGate ? "" : noticeOn(wiring, event, PAUSED_NOTICE))));
  }

  const handlings = events.map((event): Handling => {
    const planned = installation.plan.events.find((each) => each.event === event.row.name);
    return {
      event,
      timeoutSeconds: planned?.timeoutSeconds ?? event.row.callerTimeoutMs / 1000,
      failure: isClosed(event, installation) ? blockOn(wiring, event, CLOSED) : noticeOn(wiring, event, OPEN),
    };
  });
  const folder = `hy_folder=${quote(connectionFolder(installation.connection))}`;
  return scriptOf([folder, ...forwardAll(wiring, handlings, KEPT_UP_TO_DATE)]);
}

function scriptPath({ name }: UserWiring): string {
  return homePath(name, SCRIPT_NAME);
}

function recordPath({ name }: UserWiring): string {
  return homePath(name, "installation.json");
}
