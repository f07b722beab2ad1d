import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ForwardingPlan } from "../../../shared/protocol/claude-code.ts";
import { count } from "../../base/output.ts";
import type { Examination, Route } from "../agent.ts";
import { type Finding, note, ok, problem } from "../findings.ts";
import { loadSettings } from "../hooks-file.ts";
import { fetchPlan } from "../plan.ts";
import { problemsOf, reinstall } from "./checks.ts";
import { closedGates, forwardedEvents, holdsForwarders } from "./forwarder-entries.ts";
import { readHookFile } from "./hook-files.ts";
import {
  callsDevice,
  connectionOf,
  type Installation,
  ingestKeyOf,
  installationIn,
  installations,
} from "./installations.ts";
import { isManaged, settingsFilesOf } from "./settings.ts";
import { obstaclesToDevice } from "./settings-conflicts.ts";

export async function examine(root: string, settings: readonly string[]): Promise<Examination> {
  const files = [...new Set([...settingsFilesOf(root), ...settings.map((file) => resolve(file))])];

  const all = installations();
  const loaded = all.filter(({ file }) => files.includes(file));
  // A file that the client does not load by itself may be one that it is given with --settings.
  const examined = loaded.length > 0 ? loaded : all.filter(({ cloud }) => !cloud);

  return {
    routes: examined.flatMap((installation) => routeOf(installation, files) ?? []),
    findings: [
      ...examined.filter((each) => !ingestKeyOf(each)).map(withoutConnection),
      ...(examined.length === 0 ? foreignForwarders(files) : [examineEnvironment()]),
      ...examinePlugins(files),
    ],
    nativeHooks: files.flatMap((file) =>
      readHookFile({ path: file, required: false }).hooks.map(({ definition }) => ({ file, definition })),
    ),
  };
}

function routeOf(installation: Installation, files: string[]): Route | undefined {
  const profile = ingestKeyOf(installation);
  if (!profile) return undefined;
  return {
    profile,
    connection: connectionOf(installation),
    keyFix: reinstall(installation),
    async examine(isReachable) {
      const plan = isReachable ? await fetchPlan(profile, "claude-code") : undefined;
      // A device that has just started may have rewritten them.
      return examineInstallation(installationIn(installation.file) ?? installation, files, plan);
    },
  };
}

function withoutConnection(installation: Installation): Finding {
  return problem(`The device of the forwarders in ${installation.file} has lost its keys.`, reinstall(installation));
}

function examineInstallation(installation: Installation, files: string[], plan?: ForwardingPlan): Finding[] {
  const { file, cloud } = installation;
  if (!cloud && !callsDevice(installation)) {
    const obstacles = obstaclesToDevice(installation, files).map(({ what, fix }) => problem(what, fix));
    return [note(`The forwarders in ${file} call the gateway, and move to a device when a session can.`), ...obstacles];
  }
  const findings = problemsOf(installation, [...new Set([...files, file])]).map(({ what, fix }) => problem(what, fix));

  if (plan && !isDeepStrictEqual(forwardedEvents({ ...installation, plan }), forwardedEvents(installation))) {
    findings.push(problem(`The forwarders in ${file} are stale: the hooks have changed.`, reinstall(installation)));
  }

  if (findings.length === 0) {
    const gates = closedGates(installation).join(", ") || "nothing";
    const events = count(forwardedEvents(installation).length, "event");
    findings.push(ok(`${file} forwards ${events}. ${cloud ? "An outage" : "A dead device"} blocks ${gates}.`));
  }
  if (!files.includes(file)) findings.push(note(`Claude Code loads ${file} only if it is started with --settings.`));
  return findings;
}

function foreignForwarders(files: string[]): Finding[] {
  const foreign = files.filter((file) => !isManaged(file) && holdsForwarders({ file }));
  return foreign.map((file) => note(`${file} holds forwarders that were written elsewhere.`));
}

function examineEnvironment(): Finding {
  return process.env.CLAUDE_CODE_SIMPLE
    ? problem("CLAUDE_CODE_SIMPLE is set, which like --bare turns off every hook.", "Unset it.")
    : note("A session that is started with --bare runs no hooks, and forwards nothing.");
}

function examinePlugins(files: string[]): Finding[] {
  const switches = Object.assign({}, ...files.map((file) => loadSettings(file).enabledPlugins));
  const plugins = Object.keys(switches).filter((name) => switches[name]);
  return plugins.map((name) => note(`Native and untraced: any hooks of the plugin ${name}.`));
}
