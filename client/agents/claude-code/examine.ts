import { resolve } from "node:path";
import { count } from "../../base/output.ts";
import type { Examination } from "../agent.ts";
import { type Finding, note, ok, problem } from "../findings.ts";
import { problemsOf, reinstall } from "./checks.ts";
import { closedGates, digestFor, forwardedEvents, holdsForwarders } from "./forwarder-entries.ts";
import { readHookFile } from "./hook-files.ts";
import { type Installation, installations } from "./installations.ts";
import { fetchPlan } from "./refresh.ts";
import { loadSettings, settingsFilesOf } from "./settings.ts";

export function examine(root: string, settings: readonly string[]): Examination {
  const files = [...new Set([...settingsFilesOf(root), ...settings.map((file) => resolve(file))])];

  const all = installations();
  const loaded = all.filter(({ file }) => files.includes(file));
  // A file that the client does not load by itself may be one that it is given with --settings.
  const examined = loaded.length > 0 ? loaded : all.filter(({ cloud }) => !cloud);

  return {
    connections: examined.map((installation) => ({
      profile: installation,
      keyFix: reinstall(installation),
      examine: (isReachable) => examineInstallation(installation, files, isReachable),
    })),
    findings: [...(examined.length === 0 ? notInstalled(files) : []), examineEnvironment(), ...examinePlugins(files)],
    nativeHooks: files.flatMap((file) =>
      readHookFile({ path: file, required: false }).hooks.map(({ definition }) => ({ file, definition })),
    ),
  };
}

async function examineInstallation(
  installation: Installation,
  files: string[],
  isReachable: boolean,
): Promise<Finding[]> {
  const { file } = installation;
  const findings = problemsOf(installation, [...new Set([...files, file])]).map(({ what, fix }) => problem(what, fix));

  const current = isReachable && { ...installation, plan: await fetchPlan(installation) };
  if (current && digestFor(current) !== digestFor(installation)) {
    findings.push(problem(`The forwarders in ${file} are stale: the hooks have changed.`, reinstall(installation)));
  }

  if (findings.length === 0) {
    const gates = closedGates(installation).join(", ") || "nothing";
    const events = count(forwardedEvents(installation).length, "event");
    findings.push(ok(`${file} forwards ${events}. An outage blocks ${gates}.`));
  }
  if (!files.includes(file)) findings.push(note(`Claude Code loads ${file} only if it is started with --settings.`));
  return findings;
}

function notInstalled(files: string[]): Finding[] {
  const foreign = files.filter((file) => holdsForwarders({ file }));
  return [
    ...foreign.map((file) => note(`${file} holds forwarders that were written elsewhere.`)),
    problem("No forwarders are installed on this machine.", "Run: hookyard install claude-code"),
  ];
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
