import { AGENT_TITLES } from "../../../shared/protocol/agent-names.ts";
import { digestOf } from "../../../shared/protocol/device-digest.ts";
import { connectionId, readConnection } from "../../base/connections.ts";
import { readForEditing } from "../../base/files.ts";
import { count } from "../../base/output.ts";
import type { Examination, Installed, InstallOptions, LinkFor, Setup, Uninstalled } from "../agent.ts";
import { applyEdit, checkEdits, isInPlace, type Originals, revertEdit } from "../file-edit.ts";
import { type Finding, ok, problem, problemLines } from "../findings.ts";
import { fetchPlan, outageLine, PAUSED } from "../plan.ts";
import type { Approval, UserWiring } from "../wiring.ts";
import {
  closedGates,
  editsIn,
  forgetInstallation,
  hasCurrentScript,
  type Installation,
  readInstallation,
  saveInstallation,
} from "./installation.ts";

export function setupFor(wiring: UserWiring): Setup {
  return {
    install: (options, linkFor) => install(wiring, options, linkFor),
    uninstall: () => uninstall(wiring),
    examine: (root) => examine(wiring, root),

    setPaused(paused) {
      const installation = readInstallation(wiring);
      if (installation) saveInstallation(wiring, { ...installation, paused });
      return installation !== undefined;
    },
  };
}

async function install(wiring: UserWiring, options: InstallOptions, linkFor: LinkFor): Promise<Installed> {
  const title = AGENT_TITLES[wiring.name];
  if (process.platform === "win32") throw new Error(`${title} is connected by a shell script. On Windows, use WSL.`);
  const folder = wiring.folder();
  const edits = editsIn(wiring, folder);
  checkEdits(edits);

  const before = readInstallation(wiring);
  const { sender } = await linkFor({ last: before?.connection });
  const installation: Installation = {
    connection: { url: sender.url, tenantId: sender.tenant.id },
    folders: [...new Set([...(before?.folders ?? []), folder])],
    originals: before?.originals ?? {},
    plan: await fetchPlan(sender, wiring.name),
    failClosed: options.failClosed ?? before?.failClosed ?? false,
    paused: false,
  };

  // The script comes first, since a session that starts now calls it.
  saveInstallation(wiring, installation);
  let changed: boolean;
  try {
    changed = edits.filter((edit) => applyEdit(edit, installation.originals)).length > 0;
    if (wiring.approval) await approve(wiring.approval, folder, options, installation.originals);
  } finally {
    saveInstallation(wiring, { ...(readInstallation(wiring) ?? installation), originals: installation.originals });
  }

  const file = edits.at(-1)?.path;
  return {
    lines: [
      changed ? `Wrote forwarders for ${count(wiring.events.length, "event")} to ${file}.` : `${file} is up to date.`,
      outageLine(title, closedGates(wiring, installation), "an event cannot be judged"),
      ...(changed ? [`Restart the ${title} sessions that are open.`] : []),
    ],
    warnings: problemLines(await (await wiring.checks()).examine(process.cwd(), folder)),
  };
}

/** The agent writes its own file, and `uninstall` can still restore that byte for byte. */
async function approve(
  approval: Approval,
  folder: string,
  options: InstallOptions,
  originals: Originals,
): Promise<void> {
  const file = approval.file(folder);
  const before = readForEditing(file);
  await approval.give(folder, options.consent);

  const after = readForEditing(file);
  if (after === undefined || after === before) return;
  const known = originals[file];
  const text =
    known?.writtenDigest === digestOf(before ?? "") ? known.text : before && approval.withdraw(before, folder);
  originals[file] = { text, writtenDigest: digestOf(after) };
}

function uninstall(wiring: UserWiring): Uninstalled {
  const { folders = [], originals = {} } = readInstallation(wiring) ?? {};
  const { approval } = wiring;
  const result: Uninstalled = { files: [], cleaned: [] };

  for (const folder of new Set([...folders, wiring.folder()])) {
    if (approval)
      revertEdit({ path: approval.file(folder), revert: (text) => approval.withdraw(text, folder) }, originals);
    const edits = editsIn(wiring, folder).toReversed();
    const files = edits.slice(0, 1).map(({ path }) => path);
    result.files.push(...files);
    if (edits.filter((edit) => revertEdit(edit, originals)).length > 0) result.cleaned.push(...files);
  }
  forgetInstallation(wiring);
  return result;
}

async function examine(wiring: UserWiring, root: string): Promise<Examination> {
  const installation = readInstallation(wiring);
  if (!installation) return { routes: [], findings: [], nativeHooks: [] };

  const title = AGENT_TITLES[wiring.name];
  const reinstall = `Run: hookyard install ${wiring.name}`;
  const connection = readConnection(connectionId(installation.connection));
  if (!connection) {
    return { routes: [], findings: [problem(`The device of ${title} has lost its keys.`, reinstall)], nativeHooks: [] };
  }

  const examineForwarders = async (): Promise<Finding[]> => {
    // A device that has just started may have rewritten the script.
    const current = readInstallation(wiring) ?? installation;
    const folder = wiring.folder();
    const edits = editsIn(wiring, folder);
    const altered = edits.filter((edit) => !isInPlace(edit));
    const findings = [
      ...(current.paused ? [problem(PAUSED.what, PAUSED.fix)] : []),
      ...(hasCurrentScript(wiring, current) ? [] : [problem(`${title}'s script is missing or altered.`, reinstall)]),
      ...altered.map(({ path }) => problem(`In ${path}, the forwarders are missing or altered.`, reinstall)),
      ...(await (await wiring.checks()).examine(root, folder)),
    ];
    if (findings.some(({ status }) => status === "problem")) return findings;

    const gates = closedGates(wiring, current).join(", ") || "nothing";
    const forwards = `${edits.at(-1)?.path} forwards ${count(wiring.events.length, "event")}`;
    return [ok(`${forwards}. A device that cannot start blocks ${gates}.`), ...findings];
  };

  const profile = { url: connection.url, key: connection.ingestKey };
  return {
    routes: [{ profile, connection, keyFix: reinstall, examine: examineForwarders }],
    findings: [],
    nativeHooks: [],
  };
}
