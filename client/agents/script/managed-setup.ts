import { chmodSync, mkdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { MANAGED } from "../../../shared/core/formats/claude-code/forwarder.ts";
import { AGENT_TITLES } from "../../../shared/protocol/agent-names.ts";
import { tryParseJson } from "../../../shared/util/text.ts";
import { CONNECTION_FILES, type ConnectionRef } from "../../base/connections.ts";
import { hasCode, readFileIfPresent, writePrivateFile, writeUserFile } from "../../base/files.ts";
import { count } from "../../base/output.ts";
import { quote } from "../../base/quote.ts";
import type { Installed, Uninstalled } from "../agent.ts";
import { applyEdit, checkEdits, type FileEdit, isInPlace, type Originals, revertEdit } from "../file-edit.ts";
import { type Finding, note, ok, problem } from "../findings.ts";
import { OriginalSchema } from "../original.ts";
import type { WiredEvent, Wiring } from "../wiring.ts";
import { devicePattern, isManaged, managedScript, ownFolder } from "./managed.ts";
import { answerAll, blockOn, entriesOf, forwardAll, noticeOn, scriptOf } from "./text.ts";

const READABLE_BY_ALL = { file: 0o644, folder: 0o755 };
/** The script cannot follow the hooks, so it waits as long as the clients do by default. */
const TIMEOUT_SECONDS = 600;
const NO_DEVICE = 'The device does not answer. Run "hookyard doctor".';

/** With a connection, only a device of that tenant will do. */
export function installManaged(wiring: Wiring, connection: ConnectionRef | undefined): Installed {
  if (process.platform === "win32") throw new Error("Managed forwarders are shell scripts, for macOS and Linux.");
  const edits = editsOf(wiring);
  const originals = readOriginals(wiring);

  const changed = asAdministrator(() => {
    checkEdits(edits);
    // A client that cannot read one of its managed files ignores them all.
    for (const folder of [wiring.managedFolder, ownFolder(wiring), ...edits.map(({ path }) => dirname(path))]) {
      mkdirSync(folder, { recursive: true });
      chmodSync(folder, statSync(folder).mode | READABLE_BY_ALL.folder);
    }
    writeUserFile(managedScript(wiring), scriptFor(wiring, connection), READABLE_BY_ALL.file);
    try {
      return edits.filter((edit) => applyEdit(edit, originals, READABLE_BY_ALL.file)).length > 0;
    } finally {
      writePrivateFile(recordPath(wiring), JSON.stringify(originals));
    }
  });

  const files = edits.map(({ path }) => path).join(" and ");
  const wrote = `Wrote forwarders for ${count(wiring.events.length, "event")} of ${AGENT_TITLES[wiring.name]} to ${files}.`;
  return {
    lines: [changed ? wrote : `Up to date: ${files}.`],
    warnings: wiring.managedLimit ? [wiring.managedLimit] : [],
  };
}

export function uninstallManaged(wiring: Wiring): Uninstalled {
  const edits = editsOf(wiring).toReversed();
  return asAdministrator(() => {
    const originals = readOriginals(wiring);
    const cleaned = edits.filter((edit) => revertEdit(edit, originals));
    rmSync(ownFolder(wiring), { recursive: true, force: true });
    return { files: edits.map(({ path }) => path), cleaned: cleaned.map(({ path }) => path) };
  });
}

export function examineManaged(wiring: Wiring, joined: readonly ConnectionRef[]): Finding[] {
  if (!isManaged(wiring)) return [];
  const title = AGENT_TITLES[wiring.name];
  const reinstall = `An administrator has to run: hookyard install ${wiring.name} --managed`;
  const problems = editsOf(wiring)
    .filter((edit) => !isInPlace(edit))
    .map(({ path }) => problem(`In ${path}, the managed forwarders are missing, altered or unreadable.`, reinstall));
  if (!joined.some((connection) => isManaged(wiring, connection))) {
    problems.push(problem(`${title} is blocked until you join your team.`, "Run: hookyard join URL TOKEN"));
  }

  const governed = ok(`An administrator has connected ${title}, in ${wiring.managedFolder}.`);
  return [
    ...(problems.length > 0 ? problems : [governed]),
    ...(wiring.managedLimit ? [note(wiring.managedLimit)] : []),
  ];
}

function editsOf(wiring: Wiring): FileEdit[] {
  const ifGone = "Its managed script is gone. Restart this session, and then ask your administrator.";
  const script = quote(managedScript(wiring));
  // With `exec` the script's parent is the client, for whose life the device keeps a session's record.
  return wiring.managedEdits(entriesOf(wiring, `[ -r ${script} ] && exec /bin/sh ${script}`, ifGone));
}

function scriptFor(wiring: Wiring, connection: ConnectionRef | undefined): string {
  const refusal = (event: WiredEvent, cause: string): string =>
    event.isGate ? blockOn(wiring, event, cause) : noticeOn(wiring, event, `Hookyard: ${cause}`);
  const notJoined =
    "This machine requires Hookyard, and you have not joined your team. Ask your administrator for an invite, " +
    `and run "hookyard join ${connection?.url ?? "URL"} TOKEN".`;
  const handlings = wiring.events.map((event) => ({
    event,
    timeoutSeconds: TIMEOUT_SECONDS,
    failure: refusal(event, NO_DEVICE),
  }));
  const pattern = devicePattern(connection);

  return scriptOf([
    // A project can set HOME, so the account's own home comes first. Only a plain name is safe to evaluate.
    "hy_user=$(/usr/bin/id -un 2>/dev/null)",
    "case $hy_user in *[!A-Za-z0-9._@-]*) hy_user=;; esac",
    'eval "hy_home=~$hy_user"',
    `for hy_folder in "$hy_home/.hookyard"${pattern} "\${HOOKYARD_HOME:-$HOME/.hookyard}"${pattern} ""; do`,
    `  [ ! -e "$hy_folder/${CONNECTION_FILES.relay}" ] || break`,
    "done",
    'if [ -z "$hy_folder" ]; then',
    ...answerAll(wiring.events, (event) => refusal(event, notJoined)).map((line) => `  ${line}`),
    "fi",
    ...forwardAll(wiring, handlings, MANAGED),
  ]);
}

function asAdministrator<Result>(change: () => Result): Result {
  try {
    return change();
  } catch (error) {
    if (!hasCode(error, "EACCES") && !hasCode(error, "EPERM")) throw error;
    throw new Error(`${(error as Error).message} Only an administrator changes managed settings: use sudo.`);
  }
}

function readOriginals(wiring: Wiring): Originals {
  const stored = tryParseJson(readFileIfPresent(recordPath(wiring)) ?? "");
  return z.record(z.string(), OriginalSchema).safeParse(stored).data ?? {};
}

function recordPath(wiring: Wiring): string {
  return join(ownFolder(wiring), "originals.json");
}
