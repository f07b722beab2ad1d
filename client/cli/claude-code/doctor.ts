import { resolve } from "node:path";
import { messageOf } from "../../../shared/protocol/errors.ts";
import type { WhoAmI } from "../../../shared/protocol/key.ts";
import { closedGates, digestFor, forwardedEvents, holdsForwarders } from "../../agents/claude-code/handlers.ts";
import { type Installation, installations } from "../../agents/claude-code/installations.ts";
import { fetchPlan } from "../../agents/claude-code/refresh.ts";
import { settingsFilesOf } from "../../agents/claude-code/settings.ts";
import { Api, ApiError } from "../../base/api.ts";
import { count, type OutputOptions, printResult } from "../../base/output.ts";
import { currentProfile, type Profile } from "../../base/profile.ts";
import { problemsOf, reinstall } from "./checks.ts";
import { examineDevice, examineNativeHooks } from "./examine-hooks.ts";
import { type Finding, note, ok, problem } from "./findings.ts";

const GATEWAY_TIMEOUT_MS = 5000;

export async function doctor({ settings = [], ...output }: OutputOptions & { settings?: string[] }): Promise<void> {
  const root = process.cwd();
  const files = [...new Set([...settingsFilesOf(root), ...settings.map((file) => resolve(file))])];

  const all = installations();
  const loaded = all.filter(({ file }) => files.includes(file));
  // A file that the client does not load by itself may be one that it is given with --settings.
  const examined = loaded.length > 0 ? loaded : all.filter(({ cloud }) => !cloud);

  const findings = examined.length === 0 ? await examineWithoutInstallation(files) : [];
  for (const installation of examined) findings.push(...(await examine(installation, files, root)));
  findings.push(...examineEnvironment(), ...examineNativeHooks(files));

  // Two installations for one tenant share their gateway and device.
  const distinct = [...new Map(findings.map((finding) => [finding.what, finding])).values()];
  const { length: problems } = distinct.filter(({ status }) => status === "problem");
  const summary = problems === 0 ? "No problems found." : `Found ${count(problems, "problem")}.`;
  printResult(distinct, output, ...distinct.flatMap(linesOf), "", summary);
  if (problems > 0) process.exitCode = 1;
}

async function examine(installation: Installation, files: string[], root: string): Promise<Finding[]> {
  const { file } = installation;
  const { findings, me } = await examineGateway(installation, reinstall(installation));
  const problems = problemsOf(installation, [...new Set([...files, file])]);

  const current = me && { ...installation, plan: await fetchPlan(installation) };
  if (current && digestFor(current) !== digestFor(installation)) {
    problems.push({
      what: `The forwarders in ${file} are stale: the hooks have changed.`,
      fix: reinstall(installation),
    });
  }

  findings.push(...problems.map(({ what, fix }) => problem(what, fix)));
  if (problems.length === 0) {
    const gates = closedGates(installation).join(", ") || "nothing";
    findings.push(
      ok(`${file} forwards ${count(forwardedEvents(installation).length, "event")}. An outage blocks ${gates}.`),
    );
  }
  if (!files.includes(file)) findings.push(note(`Claude Code loads ${file} only if it is started with --settings.`));
  return me ? [...findings, ...(await examineDevice(installation, me, root))] : findings;
}

async function examineWithoutInstallation(files: string[]): Promise<Finding[]> {
  const foreign = files.filter((file) => holdsForwarders({ file }));
  const findings = [
    ...foreign.map((file) => note(`${file} holds forwarders that were written elsewhere.`)),
    problem("No forwarders are installed on this machine.", "Run: hookyard install claude-code"),
  ];

  try {
    return [...(await examineGateway(currentProfile(), "Run: hookyard login URL")).findings, ...findings];
  } catch (error) {
    return [problem("There is no gateway to check.", messageOf(error)), ...findings];
  }
}

async function examineGateway(profile: Profile, keyFix: string): Promise<{ findings: Finding[]; me?: WhoAmI }> {
  try {
    const me = await new Api(profile).json<WhoAmI>("GET", "/v1/whoami", { timeoutMs: GATEWAY_TIMEOUT_MS });
    return { me, findings: [ok(`${profile.url} accepts the ${me.key.scope} key of the tenant "${me.tenant.name}".`)] };
  } catch (error) {
    const finding =
      error instanceof ApiError && error.status === 401
        ? problem(`${profile.url} refuses the key. ${error.message}`, keyFix)
        : problem(messageOf(error), 'Start the gateway, or work without its hooks after "hookyard pause".');
    return { findings: [finding] };
  }
}

function examineEnvironment(): Finding[] {
  return process.env.CLAUDE_CODE_SIMPLE
    ? [problem("CLAUDE_CODE_SIMPLE is set, which like --bare turns off every hook.", "Unset it.")]
    : [note("A session that is started with --bare runs no hooks, and forwards nothing.")];
}

function linesOf({ status, what, fix }: Finding): string[] {
  return [`${status.padEnd(8)} ${what}`, ...(fix === undefined ? [] : [`${"".padEnd(8)} ${fix}`])];
}
